"""CSV and TSV, with whichever separator the header uses."""

import csv
import io
import re
from collections.abc import Iterator
from itertools import islice
from typing import IO

from judge_pipeline.datasets.formats.data_file import MAX_VALUE, DataFile, Record, Unreadable
from judge_pipeline.datasets.formats.table import HEADER_WITHIN, find_header, table_records

SEPARATORS = ",;\t|"
PREVIEW = 1 << 17


def read(source: DataFile) -> Iterator[Record]:
    csv.field_size_limit(max(csv.field_size_limit(), MAX_VALUE))
    with source.text(newline="") as stream:
        preview = stream.read(PREVIEW)
        declared = re.match(r'"?sep=(.)"?[,;\t]*[\r\n]', preview, re.IGNORECASE)
        tables = {separator: _preview(preview, separator) for separator in (declared[1] if declared else SEPARATORS)}
        headers = {separator: find_header(table) for separator, table in tables.items()}
        separator = max(headers, key=lambda each: (headers[each].known, headers[each].width))
        if not headers[separator].width:
            return
        above = headers[separator].row
        later_names = tables[separator][above][1:]
        padded = bool(later_names) and all(name.startswith(" ") for name in later_names)
        stream.seek(0)
        rows = _rows(stream, separator, padded, above)
        yield from table_records(next(rows)[1], rows)


def _preview(text: str, separator: str) -> list[list[str]]:
    rows = islice(csv.reader(io.StringIO(text, newline=""), delimiter=separator), HEADER_WITHIN)
    return [[cell.replace('"', "") for cell in cells] for cells in rows]


def _rows(stream: IO[str], separator: str, padded: bool, above: int) -> Iterator[tuple[int, list[str]]]:
    """Rows from the header on. Only they are held to the rules on quotes: a title may be any text."""
    title = csv.reader(stream, delimiter=separator)
    for _ in range(above):
        next(title)
    reader = csv.reader(stream, delimiter=separator, strict=True, skipinitialspace=padded)
    line = first = title.line_num + 1
    try:
        for cells in reader:
            yield line, cells
            line = first + reader.line_num
    except csv.Error:
        raise Unreadable(
            f"The row on line {line} opens a quote that is not closed at the end of its field. "
            'Close it, and double each quote inside the field ("").'
        ) from None
