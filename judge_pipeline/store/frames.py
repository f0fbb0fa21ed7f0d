"""A run's tables as DataFrames."""

from collections.abc import Iterator, Sequence
from typing import Any, Literal

import numpy as np
import orjson
import pandas as pd
import pyarrow as pa
import sqlalchemy as sa

from judge_pipeline.datasets.cases import Kind
from judge_pipeline.judges.questions import Usage
from judge_pipeline.store.bundling import later
from judge_pipeline.store.database import Database
from judge_pipeline.store.records import PENDING, SKIPPED, JudgedRun, Run
from judge_pipeline.store.statements import insert_many, require_run
from judge_pipeline.store.tables import cases, outcomes, scores

Detail = Literal["scores", "facts", "explanations"]
"""How much of each row to load: enough for a comparison, for a summary, or all."""
Columns = list[sa.ColumnElement[Any]]

CHUNK = 20_000
ARROW_TYPES = {str: pa.large_string(), int: pa.int64(), float: pa.float64()}
UNTRIED = {"cause": PENDING, "error": "Not judged yet.", "reused": 0, **Usage()._asdict()}
"""What a case without an outcome shows. Its other texts are empty."""


class Frames:
    def __init__(self, database: Database) -> None:
        self._database = database

    def save(self, table: sa.Table, run_id: str, frame: pd.DataFrame) -> None:
        """Replace the run's rows of the table."""
        numbered = frame if "position" in frame else frame.assign(position=range(len(frame)))

        def replace(connection: sa.Connection) -> None:
            if not table.foreign_keys:
                require_run(connection, run_id)
            later(connection, table.delete().where(table.c.run_id == run_id))
            insert_many(
                connection, table, ["run_id", *numbered.columns], _tuples(run_id, numbered), "ON CONFLICT DO NOTHING"
            )

        self._database.write(replace)

    def load(self, table: sa.Table, run_id: str) -> pd.DataFrame:
        frame = self._read(run_id, table, [column for column in table.c if column.name not in ("run_id", "position")])
        return frame.astype({column.name: bool for column in table.c if isinstance(column.type, sa.Boolean)})

    def progress(self, run_id: str) -> pd.DataFrame:
        """For each case that is to be judged: `position`, `content_hash`, `columns_hash` and `ok`."""
        rows = self._read(run_id, cases, [*cases.c["content_hash", "columns_hash"]], cases.c.skipped == "")
        done = self._read(run_id, outcomes, [], outcomes.c.cause == "")
        return rows.assign(ok=rows["position"].isin(done["position"]))

    def hashes(self, run_id: str) -> pd.DataFrame:
        """For each case, also one that is skipped: `position`, `content_hash` and `columns_hash`."""
        return self._read(run_id, cases, [*cases.c["content_hash", "columns_hash"]])

    def judged(self, run: Run, detail: Detail = "facts", positions: Sequence[int] | None = None) -> JudgedRun:
        """The tables are joined here, not in SQL: Postgres has no statistics on a new run, and would plan badly."""
        of_case, of_outcome, of_score = _wanted(run, detail)
        rows = self._read(run.id, cases, of_case, *_among(cases, positions))
        found = self._read(run.id, outcomes, of_outcome, *_among(outcomes, positions))
        if len(found) < len(rows):
            found = _with_untried(found, rows["position"])
        rows = pd.concat([rows, found.drop(columns="position")], axis=1)
        skipped = rows.pop("skipped")
        rows["cause"] = rows["cause"].mask(skipped != "", SKIPPED)
        rows["ok"], rows["reused"] = rows["cause"] == "", rows["reused"] == 1
        rows["must_pass"] = rows.get("must_pass", 0) == 1
        if "error" in rows:
            rows["error"] = rows["error"].mask(skipped != "", "Skipped: " + skipped)
        only, *others = run.metrics
        if others or only.details_column or detail == "explanations":
            columns = _spread(self._read(run.id, scores, of_score, *_among(scores, positions)), rows, run)
        else:  # a lone criterion is the overall score on another scale, which spares a third of the reading
            columns = {only.key + side: only.value_of(rows[f"overall_score{side}"]) for side in run.kind.sides}
        return JudgedRun(run, rows.assign(**columns))

    def judged_in_parts(self, run: Run) -> Iterator[JudgedRun]:
        """With explanations, which are too large to hold all at once."""
        positions = self._read(run.id, cases, [])["position"].tolist()
        for start in range(0, len(positions), CHUNK):
            yield self.judged(run, "explanations", positions[start : start + CHUNK])

    def _read(self, run_id: str, table: sa.Table, columns: Columns, *where: sa.ColumnElement[bool]) -> pd.DataFrame:
        """Straight from the driver's cursor into Arrow, a chunk at a time: quick, and small in memory."""
        numbers = [sa.cast(c, sa.Integer).label(c.name) if isinstance(c.type, sa.Boolean) else c for c in columns]
        query = sa.select(table.c.position, *numbers).where(table.c.run_id == run_id, *where).order_by(table.c.position)
        schema = pa.schema({column.name: ARROW_TYPES[column.type.python_type] for column in query.selected_columns})

        def read(connection: sa.Connection) -> pd.DataFrame:
            batches = []
            with connection.execute(query) as result:
                while chunk := result.cursor.fetchmany(CHUNK):
                    batches.append(pa.RecordBatch.from_struct_array(pa.array(chunk, pa.struct(schema))))
            frame: pd.DataFrame = pa.Table.from_batches(batches, schema).to_pandas()
            return frame

        return self._database.read(read)


def _among(table: sa.Table, positions: Sequence[int] | None) -> Iterator[sa.ColumnElement[bool]]:
    if positions is None:
        return
    first, last = int(min(positions, default=0)), int(max(positions, default=0))
    yield table.c.position.between(first, last)
    if len(set(positions)) != last - first + 1:
        # Written into the statement, since there may be more than a database takes as parameters.
        yield table.c.position.in_(sa.bindparam(None, list(map(int, positions)), expanding=True, literal_execute=True))


def _wanted(run: Run, detail: Detail) -> tuple[Columns, Columns, Columns]:
    """The columns to load of `cases`, `outcomes` and `scores`."""
    kind = run.kind
    of_case: Columns = [*cases.c["id", "category", "tags", "task_hash", "content_hash", "skipped"]]
    of_outcome: Columns = [*outcomes.c["cause", "reused", "answered_by"]]
    of_score: Columns = [*scores.c["criterion", "side", "value"]]
    for stored, side in zip(("_a", "_b"), kind.sides, strict=False):
        names = ["model", "output_hash"] if detail == "scores" else ["model", "output_hash", "length"]
        of_case += [cases.c[name + stored].label(name + side) for name in names]
        of_outcome.append(outcomes.c[f"score{stored}"].label(f"overall_score{side}"))
    if kind is Kind.PAIRWISE:
        of_outcome.append(outcomes.c.winner.label("overall_winner"))
        of_outcome += outcomes.c["winner_original", "winner_swapped"] if detail != "scores" else []
    if detail != "scores":
        of_outcome.append(outcomes.c.error)
    if detail == "explanations":
        of_outcome += outcomes.c["warnings", *Usage._fields]
        of_score += scores.c["reason", "details"]
    elif any(metric.details_column for metric in run.metrics):
        of_score.append(scores.c.details)
    if "must_pass" in run.columns:
        of_case.append(cases.c.must_pass)
    if run.judge.others:
        of_case.append(cases.c.columns_hash)
    return of_case, of_outcome, of_score


def _with_untried(found: pd.DataFrame, positions: "pd.Series[int]") -> pd.DataFrame:
    """The outcomes, with a row for each position that has none."""
    blanks = dict.fromkeys(found.select_dtypes("str"), "") | UNTRIED
    untried = positions[~positions.isin(found["position"])].to_frame()
    untried = untried.assign(**{name: blanks.get(name, np.nan) for name in found.columns[1:]}).astype(found.dtypes)
    return pd.concat([found, untried]).sort_values("position", ignore_index=True)


def _spread(values: pd.DataFrame, rows: pd.DataFrame, run: Run) -> dict[str, Any]:
    """The long table of scores as columns for `rows`. Scores saved after the outcomes were read are left out."""
    places = np.searchsorted(rows["position"], values["position"])
    known = rows["ok"].to_numpy()[places]
    columns: dict[str, Any] = {}

    def texts(name: str, own: np.ndarray) -> "pd.Series[str]":
        return values[name][own].set_axis(places[own]).reindex(rows.index, fill_value="")

    for metric in run.metrics:
        of_metric = known & (values["criterion"] == metric.key).to_numpy()
        sides = [of_metric & (values["side"] == number).to_numpy() for number in range(len(run.kind.sides))]
        for side, own in zip(run.kind.sides, sides, strict=True):
            columns[metric.key + side] = np.full(len(rows), np.nan)
            columns[metric.key + side][places[own]] = values["value"][own]
            if metric.details_column:
                details = texts("details", own)
                labels = {orjson.dumps([label]).decode(): label for label in metric.choices}
                columns[metric.details_column + side] = details.replace(labels) if labels else details
        if metric.text_column and "reason" in values:
            if metric.form == "findings":
                columns[metric.text_column] = texts("details", sides[0]).map(_listed).astype(object)
            else:
                columns[metric.text_column] = _joined(*(texts("reason", own) for own in sides))
    return columns


def _joined(first: "pd.Series[str]", second: "pd.Series[str] | None" = None) -> "pd.Series[str]":
    """One reason for a row. A pair whose sides were graded apart has both."""
    if second is None:
        return first
    of_a = ("A: " + first + "\n").where(first != "", "")
    return (of_a + "B: " + second).where(second != "", first)


def _listed(details: str) -> Any:
    return orjson.loads(details) if details else []


def _tuples(run_id: str, frame: pd.DataFrame) -> Iterator[tuple[Any, ...]]:
    """Plain Python values, with None for NaN."""
    for batch in pa.Table.from_pandas(frame, preserve_index=False, nthreads=1).to_batches(CHUNK):
        yield from zip([run_id] * len(batch), *(column.to_pylist() for column in batch.columns), strict=True)
