"""Any value of a file as the text that was typed, and text that a database will take."""

import json
import re
import unicodedata
from collections.abc import Sequence
from typing import Any

MAX_DEPTH = 100
_encode = json.JSONEncoder(ensure_ascii=False, default=str).encode


class Bare(str):
    """A number or boolean as typed, such as `1.10`. Inside a nested value it is written without quotes."""

    __slots__ = ()


def well_formed(text: str) -> str:
    """The text with U+FFFD for each lone surrogate, which is what is left of an emoji cut in half."""
    if not text.isascii():
        try:
            text.encode()
        except UnicodeEncodeError:
            return text.encode("utf-16", "surrogatepass").decode("utf-16", "replace")
    return text


def storable(text: str) -> str:
    """Also without NUL, which Postgres rejects."""
    return well_formed(text).replace("\0", "\ufffd")


def label(value: Any) -> str:
    """An id, model or category. Unlike graded text these are stored and matched, so each has one spelling."""
    if type(value) is str and value.isascii() and "\0" not in value:
        return value.strip()
    text = as_text(value).strip().replace("\0", "\ufffd")
    return text if text.isascii() else unicodedata.normalize("NFC", text)


def id_key(value: Any) -> str:
    """An id as two files are matched by it. pandas saves `1` as `1.0` in a column that has blanks."""
    text = label(value)
    return text[:-2] if re.fullmatch(r"-?\d+\.0", text) else text


def some_of(labels: Sequence[str], shown: int = 5) -> str:
    """Such as `a, b, c and 40 more`. A long label is cut, in case its column holds something else."""
    names = ", ".join(name if len(name) <= 40 else name[:37] + "..." for name in labels[:shown])
    return names + (f" and {len(labels) - shown:,} more" if len(labels) > shown else "")


def is_blank(text: str) -> bool:
    return not text or text.isspace()


def as_text(value: Any) -> str:
    """A null or NaN is empty, and a list or object is written as JSON."""
    if type(value) is str:
        return value if value.isascii() else well_formed(value)
    if value is None or value != value:
        return ""
    if isinstance(value, bool | list | tuple | dict):
        return well_formed(_as_json(value, 0))
    return value.decode() if isinstance(value, bytes) else str(value)


def _as_json(value: Any, depth: int) -> str:
    if depth > MAX_DEPTH:
        raise RecursionError
    if isinstance(value, Bare):
        return value
    if isinstance(value, dict):
        members = (f"{_encode(str(key))}: {_as_json(item, depth + 1)}" for key, item in value.items())
        return "{" + ", ".join(members) + "}"
    if isinstance(value, list | tuple):
        return "[" + ", ".join(_as_json(item, depth + 1) for item in value) + "]"
    return _encode(value)
