import csv
import json
from pathlib import Path

import openpyxl
import pyarrow as pa
import pyarrow.parquet as pq
import pytest
import yaml


def _save(name, content):
    """Write text, bytes or rows to the file, in the format of its suffix, and return its name."""
    path = Path(name)
    if isinstance(content, str | bytes):
        path.write_bytes(content.encode() if isinstance(content, str) else content)
    elif path.suffix in (".csv", ".tsv"):
        with path.open("w", newline="", encoding="utf-8") as stream:
            writer = csv.DictWriter(stream, content[0], delimiter="," if path.suffix == ".csv" else "\t")
            writer.writeheader()
            writer.writerows(content)
    elif path.suffix == ".xlsx":
        book = openpyxl.Workbook()
        for cells in [list(content[0]), *(list(row.values()) for row in content)]:
            book.active.append(cells)
        for row in book.active.iter_rows():
            for cell in row:
                cell.data_type = "s" if isinstance(cell.value, str) else cell.data_type
        book.save(path)
    elif path.suffix == ".parquet":
        pq.write_table(pa.Table.from_pylist(content), path)
    elif path.suffix == ".yaml":
        _save(name, yaml.safe_dump(content, sort_keys=False))
    elif path.suffix == ".json":
        _save(name, json.dumps(content, indent=1))
    else:
        _save(name, "".join(json.dumps(row) + "\n" for row in content))
    return name


@pytest.fixture(scope="session")
def save():
    return _save
