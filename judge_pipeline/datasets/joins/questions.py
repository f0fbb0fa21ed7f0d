"""`--questions`: answers in one file, joined to their questions in another."""

from collections.abc import Iterable, Iterator, Mapping, Sequence
from typing import Any

from judge_pipeline.datasets.columns.names import find_column, listed, normalise, role_of, spare_role_of
from judge_pipeline.datasets.columns.paths import follow
from judge_pipeline.datasets.formats.cells import is_empty
from judge_pipeline.datasets.formats.data_file import Record
from judge_pipeline.datasets.joins.roll import Roll
from judge_pipeline.datasets.records import Reader, explained, line_word, sound_records
from judge_pipeline.datasets.rows.labels import read_must_pass
from judge_pipeline.datasets.rows.mapped import read_head
from judge_pipeline.datasets.text import id_key, label, some_of
from judge_pipeline.errors import UserError
from judge_pipeline.files import without_credentials
from judge_pipeline.settings import DatasetOptions

NO_QUESTION = "No question matches. Add it to the --questions file"


class Questions:
    """The questions, held in memory. The answers stream past them."""

    def __init__(self, path: str, options: DatasetOptions) -> None:
        self._path, self._options = path, options
        self._name = without_credentials(path)
        self._records = list(sound_records(path, options.encoding))
        if not self._records:
            raise UserError(f"{self._name} has no rows. Add the questions to it.")
        self._columns = _columns(self._records)
        self._id = self._id_column(self._columns)
        self._unanswered = set(range(len(self._records)))

    def join_to(self, path: str, read: Reader) -> "Join":
        """Work out how a file of answers finds its questions."""
        with explained(path, self._options.encoding):
            head = read_head(read(path, self._options.encoding))
        columns = _columns(head)
        own_id = find_column("question_id", columns) or find_column(self._id or "", columns) or self._id_column(columns)
        if self._id and own_id:
            key, own_key = self._id, own_id
        else:
            key, own_key = self._shared_column(columns, path)
        # The answers' own columns win. A question's column of the same name stays at hand under another.
        taken = {normalise(column) for column in columns}
        names = {column: f"questions.{column}" if _yields(column, taken) else column for column in self._columns}
        del names[key]
        return Join(self, path, own_key, key == self._id, self._index(key), names)

    def answer(self, index: int) -> dict[str, Any]:
        """A question's fields. It counts as answered from now on."""
        self._unanswered.discard(index)
        return self._records[index].fields

    def roll(self, must_pass_columns: Sequence[str]) -> Roll:
        """Each question under its number, and no answer yet. One whose mark is unclear counts as marked."""
        roll = Roll()
        paths = [find_column(name, self._columns) or name.removeprefix("questions.") for name in must_pass_columns]
        for number, record in enumerate(self._records):
            name = label(record.fields.get(self._id)) if self._id else f"{line_word(self._path)} {record.line}"
            roll.ask(number, name, any(read_must_pass(follow(path, record.fields)) is not False for path in paths))
        return roll

    def warnings(self) -> list[str]:
        left = [self._records[index] for index in sorted(self._unanswered)]
        if not left:
            return []
        if self._id:
            places = "id " + some_of([label(record.fields.get(self._id)) for record in left])
        else:
            places = f"{line_word(self._path)} " + some_of([str(record.line) for record in left])
        return [f"{len(left):,} of the {len(self._records):,} questions have no answer, and are left out: {places}."]

    def _id_column(self, columns: list[str]) -> str | None:
        asked = {normalise(role): name for role, name in self._options.column.items()}.get("id")
        if asked == "":
            return None
        ids = [column for column in columns if role_of(column) == "id"]
        ids += [column for column in columns if spare_role_of(column) == "id"]
        preferred = find_column(asked or "question_id", columns) or find_column("id", ids)
        return preferred or next(iter(ids), None)

    def _shared_column(self, columns: list[str], path: str) -> tuple[str, str]:
        shared = {key: own for key in self._columns if (own := find_column(key, columns)) and self._is_unique(key)}
        if len(shared) != 1:
            found = f"several: {listed(shared)}" if shared else "none"
            raise UserError(
                f"Cannot join {without_credentials(path)} to {self._name}. They need an id, or one shared column that "
                f"differs for every question, and have {found}. Add an id to both, or name it with --column id=NAME."
            )
        return shared.popitem()

    def _is_unique(self, column: str) -> bool:
        return len({id_key(record.fields.get(column)) for record in self._records} - {""}) == len(self._records)

    def _index(self, column: str) -> dict[str, int]:
        index: dict[str, int] = {}
        for number, record in enumerate(self._records):
            key = id_key(record.fields.get(column))
            if not key or index.setdefault(key, number) != number:
                raise UserError(
                    f"On {line_word(self._path)} {record.line} of {self._name}: the id is blank or repeated. "
                    "Give each question its own."
                )
        return index


class Join:
    """One file of answers, each with the columns of its question."""

    def __init__(
        self, questions: Questions, path: str, key: str, by_id: bool, index: dict[str, int], names: dict[str, str]
    ) -> None:
        self._questions, self._path, self._key, self._index, self._names = questions, path, key, index, names
        self._by_id = by_id

    def options(self, options: DatasetOptions) -> DatasetOptions:
        """The options to map the joined columns by: the id that joins them is the row's."""
        if not self._by_id:
            return options
        others = {role: name for role, name in options.column.items() if normalise(role) != "id"}
        return options.model_copy(update={"column": others | {"id": self._key}})

    def question_of(self, fields: Mapping[str, Any]) -> int | None:
        """The number of the question that a row answers."""
        return self._index.get(id_key(fields.get(self._key)))

    def records(self, read: Reader, encoding: str | None) -> Iterator[Record]:
        blank = dict.fromkeys(self._names.values())
        for record in read(self._path, encoding):
            number = None if record.problem else self.question_of(record.fields)
            asked = {} if number is None else self._questions.answer(number)
            if number is None and not record.problem:
                record.problem, record.intact = NO_QUESTION, True
            record.fields = blank | {new: asked.get(old) for old, new in self._names.items()} | record.fields
            for old, new in self._names.items():
                if new != old and old in record.fields and is_empty(record.fields[old]) and not _is_an_answers(old):
                    record.fields[old] = asked.get(old)
            yield record


def _columns(records: Iterable[Record]) -> list[str]:
    return list(dict.fromkeys(column for record in records for column in record.fields))


def _is_an_answers(column: str) -> bool:
    return (role_of(column) or "").startswith(("output", "model"))


def _yields(column: str, taken: set[str]) -> bool:
    """Whether a question's column must give way. Its `answer` need not: beside an output, that is the reference."""
    return normalise(column) in taken or (_is_an_answers(column) and normalise(column) != "answer")
