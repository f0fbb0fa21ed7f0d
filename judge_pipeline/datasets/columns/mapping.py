"""Which column fills which role, and so which kind of dataset a file is."""

import shlex
from collections.abc import Sequence
from dataclasses import dataclass

from judge_pipeline.datasets.cases import Kind
from judge_pipeline.datasets.columns.names import RETRIEVED, ROLES, TASK, find_column, listed, normalise, role_of
from judge_pipeline.datasets.columns.paths import lies_in
from judge_pipeline.datasets.columns.spares import Head, spare_columns
from judge_pipeline.datasets.conversations.cells import speakers_in
from judge_pipeline.datasets.conversations.model import Speaker
from judge_pipeline.datasets.text import as_text, is_blank
from judge_pipeline.errors import UserError
from judge_pipeline.settings import DatasetOptions

Sources = dict[str, tuple[str, ...]]

_OPTIONAL = ("id", "context", "category", "must_pass", "rubric", "system", "history", "tools", "images")


@dataclass(frozen=True)
class Mapping:
    kind: Kind
    sources: Sources
    """Role to columns. A role has one column, except that a task or context may be joined from several."""
    tags: dict[str, str]
    """Each name in `--slice-by`, and its column."""


class UnknownColumn(UserError):
    """`--column` names a column that was not seen."""


def map_columns(columns: Sequence[str], head: Head, options: DatasetOptions) -> Mapping:
    """`head` is the first rows, for the few rules that look at values."""
    asked = _asked(columns, options)
    taken = {column for sources in asked.values() for column in sources}
    found: dict[str, list[str]] = {role: [] for role in (*ROLES, "chat")}
    for column in columns:
        if (role := role_of(column)) and column not in taken:
            found[role].append(column)
    answers = [column for column in found["output"] if normalise(column) == "answer"]
    found["output"] = [column for column in found["output"] if column not in answers]
    found |= {role: list(sources) for role, sources in asked.items()}
    spare = spare_columns([column for column in columns if column not in taken], head)
    spare = {role: names for role, names in spare.items() if role not in asked}
    by_spares = _place_spare_texts(found, spare, answers)
    pairwise = _is_pairwise(found, asked, answers, options)
    _place_chat(found, asked, head, pairwise, answers)
    role = "reference" if pairwise or found["output"] else "output"
    if role not in asked:
        found[role] += answers
    for role, names in spare.items():
        # Beside ordinary columns, a `task_id` need not be unique, and their rows stay numbered.
        if role in (*_OPTIONAL, "reference", "tool_calls") and (role != "id" or by_spares):
            found[role] = found[role] or names

    inferred = Kind.PAIRWISE if pairwise else Kind.REFERENCE if found["reference"] else Kind.POINTWISE
    kind = Kind(options.kind or inferred)
    if options.grade == "conversation" and (kind is Kind.PAIRWISE or options.against):
        raise UserError(
            "Pairs are always graded on every turn from where the two sides differ, and the turns that they share "
            "are the task. Leave out --grade."
        )
    required = [TASK, *(f"output{side}" for side in kind.sides), *(["reference"] if kind is Kind.REFERENCE else [])]
    if absent := [role for role in required if not found[role]]:
        raise _no_column(absent, columns)
    used = {*required, *_OPTIONAL, *(f"model{side}" for side in kind.sides)}
    used.add("reference" if pairwise else "tool_calls")
    if unused := [role for role, sources in asked.items() if sources and role not in used]:
        raise UserError(f"A {kind} dataset has no role '{unused[0]}'. Drop that --column, or change --kind.")
    roles = [role for role in ROLES if role in used and found[role]]
    sources = {role: asked.get(role) or _settle(role, found[role], head) for role in roles}
    return Mapping(kind, sources, _tags(columns, sources, head, options))


def asked_columns(options: DatasetOptions) -> list[str]:
    """Every column name or dotted path that the options may mean."""
    names = [*options.column.values(), *options.slice_by]
    return list(dict.fromkeys(each for name in names for each in (*name.split("+"), name) if each))


def _tags(columns: Sequence[str], sources: Sources, head: Head, options: DatasetOptions) -> dict[str, str]:
    labels = ("id", "category", "model", "model_a", "model_b", "must_pass")
    graded = {column for role, names in sources.items() if role not in labels for column in names}
    tags = {}
    for name in options.slice_by:
        column = find_column(name, columns)
        if column is None:
            raise UnknownColumn(f"No column '{name}' to slice by. Give --slice-by some of: {listed(columns)}.")
        if any(lies_in(column, each, head) or lies_in(each, column, head) for each in graded):
            raise UserError(f"The column '{name}' holds graded text, which is never stored. Slice by another column.")
        tags[name] = column
    return tags


def _flag(role: str, column: str) -> str:
    return "--column " + shlex.quote(f"{'task' if role == TASK else role}={column}")


def _asked(columns: Sequence[str], options: DatasetOptions) -> Sources:
    """What `--column` says. An empty name leaves the role unfilled, and `a+b` joins columns."""
    asked: Sources = {}
    for typed, name in options.column.items():
        role = TASK if normalise(typed) == "task" else normalise(typed)
        if role not in ROLES:
            raise UserError(f"Unknown role '{typed}' in --column. Use one of {', '.join(ROLES)}.")
        joined = role in (TASK, "context") and find_column(name, columns) is None
        names = name.split("+") if joined else [name]
        sources = [find_column(each, columns) for each in names if each]
        if None in sources:
            raise UnknownColumn(f"No column '{name}' for the role {role}. Give --column one of: {listed(columns)}.")
        asked[role] = tuple(filter(None, sources))
    return asked


def _is_pairwise(found: dict[str, list[str]], asked: Sources, answers: list[str], options: DatasetOptions) -> bool:
    if options.kind:
        return Kind(options.kind) is Kind.PAIRWISE
    if any(asked.get(role) for role in ("output", "output_a", "output_b")):
        return not asked.get("output")
    if found["output_a"] and found["output_b"]:
        if found["output"]:
            raise UserError(
                f"The file has a pair of outputs ({listed(found['output_a'] + found['output_b'])}) and a single one "
                f"({listed(found['output'])}). Choose with --kind pairwise or {_flag('output', found['output'][0])}."
            )
        return True
    return bool(found["output_a"] or found["output_b"]) and not (found["output"] or answers)


def _place_spare_texts(found: dict[str, list[str]], spare: dict[str, list[str]], answers: list[str]) -> bool:
    """Fill the task and the outputs from spare names where they are lacking, and say whether any was."""
    has_task = bool(found[TASK] or found["chat"])
    has_output = any(found[role] for role in ("output", "output_a", "output_b", "chat"))
    roles = [] if has_task else [TASK]
    if not has_output:
        roles += ["output"] if answers else ["output", "output_a", "output_b"]
    if not has_task or not (has_output or answers):
        roles.append("chat")
    placed = {role: spare[role] for role in roles if role in spare}
    found |= placed
    return bool(placed)


def _place_chat(found: dict[str, list[str]], asked: Sources, head: Head, pairwise: bool, answers: list[str]) -> None:
    """Messages fill the roles that no other column does. Where they give the output, they give its task too."""

    def is_answered(cell: object) -> bool:
        # Messages that end with a question, beside an `answer` column, are that answer's task.
        speakers = speakers_in(cell)
        return Speaker.ASSISTANT in (speakers[-1:] if answers else speakers)

    def answered(columns: list[str]) -> list[str]:
        return [name for name in columns if any(is_answered(row.get(name)) for row in head)]

    candidates = found["chat"] or ([] if answers else found[TASK])
    if not pairwise and not found["output"] and "output" not in asked and (chats := answered(candidates)):
        found["output"] = chats
        if TASK not in asked:
            found[TASK] = chats
    elif not found[TASK] and TASK not in asked:
        found[TASK] = found["chat"] or answered(found["output_a" if pairwise else "output"])


def _settle(role: str, columns: list[str], head: Head) -> tuple[str, ...]:
    """Apply the rules for columns that compete. `output` has no priority: many datasets keep the reference in it."""
    by_name = {normalise(column): column for column in columns}
    if len(columns) == 1:
        return (columns[0],)
    if len(by_name) == len(columns):
        if role in by_name and not role.startswith(("output", "reference", "context")):
            return (by_name[role],)
        if by_name.keys() == {"instruction", "input"}:
            return by_name["instruction"], by_name["input"]
        if "prompt" in by_name and by_name.keys() <= {"prompt", "instruction", "input"}:
            prompt = by_name["prompt"]
            if all(as_text(row.get(name)).strip() in as_text(row.get(prompt)) for row in head for name in columns):
                return (prompt,)
        if role in ("context", "rubric", "system", "history", "tools", "images"):
            filled = [name for name in columns if any(not is_blank(as_text(row.get(name) or "")) for row in head)]
            best = [name for name in filled if normalise(name) in RETRIEVED] or filled or columns[:1]
            if len(best) == 1:
                return (best[0],)
    flags = " or ".join(_flag(role, column) for column in columns)
    raise UserError(f"Several columns could be the {role}: {listed(columns)}. Choose with {flags}.")


def _no_column(roles: list[str], columns: Sequence[str]) -> UserError:
    flags = []
    for role in roles:
        words = {column: normalise(column).split("_") for column in columns if column in listed(columns).split(", ")}
        close = [column for column in words if not role_of(column) and role_of(words[column][-1]) == role]
        flags.append(_flag(role, close[0] if len(close) == 1 else "NAME"))
    return UserError(
        f"No column for {' or '.join(roles)}. Columns found: {listed(columns)}. "
        f"Add it to the file, or name it with {' '.join(flags)}."
    )
