"""Reading a rubric from its cell."""

import math
import re
from hashlib import sha256
from typing import Any, NamedTuple

from judge_pipeline.datasets.formats.cells import as_list, decoded
from judge_pipeline.datasets.text import Bare, as_text

MOST_ITEMS = 200
BULLET = re.compile(r"^(?:[-*\u2022]|\d{1,3}[.)])\s+(?:\[ ?\]\s+)?")
UNREADABLE = (
    "Unreadable rubric. Write lines of text, or a list of items with `criterion` and `points`; "
    "if the column is no rubric, pass '--column rubric='"
)


class BadRubric(Exception):
    """Its text is `Cause. Fix`, and quotes nothing from the cell."""


class Item(NamedTuple):
    text: str
    points: float

    @property
    def hash(self) -> str:
        """Finds the item in another run, which stores no text."""
        return sha256(self.text.encode()).hexdigest()[:8]


def read_items(cell: Any) -> list[Item]:
    """The items in a cell: lines of text, or a list of texts or of objects. Raises `BadRubric`."""
    value = decoded(cell)
    if type(value) is str:
        if re.match(r"\s*(\{|\[\s*[{\"'])", value):
            raise BadRubric(UNREADABLE)
        value = [BULLET.sub("", line.strip()) for line in value.splitlines()]
    items = [_item(entry) for entry in as_list(value) if type(entry) is not str or entry.strip()]
    if len(items) > MOST_ITEMS:
        raise BadRubric(f"Rubric with over {MOST_ITEMS} items. Split the row")
    if items and all(item.points <= 0 for item in items):
        raise BadRubric("Rubric without positive points. Add an item that earns some")
    return items


def _item(entry: Any) -> Item:
    if type(entry) is str:
        return Item(as_text(entry).strip(), 1)
    text = entry.get("criterion") if isinstance(entry, dict) else None
    if not isinstance(text, str) or isinstance(text, Bare) or not text.strip():
        raise BadRubric(UNREADABLE)
    given = entry.get("points", entry.get("weight", 1))
    try:
        points = float(as_text(given))
    except ValueError:
        points = math.nan
    if not abs(points) <= 1e9:
        raise BadRubric("Rubric item whose points are no number. Give it one, such as 5 or -3")
    return Item(as_text(text).strip(), int(points) if points.is_integer() else points)
