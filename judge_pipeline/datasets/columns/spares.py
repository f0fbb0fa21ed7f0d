"""Columns whose names fill a role only if their values fit it: `choices` may be replies, or a quiz's options."""

import re
from collections.abc import Sequence
from typing import Any

from judge_pipeline.datasets.columns.names import normalise, spare_role_of
from judge_pipeline.datasets.conversations.cells import is_structured, speakers_in
from judge_pipeline.datasets.conversations.images import names_an_image
from judge_pipeline.datasets.formats.cells import as_list, decoded, is_empty
from judge_pipeline.datasets.text import as_text

Head = Sequence[dict[str, Any]]

_ONE_WORD = re.compile(r"[\w.:/+@()-]*", re.ASCII)
_VERSIONED_NAME = re.compile(r"(?=.*(\d|\b[A-Z]$))[\w.:/+()-]+( [\w.:/+()-]+){1,2}(?<!\.)", re.ASCII)


def spare_columns(columns: Sequence[str], head: Head) -> dict[str, list[str]]:
    """For each role, the columns with a spare name for it whose first values fit."""
    found: dict[str, list[str]] = {}
    for column in columns:
        if role := spare_role_of(column):
            values = [row[column] for row in head if not is_empty(row.get(column))]
            if _fits(role, column, values):
                found.setdefault(role, []).append(column)
    if "id" in found:
        found["id"] = found["id"][:1]
    return found


def _fits(role: str, column: str, values: list[Any]) -> bool:
    if role == "id":
        return bool(values) and len(set(map(as_text, values))) == len(values)
    if role in ("chat", "output_a", "output_b"):
        return any(map(speakers_in, values))
    if role == "output":
        return any(is_structured(decoded(value)) for value in values)
    if normalise(column) == "turns":
        return any(isinstance(decoded(value), list) for value in values)
    if role == "rubric":
        return bool(values)
    if role == "images":
        return not values or any(names_an_image(item) for value in values for item in as_list(decoded(value)))
    if normalise(column) == "system":  # it often names the system under test, which the judge must not learn
        return not values or not all(map(_is_a_name, values))
    if role == "tool_calls":  # it may only count them
        return not values or any(isinstance(decoded(value), list | dict) for value in values)
    return True


def _is_a_name(value: Any) -> bool:
    text = as_text(value).strip()
    return bool(_ONE_WORD.fullmatch(text) or _VERSIONED_NAME.fullmatch(text))
