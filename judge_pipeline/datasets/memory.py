"""A DataFrame or a list of dicts as a source of cases."""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np
import pandas as pd

from judge_pipeline.datasets.cases import Case
from judge_pipeline.datasets.formats.data_file import Record
from judge_pipeline.datasets.scan import Dataset, scan_dataset
from judge_pipeline.datasets.stream import read_cases
from judge_pipeline.errors import UserError
from judge_pipeline.settings import DatasetOptions

CHUNK_ROWS = 5000

Rows = pd.DataFrame | Sequence[Mapping[str, Any]]


@dataclass(frozen=True, eq=False)
class MemorySource:
    """Rows are read as those of a JSON Lines file are, and get the same fingerprint."""

    rows: Rows
    options: DatasetOptions
    name: str = "data"

    def scan(self) -> Dataset:
        return scan_dataset(self.name, self.options, self._records)

    def cases(self) -> Iterator[Case]:
        return read_cases(self.name, self.options, self._records)

    def stamp(self) -> object:
        """Nothing cheap tells of a change. Each case is still checked against its hash when it is read."""
        return None

    def _records(self, name: str, encoding: str | None) -> Iterator[Record]:
        rows = _frame_rows(self.rows) if isinstance(self.rows, pd.DataFrame) else map(_plain, self.rows)
        for number, fields in enumerate(rows, 1):
            if type(fields) is not dict:
                raise UserError(f"Row {number} is a {type(fields).__name__}. Give each row as a dict.")
            yield Record(number, fields)


def _frame_rows(frame: pd.DataFrame) -> Iterator[dict[str, Any]]:
    """An index with a name counts as a column."""
    if levels := [name for name in frame.index.names if name is not None and name not in frame.columns]:
        frame = frame.reset_index(levels)
    names = [str(name) for name in frame.columns]
    if repeated := [name for name in names if names.count(name) > 1]:
        raise UserError(f"Two columns are named '{repeated[0]}'. Rename or drop one.")
    for start in range(0, len(frame), CHUNK_ROWS):
        columns = [_values(column) for _, column in frame.iloc[start : start + CHUNK_ROWS].items()]
        for values in zip(*columns, strict=True):
            yield dict(zip(names, values, strict=True))


def _values(column: "pd.Series[Any]") -> list[Any]:
    values = column.tolist()
    is_simple = isinstance(column.dtype, pd.StringDtype) or column.dtype.kind in "biuf"
    return values if is_simple and not column.hasnans else list(map(_plain, values))


def _plain(value: Any) -> Any:
    """A value as a file would give it: lists, dicts, and None for whatever is missing."""
    if type(value) is str:
        return value
    if isinstance(value, Mapping):
        return {str(key): _plain(item) for key, item in value.items()}
    if isinstance(value, list | tuple):
        return [_plain(item) for item in value]
    if value is pd.NA or value is pd.NaT or (isinstance(value, float) and value != value):
        return None
    if isinstance(value, np.ndarray | np.number | np.bool_ | np.str_):
        return _plain(value.tolist())
    if hasattr(value, "model_dump"):  # such as a message of OpenAI's SDK or of LangChain
        return _plain(value.model_dump(exclude_none=True))
    return value
