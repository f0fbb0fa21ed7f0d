"""Lists and objects that a file holds as text: as JSON, or as pandas writes them into a CSV cell."""

import ast
import re
import warnings
from typing import Any

from judge_pipeline.datasets.formats.json_file import DECODER

_STRING = r"""'(?:[^'\\]++|\\.)*+'|"(?:[^"\\]++|\\.)*+\""""
_ARRAY_SYNTAX = re.compile(
    rf"""(?P<item>{_STRING}|[]}}])(?P<gap>\s+(?=['"{{\[]))?|(?P<nan>\bnan\b)|\barray(?=\()|,\s*dtype=[^)]{{1,20}}"""
)


def decoded(value: Any) -> Any:
    """The list or object that a text spells out. Any other value is returned as it is."""
    if type(value) is not str or not value.lstrip().startswith(("[", "{")):
        return value
    try:
        return DECODER.decode(value)
    except (ValueError, RecursionError):
        return _python_literal(value)


def unquoted(value: Any) -> Any:
    """The text that a JSON string spells out. Any other value is returned as it is."""
    if type(value) is str and value.startswith('"'):
        try:
            return DECODER.decode(value)
        except ValueError:
            pass
    return value


def is_empty(value: Any) -> bool:
    return value is None or value in ("", [], {}) or value != value


def as_list(value: Any) -> list[Any]:
    """A list as it is, nothing for an empty value, and any other value as a list of one."""
    if is_empty(value):
        return []
    return value if isinstance(value, list) else [value]


def is_list_of_texts(value: Any) -> bool:
    return type(value) is list and all(type(item) is str for item in value)


def _python_literal(text: str) -> Any:
    if "'" not in text and '"' not in text:
        return text
    try:
        with warnings.catch_warnings(action="ignore"):  # a warning about an escape would quote the text
            value = ast.literal_eval(_ARRAY_SYNTAX.sub(_as_list_syntax, text.strip()))
    except (ValueError, TypeError, SyntaxError, MemoryError, RecursionError):
        return text
    return value if isinstance(value, list | dict) else text


def _as_list_syntax(match: re.Match[str]) -> str:
    """NumPy prints an array without commas, and Python would read its texts as one."""
    if match["item"]:
        return match["item"] + ("," if match["gap"] else "")
    return "None" if match["nan"] else ""
