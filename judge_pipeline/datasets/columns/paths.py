"""Dotted paths into a row, such as `response.choices.0.text`."""

import re
from collections.abc import Iterable
from typing import Any

from judge_pipeline.datasets.formats.cells import decoded

_INDEX = re.compile(r"-?\d{1,9}")


def root_of(path: str, keys: Iterable[str]) -> str | None:
    """The key that a path starts with. A key may hold dots itself, so the longest one wins."""
    return max((key for key in keys if f"{path}.".startswith(f"{key}.")), key=len, default=None)


def follow(path: str, value: Any) -> Any:
    """The value at the end of the path, or None if there is none. A negative index counts from the end."""
    while path:
        value = decoded(value)
        step = path.partition(".")[0]
        if isinstance(value, dict) and (key := root_of(path, map(str, value))) is not None:
            step, value = key, value.get(key)
        elif isinstance(value, list) and _INDEX.fullmatch(step) and -len(value) <= int(step) < len(value):
            value = value[int(step)]
        else:
            return None
        path = path[len(step) + 1 :]
    return value


def lies_in(inner: str, outer: str, rows: Iterable[dict[str, Any]]) -> bool:
    """Whether one column or path may lead to the value of another, or to a part of it."""
    steps, start = inner.rstrip(".").split("."), outer.rstrip(".").split(".")
    if len(steps) < len(start) or not all(map(_may_be_same, steps, start)):
        return False
    rest = ".".join(steps[len(start) :])
    # A flat file may have a column `output.length` that is no part of its column `output`.
    found = [follow(rest, row[outer]) for row in rows if inner in row and outer in row]
    return not (rest and found) or any(value is not None for value in found)


def _may_be_same(step: str, other: str) -> bool:
    """An index from the end may be any index from the start."""
    if _INDEX.fullmatch(step) and _INDEX.fullmatch(other):
        return int(step) == int(other) or (int(step) < 0) != (int(other) < 0)
    return step == other
