"""A file's rows with their text, one at a time. Every run reads through here, so it imports nothing heavy."""

from collections.abc import Iterator
from dataclasses import dataclass
from hashlib import sha256
from itertools import chain
from typing import Any

from judge_pipeline.datasets.cases import Case
from judge_pipeline.datasets.chat import decoded, split_answer, transcript, turns_of
from judge_pipeline.datasets.formats.data_file import Record, Unreadable
from judge_pipeline.datasets.mapping import Mapping, UnknownColumn, map_columns
from judge_pipeline.datasets.names import TASK, normalise, role_of
from judge_pipeline.datasets.records import explained, raw_records
from judge_pipeline.datasets.text import as_text, is_blank, label
from judge_pipeline.errors import UserError
from judge_pipeline.files import without_credentials
from judge_pipeline.settings import DatasetOptions

HEAD_ROWS = 1000
HEAD_CHARACTERS = 10_000_000
NO_ANSWER = "No assistant turn. End the messages with the reply to judge"


@dataclass(slots=True)
class Entry:
    """A row, with what else validation and the manifest need."""

    row: Case
    record: Record
    digests: list[bytes]
    """SHA-256 of the task, and then of each output."""


def read_cases(path: str, options: DatasetOptions) -> Iterator[Case]:
    """Every row, invalid ones too, whatever `options.sample` says."""
    return (entry.row for entry in RowStream(path, options))


class RowStream:
    """One pass over a file. Its first rows settle the mapping."""

    def __init__(self, path: str, options: DatasetOptions) -> None:
        self._path, self._options = path, options
        self.columns: dict[str, None] = {}
        """The names seen so far, in order."""
        with explained(path, options.encoding):
            self._records = raw_records(path, options.encoding)
            self._head = self._read_head()
            try:
                self.mapping = self._map()
            except UnknownColumn:
                for record in raw_records(path, options.encoding):
                    self.columns |= dict.fromkeys(record.fields)
                self.mapping = self._map()

    def __iter__(self) -> Iterator[Entry]:
        build, seen = EntryBuilder(self.mapping), self.columns.keys()
        with explained(self._path, self._options.encoding):
            for position, record in enumerate(chain(self._head, self._records)):
                if not record.fields.keys() <= seen:
                    self._meet_columns(record)
                yield build(position, record)

    def _read_head(self) -> list[Record]:
        head, size = [], 0
        for record in self._records:
            head.append(record)
            self.columns |= dict.fromkeys(record.fields)
            size += len(str(record.fields))
            if len(head) == HEAD_ROWS or size > HEAD_CHARACTERS:
                break
        if not head:
            raise Unreadable("It has no rows. Add at least one, under a header if it is a table.")
        if not self.columns:
            raise Unreadable(f"On line {head[0].line}: {head[0].problem or 'No columns'}.")
        return head

    def _map(self) -> Mapping:
        return map_columns(list(self.columns), [record.fields for record in self._head], self._options)

    def _meet_columns(self, record: Record) -> None:
        """Rows already read cannot be mapped again, so a late column that matters must be asked for."""
        for column in record.fields:
            if column not in self.columns:
                self.columns[column] = None
                if (role := role_of(column)) and self._map() != self.mapping:
                    raise UserError(
                        f"The column '{column}' first appears on line {record.line} of "
                        f"{without_credentials(self._path)}. Add it to the first row (null will do), "
                        f"or name its role, as in --column '{role}={column}'."
                    )


class EntryBuilder:
    """Turns records into rows. What depends on the mapping alone is worked out once."""

    def __init__(self, mapping: Mapping) -> None:
        sources = mapping.sources
        self._kind = mapping.kind.encode()
        self._id = sources.get("id", (None,))[0]
        self._tasks = sources[TASK]
        self._outputs = [sources[f"output{side}"][0] for side in mapping.kind.sides]
        self._references = sources.get("reference", ())
        self._contexts = sources.get("context", ())
        texts = (*self._tasks, *self._outputs)
        self._chats = {
            name for name in texts if role_of(name) == "chat" or (name in self._tasks and name in self._outputs)
        }
        self._chats |= set(self._outputs) if self._chats.intersection(self._outputs) else set()
        self._plural = {name for name in (*self._references, *self._contexts) if normalise(name).endswith("s")}

    def __call__(self, position: int, record: Record) -> Entry:
        fields = record.fields
        # The cells of a broken record may have shifted, which would put graded text in its id.
        row_id = str(position) if self._id is None else "" if record.problem else label(fields.get(self._id))
        if len(self._tasks) == 1:
            task = self._task(self._tasks[0], fields)
        else:
            task = "\n\n".join(part for name in self._tasks if not is_blank(part := self._task(name, fields)))
        outputs = tuple([self._output(name, record) for name in self._outputs])
        references = self._parts(self._references, fields) if self._references else ()
        if references and self._expects_a_list(fields):
            references = (as_text(fields[self._references[0]]),)
        context = "\n\n".join(self._parts(self._contexts, fields)) if self._contexts else ""
        digests = [sha256(text.encode()).digest() for text in (task, *outputs)]
        content = sha256(self._kind + b"".join(digests))
        if context or references:
            for text in (context, *references):
                content.update(b"%d:%b" % (len(text), text.encode()))
        case = Case(position, row_id, task, outputs, references, context, content.hexdigest()[:32], fields)
        return Entry(case, record, digests)

    def _task(self, name: str, fields: dict[str, Any]) -> str:
        value = decoded(fields.get(name)) if name in self._chats else fields.get(name)
        if type(value) is list and (turns := turns_of(value)):
            return split_answer(turns)[0] if name in self._outputs else transcript(turns)
        return "" if value == [] else as_text(value)

    def _output(self, name: str, record: Record) -> str:
        value = record.fields.get(name)
        if name in self._chats or (type(value) is list and turns_of(value)):
            value = split_answer(turns_of(decoded(value)))[1]
            if value is None:
                record.problem = record.problem or NO_ANSWER
        return as_text(value)

    def _expects_a_list(self, fields: dict[str, Any]) -> bool:
        """Where the output is itself a list, a list beside it is the one right answer and not a choice of several."""
        output = fields.get(self._outputs[0])
        return type(output) is list and not turns_of(output)

    def _parts(self, names: tuple[str, ...], fields: dict[str, Any]) -> tuple[str, ...]:
        """The references or passages that are not blank."""
        values: list[Any] = []
        for name in names:
            value = fields.get(name)
            if name in self._plural and type(items := decoded(value)) is list and all(type(i) is str for i in items):
                value = items
            values += value if type(value) is list else [value]
        return tuple([text for value in values if not is_blank(text := as_text(value))])
