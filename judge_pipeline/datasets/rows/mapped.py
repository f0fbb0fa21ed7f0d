"""One file's records, with the role of each column. Its first rows settle the roles."""

from collections.abc import Callable, Iterator
from itertools import chain

from judge_pipeline.datasets.columns.mapping import Mapping, UnknownColumn, asked_columns, map_columns
from judge_pipeline.datasets.columns.names import find_column, role_of, spare_role_of
from judge_pipeline.datasets.columns.paths import follow, root_of
from judge_pipeline.datasets.formats.data_file import Record, Unreadable
from judge_pipeline.datasets.records import explained
from judge_pipeline.errors import UserError
from judge_pipeline.files import without_credentials
from judge_pipeline.settings import DatasetOptions

HEAD_ROWS = 1000
HEAD_CHARACTERS = 10_000_000


class MappedRecords:
    """One pass over some records. `open_records` starts them anew each time that it is called."""

    def __init__(self, path: str, open_records: Callable[[], Iterator[Record]], options: DatasetOptions) -> None:
        self.path, self._options = path, options
        self._dotted = [name for name in asked_columns(options) if "." in name]
        self.columns: dict[str, None] = {}
        """The names seen so far, in order, with each dotted path that led to a value."""
        with explained(path, options.encoding):
            self._records = self._with_paths(open_records())
            self.head = read_head(self._records)
            for record in self.head:
                self.columns |= dict.fromkeys(record.fields)
            try:
                self.mapping = self._map()
            except UnknownColumn:
                for record in self._with_paths(open_records()):
                    self.columns |= dict.fromkeys(record.fields)
                self.mapping = self._map()

    def __iter__(self) -> Iterator[Record]:
        seen = self.columns.keys()
        for record in chain(self.head, self._records):
            if not record.fields.keys() <= seen:
                self._meet_columns(record)
            yield record

    @property
    def ignored(self) -> list[str]:
        used = {*chain.from_iterable(self.mapping.sources.values()), *self.mapping.tags.values()}
        whole = [column for column in self.columns if column not in self._dotted]
        opened = {root_of(path, whole) for path in self._dotted}
        return [column for column in self.columns if column not in used | opened]

    def _with_paths(self, records: Iterator[Record]) -> Iterator[Record]:
        """Each dotted path becomes a column of that name."""
        return map(self._follow_paths, records) if self._dotted else records

    def _follow_paths(self, record: Record) -> Record:
        paths = [path for path in self._dotted if find_column(path, record.fields) is None]
        found = {path: follow(path, record.fields) for path in paths}
        record.fields = record.fields | {path: value for path, value in found.items() if value is not None}
        return record

    def _map(self) -> Mapping:
        return map_columns(list(self.columns), [record.fields for record in self.head], self._options)

    def _meet_columns(self, record: Record) -> None:
        """Rows already read cannot be mapped again, so a late column that matters must be asked for."""
        for column in record.fields:
            if column not in self.columns:
                self.columns[column] = None
                if (role := role_of(column) or spare_role_of(column)) and self._map() != self.mapping:
                    raise UserError(
                        f"The column '{column}' first appears on line {record.line} of "
                        f"{without_credentials(self.path)}. Add it to the first row (null will do), "
                        f"or name its role, as in --column '{role}={column}'."
                    )


def read_head(records: Iterator[Record]) -> list[Record]:
    """Take the first records, which are enough to tell the columns by."""
    head, size = [], 0
    for record in records:
        head.append(record)
        size += len(str(record.fields))
        if len(head) == HEAD_ROWS or size > HEAD_CHARACTERS:
            break
    if not head:
        raise Unreadable("It has no rows. Add at least one, under a header if it is a table.")
    if not any(record.fields for record in head):
        raise Unreadable(f"On line {head[0].line}: {head[0].problem or 'No columns'}.")
    return head
