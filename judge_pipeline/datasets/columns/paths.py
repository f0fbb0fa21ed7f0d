"""Dotted paths into a row, such as `response.choices.0.text`."""

import re
from collections.abc import Iterable
from typing import Any

from judge_pipeline.datasets.formats.cells import decoded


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
        elif isinstance(value, list) and re.fullmatch(r"-?\d{1,9}", step) and -len(value) <= int(step) < len(value):
            value = value[int(step)]
        else:
            return None
        path = path[len(step) + 1 :]
    return value
