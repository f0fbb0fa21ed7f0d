"""What CSV files and spreadsheets share: a header, perhaps under a title, and then rows of cells."""

from collections import Counter
from collections.abc import Iterable, Iterator, Sequence
from typing import NamedTuple

from judge_pipeline.datasets.columns.names import role_of
from judge_pipeline.datasets.formats.data_file import Record, Unreadable

HEADER_WITHIN = 50


class Header(NamedTuple):
    """Ordered so that the greater of two is the more convincing."""

    known: int
    width: int
    row: int


def find_header(rows: Sequence[Sequence[str]]) -> Header:
    """The first row with two known names. Failing that, the first as wide as the table, with a known name if any."""
    found = [
        Header(sum(len(cell) < 100 and role_of(cell) is not None for cell in cells), width, row)
        for row, cells in enumerate(rows)
        if (width := sum(bool(cell.strip()) for cell in cells))
    ]
    if not found:
        return Header(0, 0, 0)
    usual = Counter(header.width for header in reversed(found)).most_common(1)[0][0]
    wide = [header for header in found if header.width >= usual]
    return next(iter([each for each in found if each.known > 1] or [each for each in wide if each.known] or wide))


def table_records(header: list[str], rows: Iterable[tuple[int, list[str]]]) -> Iterator[Record]:
    """Empty rows are dropped, as is the header where joined files repeat it."""
    names = _column_names(header)
    width = len(names)
    named = max((number for number, cell in enumerate(header, 1) if cell.strip()), default=0)
    for line, cells in rows:
        if not any(map(str.strip, cells)) or cells == header:
            continue
        problem = ""
        if len(cells) < named:
            problem = (
                f"Missing field: {len(cells)} where the header has {named}. "
                "Give each row every field, and put double quotes around text that holds a line break"
            )
        elif len(cells) > width and any(map(str.strip, cells[width:])):
            problem = (
                f"Extra field: {len(cells)} where the header has {width}. "
                "Put double quotes around text that holds the separator"
            )
        yield Record(line, dict(zip(names, cells, strict=False)), problem, True)


def _column_names(header: list[str]) -> list[str]:
    names: dict[str, None] = {}
    for number, cell in enumerate(header, 1):
        name = cell.strip() or f"column {number}"
        if name in names and role_of(name):
            raise Unreadable(f"Two columns are named '{name}'. Rename or remove one.")
        names[f"{name} (column {number})" if name in names else name] = None
    return list(names)
