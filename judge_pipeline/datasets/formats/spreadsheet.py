"""Excel workbooks. A sheet cannot be streamed, so its size in memory is worked out before it is loaded."""

import re
import zipfile
import zlib
from collections.abc import Iterator
from datetime import datetime
from itertools import islice
from typing import IO, Any

from python_calamine import CalamineError, CalamineSheet, CalamineWorkbook, SheetTypeEnum, SheetVisibleEnum

from judge_pipeline.datasets.columns.names import names_a_task
from judge_pipeline.datasets.formats.data_file import DataFile, Record, Unreadable
from judge_pipeline.datasets.formats.table import HEADER_WITHIN, find_header, table_records

MAX_UNPACKED = 250_000_000
CELL_BYTES = 32
_CELL = re.compile(rb"""<(?:\w+:)?c\s[^<>]*?\br=["']([A-Za-z]{1,7})(\d{1,10})["'][^<>]*(?<!/)>""")
_SHARED = re.compile(rb"""\bt=["']s["'][^<>]*>\s*<(?:\w+:)?v>(\d{1,10})<""")


def read(source: DataFile) -> Iterator[Record]:
    with source.binary() as stream:
        try:
            _check_size(stream, min(source.max_bytes, MAX_UNPACKED))
            stream.seek(0)
            sheet = _data_sheet(CalamineWorkbook.from_filelike(stream))
        except (CalamineError, zipfile.BadZipFile, zlib.error, EOFError, RuntimeError):
            raise Unreadable("It is not an xlsx workbook, or has a password. Save it again as xlsx or CSV.") from None
    if sheet:
        rows = islice(enumerate(_rows(sheet), 1), find_header(_top(sheet)).row, None)
        yield from table_records(next(rows)[1], rows)


def _check_size(stream: IO[bytes], limit: int) -> None:
    """A small file can unpack to a huge one, span a huge range, or repeat one long text in every cell."""
    too_big = Unreadable(
        f"The workbook unpacks to over {limit:,} bytes. Delete stray far-off cells, or save it as CSV."
    )
    with zipfile.ZipFile(stream) as archive:
        parts = [part for part in archive.infolist() if "/media/" not in part.filename]
        if sum(part.file_size for part in parts) > limit:
            raise too_big
        size, lengths = 0, list[int]()
        for part in sorted(parts, key=lambda part: "sharedstrings" not in part.filename.lower()):
            with archive.open(part) as member:
                xml = member.read(part.file_size)
            lengths = lengths or [len(text) for text in re.split(rb"</(?:\w+:)?si>", xml)[:-1]]
            columns, rows = {b"A"}, 0
            for cell in _CELL.finditer(xml):
                columns.add(cell[1])
                rows = max(rows, int(cell[2]))
            size += max(map(_column_number, columns)) * rows * CELL_BYTES
            size += sum(lengths[index] for cell in _SHARED.finditer(xml) if (index := int(cell[1])) < len(lengths))
            if size > limit:
                raise too_big


def _column_number(letters: bytes) -> int:
    return sum((letter - ord("A") + 1) * 26**place for place, letter in enumerate(reversed(letters.upper())))


def _data_sheet(workbook: CalamineWorkbook) -> CalamineSheet | None:
    """The visible sheet that has a dataset's header, or else the first with anything on it."""
    sheets = [
        workbook.get_sheet_by_name(each.name, load_merged_cells=True)
        for each in workbook.sheets_metadata
        if each.visible == SheetVisibleEnum.Visible and each.typ == SheetTypeEnum.WorkSheet
    ]
    filled, datasets = [], []
    for sheet in sheets:
        top = _top(sheet)
        header = find_header(top)
        if header.width:
            filled.append(sheet)
        if header.known > 1 and names_a_task(top[header.row]):
            datasets.append(sheet)
    if len(datasets) > 1:
        names = ", ".join(sheet.name for sheet in datasets)
        raise Unreadable(f"Several sheets hold rows: {names}. Hide all but one, or save that one on its own.")
    return next(iter(datasets or filled), None)


def _top(sheet: CalamineSheet) -> list[list[str]]:
    return list(islice(_rows(sheet), HEADER_WITHIN))


def _rows(sheet: CalamineSheet) -> Iterator[list[str]]:
    """Every row from the sheet's first. A cell merged down a column gives its value to each of its rows."""
    if sheet.start is None:
        return
    merges: dict[int, list[tuple[int, int]]] = {}
    for (top, column), (bottom, _) in sheet.merged_cell_ranges or ():
        merges.setdefault(top, []).append((column - sheet.start[1], bottom))
    carried: dict[int, tuple[int, str]] = {}
    for number, values in enumerate(sheet.iter_rows()):
        cells = [_shown(value) for value in values]
        for column, (bottom, text) in carried.items():
            if number <= bottom:
                cells[column] = text
        for column, bottom in merges.get(number, ()):
            if 0 <= column < len(cells):
                carried[column] = (bottom, cells[column])
        yield cells


def _shown(value: Any) -> str:
    """A cell as Excel's general format shows it. Excel stores every number as a float of 15 digits."""
    if isinstance(value, bool):
        return str(value).upper()
    if isinstance(value, float):
        return str(int(value)) if value.is_integer() and abs(value) < 1e18 else f"{value:.15g}"
    return value.isoformat(" ") if isinstance(value, datetime) else str(value)
