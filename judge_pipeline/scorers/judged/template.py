"""Filling in `{{name}}` in a user's own prompt."""

import re
from collections.abc import Mapping
from typing import TYPE_CHECKING

from judge_pipeline.datasets.cases import Case
from judge_pipeline.datasets.columns.names import TASK, find_column, listed, normalise
from judge_pipeline.datasets.columns.paths import root_of
from judge_pipeline.errors import UserError

if TYPE_CHECKING:
    from judge_pipeline.datasets.scan import Dataset

PLACEHOLDER = re.compile(r"""\{\{([^{}"'\n]+)\}\}""")
"""With a quote inside, double braces are an example of JSON, and stay."""
SINGLE_BRACES = re.compile(r"(?<!\{)\{(\w+)\}(?!\})")
SPELLINGS = {"task": TASK, "references": "reference"}
OUTPUTS = ("output", "output_a", "output_b")

Sources = Mapping[str, str | tuple[str, ...]]
"""For each name in a prompt, a role that the case holds as text, or else the columns to look in."""


def names_in(prompt: str) -> list[str]:
    return list(dict.fromkeys(name.strip() for name in PLACEHOLDER.findall(prompt)))


def fill(prompt: str, values: Mapping[str, str]) -> str:
    """Substitute once, so that braces in the data stay as they are."""
    return PLACEHOLDER.sub(lambda found: values[found[1].strip()], prompt)


def opening_of(prompt: str) -> int:
    """The length of the whole lines before the first name, which are the same for every row."""
    first = PLACEHOLDER.search(prompt)
    return len(prompt[: prompt.rfind("\n", 0, first.start()) + 1].rstrip()) if first else 0


def twin_of(name: str) -> str | None:
    """The name for the other side of a pair, such as `notes_b` for `notes_a`."""
    if found := re.fullmatch(r"(.+[_ -])([abAB])", name):
        return found[1] + found[2].translate(str.maketrans("abAB", "baBA"))
    return None


def find_sources(prompt: str, dataset: "Dataset") -> Sources:
    """Where each name's value is, and that of its twin if it has one. Raises `UserError` for an unknown name."""
    sources = {}
    for name in names_in(prompt):
        if (source := _source(name, dataset)) is None:
            known = dict.fromkeys([*("task" if role == TASK else role for role in dataset.columns), *dataset.headers])
            raise UserError(f"The prompt has {{{{{name}}}}}, which is no role or column. Use one of: {listed(known)}.")
        sources[name] = source
        if (twin := twin_of(name)) and (source := _source(twin, dataset)):
            sources[twin] = source
    return sources


def _source(name: str, dataset: "Dataset") -> str | tuple[str, ...] | None:
    role = SPELLINGS.get(normalise(name), normalise(name))
    if role == "output" or (role == "context" and dataset.has_context):
        return role
    if role in (TASK, *OUTPUTS, "reference") and role in dataset.columns:
        return role
    if role in ("model_a", "model_b") and dataset.columns.get("model_a") == dataset.columns.get("model_b"):
        return None  # a pair that --against made holds the columns of one of its rows
    if role in dataset.columns:
        return dataset.columns_of(role)
    column = find_column(name, dataset.headers)
    filled = [each for each in dataset.columns if column in dataset.columns_of(each)]
    if filled and set(filled) <= set(OUTPUTS):
        return filled[0] if len(filled) == 1 else "output"
    if column:
        return (column,)
    return (name,) if root_of(name, dataset.headers) else None


def require_something_to_grade(prompt: str, sources: Sources, dataset: "Dataset") -> None:
    """For a prompt with no output role. It may grade the context or another column, but not what a row was given."""
    for name in SINGLE_BRACES.findall(prompt):
        if _source(name, dataset) in OUTPUTS:
            raise UserError(f"The prompt has {{{name}}}, which would be sent as it is. Write {{{{{name}}}}}.")
    graded = [role for role in dataset.columns if role in (*OUTPUTS, "context")]
    given = {column for role in dataset.columns.keys() - graded for column in dataset.columns_of(role)}
    given -= {column for role in graded for column in dataset.columns_of(role)}
    if all(each in (TASK, "reference") or (isinstance(each, tuple) and given >= {*each}) for each in sources.values()):
        raise UserError(
            f"The prompt never shows the output, which is the column '{dataset.columns['output']}'. Add {{{{output}}}}."
        )


def values_of(shown: Case, names: list[str], sources: Sources, swapped: bool) -> dict[str, str]:
    """The text for each name. `swapped` says that B is shown first, and exchanges each column with its twin."""
    texts = {
        TASK: shown.task,
        "output": shown.outputs[0],
        "output_a": shown.outputs[0],
        "output_b": shown.outputs[-1],
        "reference": "\n\n".join(shown.references),
        "context": shown.context,
    }
    values = {}
    for name in names:
        source = sources[name]
        if isinstance(source, str):
            values[name] = texts[source]
        else:
            other = sources.get(twin_of(name) or "") if swapped else None
            values[name] = shown.text_of(other if isinstance(other, tuple) else source)
    return values
