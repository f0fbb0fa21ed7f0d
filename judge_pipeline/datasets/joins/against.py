"""`--against`: each model's output paired with one model's for the same task."""

from collections import Counter
from collections.abc import Callable, Iterator
from dataclasses import replace
from functools import partial
from hashlib import sha256
from typing import Any, NamedTuple

from judge_pipeline.datasets.cases import Case, Kind
from judge_pipeline.datasets.conversations.model import InvalidRow, Speaker
from judge_pipeline.datasets.formats.data_file import Record
from judge_pipeline.datasets.joins.roll import Roll
from judge_pipeline.datasets.rows.builder import EntryBuilder
from judge_pipeline.datasets.rows.entry import Entry, Labels, make_case
from judge_pipeline.datasets.rows.material import Material
from judge_pipeline.datasets.text import some_of
from judge_pipeline.errors import UserError

Rows = Callable[[], Iterator[tuple[int, EntryBuilder, Record]]]
"""Starts a pass over the dataset: each record, with its file's number and builder."""

NO_OPPONENT = "The model in --against has no row for this task. Add its output"
BAD_OPPONENT = "The row of the model in --against for this task is invalid. Validate the file without --against"
REPEATED_OPPONENT = "The model in --against has several rows with this id. Keep one"


class Row(NamedTuple):
    key: tuple[str, int]
    labels: Labels
    material: Material | None
    problem: str
    columns: dict[str, Any]


class Pairs:
    """Side A is the other model and side B the one in `--against`, whose rows are held in memory."""

    def __init__(self, model: str, rows: Rows, has_ids: bool) -> None:
        self._model, self._rows, self._has_ids = model, rows, has_ids
        self._unmet: list[Row] = []
        self.roll = Roll()
        """The opponent's tasks, and who met it on each."""

    def __iter__(self) -> Iterator[Entry]:
        opponents = self._opponents()
        for (task, _), row in opponents.items():
            name = row.labels.id if self._has_ids else f"row {int(row.labels.id) + 1}"
            self.roll.ask(task, name, row.labels.must_pass)
        met, seen, position = set(), Counter[tuple[str, str]](), 0
        for file, builder, record in self._rows():
            labels, problem = builder.labels(position, record)
            if labels.model_a == self._model:
                continue
            row = self._read(builder, record, labels, problem, seen)
            met.add(row.key)
            self.roll.answer(row.key[0], (labels.model_a, self._model), labels.must_pass)
            yield self._pair(position, file, record, row, opponents.get(row.key))
            position += 1
        self._unmet = [row for key, row in opponents.items() if key not in met]

    def warnings(self) -> list[str]:
        if not self._unmet:
            return []
        ids = f": id {some_of([row.labels.id for row in self._unmet])}" if self._has_ids else ""
        return [f"No other model answered {len(self._unmet):,} of the tasks of {self._model}, which are left out{ids}."]

    def _opponents(self) -> dict[tuple[str, int], Row]:
        opponents: dict[tuple[str, int], Row] = {}
        models, seen = {}, Counter[tuple[str, str]]()
        for position, (_, builder, record) in enumerate(self._rows()):
            labels, problem = builder.labels(position, record)
            models[labels.model_a] = True
            if labels.model_a == self._model:
                row = self._read(builder, record, labels, problem, seen)
                problem = REPEATED_OPPONENT if row.key in opponents else BAD_OPPONENT if row.problem else ""
                opponents[row.key] = row._replace(problem=problem)
        if not opponents or len(models) == 1:
            names = some_of([model for model in models if model], 10) or "none has a name"
            raise UserError(
                f"--against {self._model} needs that model and another. The dataset's models: {names}. "
                "Name them in a model column, or give each its own --input file."
            )
        return opponents

    def _read(
        self, builder: EntryBuilder, record: Record, labels: Labels, problem: str, seen: Counter[tuple[str, str]]
    ) -> Row:
        """Without ids, a task is known by what the user says, and its repeats are matched in order."""
        material = None
        try:
            material = builder.material(record)
        except InvalidRow as error:
            problem = problem or str(error)
        if self._has_ids:
            return Row((labels.id, 0), labels, material, problem, record.fields)
        turns = material.sides[0].turns if material else []
        asked = "\0".join(turn.text.strip() for turn in turns if turn.speaker is Speaker.USER)
        task = sha256(asked.encode()).hexdigest()
        seen[task, labels.model_a] += 1
        return Row((task, seen[task, labels.model_a]), labels, material, problem, record.fields)

    def _pair(self, position: int, file: int, record: Record, row: Row, opponent: Row | None) -> Entry:
        labels = replace(row.labels, model_b=self._model)
        problem = row.problem or (opponent.problem if opponent else NO_OPPONENT)
        if opponent and opponent.material and row.material:
            labels.category = labels.category or opponent.labels.category
            labels.must_pass = labels.must_pass or opponent.labels.must_pass
            material = row.material.paired_with(opponent.material)
            try:
                case, digests = material.as_case(Kind.PAIRWISE, position, labels.id, record.fields, False)
            except InvalidRow as error:
                problem = problem or str(error)
            else:
                materials, columns = (row.material, opponent.material), (row.columns, opponent.columns)
                case.as_seen_by = partial(_as_seen_by, position, labels.id, materials, columns)
                return Entry(case, labels, record.line, problem, digests, file, material.thinking_left_out)
        case, digests = make_case(Kind.PAIRWISE.encode(), position, labels.id, "", ("", ""), (), "", record.fields)
        return Entry(case, labels, record.line, problem, digests, file)


def _as_seen_by(
    position: int, row_id: str, materials: tuple[Material, Material], columns: tuple[dict[str, Any], ...], side: int
) -> Case:
    first, second = (each.set_up_as(materials[side]) for each in materials)
    return first.paired_with(second).as_case(Kind.PAIRWISE, position, row_id, columns[side], False)[0]
