"""A dataset's rows with their text, one at a time. Every run reads through here, so it imports nothing heavy."""

from collections.abc import Iterator, Sequence
from functools import partial
from pathlib import PurePosixPath

from judge_pipeline.datasets.cases import Case, Kind
from judge_pipeline.datasets.formats.data_file import Record
from judge_pipeline.datasets.joins.against import Pairs
from judge_pipeline.datasets.joins.questions import Join, Questions
from judge_pipeline.datasets.joins.roll import Roll
from judge_pipeline.datasets.records import Reader, explained, raw_records
from judge_pipeline.datasets.rows.builder import EntryBuilder
from judge_pipeline.datasets.rows.entry import Entry
from judge_pipeline.datasets.rows.mapped import MappedRecords
from judge_pipeline.datasets.text import label
from judge_pipeline.errors import UserError
from judge_pipeline.files import without_credentials
from judge_pipeline.settings import DatasetOptions

Paths = str | Sequence[str]


def read_cases(paths: Paths, options: DatasetOptions, read: Reader = raw_records) -> Iterator[Case]:
    """Every row, invalid ones too, whatever `options.sample` says."""
    return (entry.case for entry in RowStream(paths, options, read))


def dataset_name(paths: Paths) -> str:
    """What messages call a dataset. It holds no secret."""
    return " + ".join(map(without_credentials, [paths] if isinstance(paths, str) else paths))


class RowStream:
    """One pass over a dataset: its files in turn, each joined to the questions, and paired if `against` is set."""

    def __init__(self, paths: Paths, options: DatasetOptions, read: Reader = raw_records) -> None:
        self._read = read
        self.paths = [paths] if isinstance(paths, str) else list(paths)
        self._questions = Questions(options.questions, options) if options.questions else None
        self._options = options
        if options.against and options.kind:
            self._options = options.model_copy(update={"kind": None if options.kind == "pairwise" else options.kind})
        several = len(self.paths) > 1 or self._questions
        self._models = _model_names(self.paths) if several else [""]
        self._joins: dict[str, Join] = {}
        self._open_files()
        self.kind = self._common_kind()
        self.columns = self._common_columns()
        """Role to the columns that fill it, in any file."""
        self._pairs = Pairs(label(options.against), self._rows, "id" in self.columns) if options.against else None
        if self._pairs:
            self._make_pairwise()
        self.roll = self._pairs.roll if self._pairs else None
        """If a join says which tasks there are, who answered which. It is complete once the rows have been read."""
        if self._questions:
            self.roll = self._questions.roll(self.columns.get("must_pass", ()))

    def __iter__(self) -> Iterator[Entry]:
        return self._counted(self._entries(), self.roll) if self._questions and self.roll else self._entries()

    def _counted(self, entries: Iterator[Entry], roll: Roll) -> Iterator[Entry]:
        for entry in entries:
            question, labels = self._joins[self.paths[entry.file]].question_of(entry.case.columns), entry.labels
            roll.answer(question, (labels.model_a, labels.model_b)[: len(self.kind.sides)], labels.must_pass)
            yield entry

    def _entries(self) -> Iterator[Entry]:
        if self._pairs:
            with explained(dataset_name(self.paths), self._options.encoding):
                yield from self._pairs
            return
        position = 0
        for file, (records, build) in enumerate(self._files):
            with explained(records.path, self._options.encoding):
                for record in records:
                    entry = build(position, record)
                    entry.file = file
                    position += 1
                    yield entry

    @property
    def headers(self) -> list[str]:
        """Like the next three, it is complete once the rows have been read."""
        return list(dict.fromkeys(column for records, _ in self._files for column in records.columns))

    @property
    def ignored(self) -> list[str]:
        """The columns that nothing uses."""
        return list(dict.fromkeys(column for records, _ in self._files for column in records.ignored))

    @property
    def ignored_fields(self) -> list[str]:
        return sorted({name for _, builder in self._files for name in map(str, builder.ignored_fields)})

    @property
    def warnings(self) -> list[str]:
        return [warning for join in (self._questions, self._pairs) if join for warning in join.warnings()]

    def _open_files(self) -> None:
        opened = [self._open(path) for path in self.paths]
        self._files = [
            (records, EntryBuilder(records, self._options, model))
            for records, model in zip(opened, self._models, strict=True)
        ]
        self._unread = True

    def _open(self, path: str) -> MappedRecords:
        options = self._options
        try:
            if self._questions:
                join = self._joins[path] = self._questions.join_to(path, self._read)
                return MappedRecords(path, partial(join.records, self._read, options.encoding), join.options(options))
            return MappedRecords(path, partial(self._read, path, options.encoding), options)
        except UserError as error:
            name = without_credentials(path)
            if len(self.paths) == 1 or name in str(error):
                raise
            raise UserError(f"In {name}: {error}") from None

    def _rows(self) -> Iterator[tuple[int, EntryBuilder, Record]]:
        if not self._unread:
            self._open_files()
        self._unread = False
        for file, (records, builder) in enumerate(self._files):
            with explained(records.path, self._options.encoding):
                for record in records:
                    yield file, builder, record

    def _common_kind(self) -> Kind:
        kinds = {records.mapping.kind for records, _ in self._files}
        if Kind.PAIRWISE in kinds and len(kinds) > 1:
            raise UserError("Some input files hold pairs and others single outputs. Judge them in separate runs.")
        return Kind.REFERENCE if Kind.REFERENCE in kinds else kinds.pop()

    def _common_columns(self) -> dict[str, tuple[str, ...]]:
        mappings = [records.mapping.sources for records, _ in self._files]
        lacking = [path for path, sources in zip(self.paths, mappings, strict=True) if "id" not in sources]
        if 0 < len(lacking) < len(self.paths):
            raise UserError(
                f"{without_credentials(lacking[0])} has no id column, and another input file has one. "
                "Add it, or pass '--column id=' to match the rows by their task."
            )
        roles = dict.fromkeys(role for sources in mappings for role in sources)
        return {role: tuple(dict.fromkeys(name for each in mappings for name in each.get(role, ()))) for role in roles}

    def _make_pairwise(self) -> None:
        if self.kind is Kind.PAIRWISE:
            raise UserError("--against makes pairs of single outputs, and this dataset holds pairs already. Drop it.")
        self.kind = Kind.PAIRWISE
        self.columns = {
            role + side: names
            for role, names in self.columns.items()
            for side in (self.kind.sides if role in ("output", "model") else ("",))
        }


def _model_names(paths: list[str]) -> list[str]:
    """The model of each file's rows where they name none: the file's name, or its folder's if the names repeat."""
    files = [PurePosixPath(without_credentials(path).replace("\\", "/")) for path in paths]
    choices = (
        [file.stem for file in files],
        [file.parent.name for file in files],
        [f"{file.parent.name}/{file.name}" for file in files],
        [str(file) for file in files],
    )
    for names in choices:
        if all(names) and len(set(names)) == len(files):
            return [label(name) for name in names]
    raise UserError("An input file is given twice. Name each once.")
