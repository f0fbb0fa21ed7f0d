"""A run's tables as DataFrames."""

from collections.abc import Iterator, Sequence
from typing import Any, Literal

import numpy as np
import orjson
import pandas as pd
import pyarrow as pa
import sqlalchemy as sa

from judge_pipeline.datasets.cases import Kind
from judge_pipeline.store.database import Database, insert_many
from judge_pipeline.store.records import PENDING, SKIPPED, JudgedRun, Run
from judge_pipeline.store.tables import dataset_rows, judgments

Detail = Literal["scores", "facts", "explanations"]
"""How much of each row to load: enough for a comparison, for a summary, or all."""

CHUNK = 20_000
ARROW_TYPES = {str: pa.large_string(), int: pa.int64(), float: pa.float64()}
USAGE = ["calls", "input_tokens", "output_tokens", "cost"]


class Frames:
    def __init__(self, database: Database) -> None:
        self._database = database

    def save(self, table: sa.Table, run_id: str, frame: pd.DataFrame) -> None:
        """Replace the run's rows of the table."""
        numbered = frame if "position" in frame else frame.assign(position=range(len(frame)))

        def replace(connection: sa.Connection) -> None:
            connection.execute(table.delete().where(table.c.run_id == run_id))
            insert_many(
                connection, table, ["run_id", *numbered.columns], _tuples(run_id, numbered), "ON CONFLICT DO NOTHING"
            )

        self._database.write(replace)

    def load(self, table: sa.Table, run_id: str) -> pd.DataFrame:
        columns = [column for column in table.c if column.name != "run_id"]
        return self._query(sa.select(*columns).where(table.c.run_id == run_id).order_by(table.c.position))

    def progress(self, run_id: str) -> pd.DataFrame:
        """For each row that is to be judged: `position`, `content_hash`, `ok`, and its tokens and charge so far."""
        spent = judgments.c["charged", "input_tokens", "output_tokens"]
        query = _rows_of(run_id, dataset_rows.c.content_hash, judgments.c.cause, *spent)
        frame = self._query(query.where(dataset_rows.c.skipped == ""))
        return frame.assign(ok=frame.pop("cause").eq(""))

    def judged(self, run: Run, detail: Detail = "facts", positions: Sequence[int] | None = None) -> JudgedRun:
        span = (int(min(positions)), int(max(positions))) if positions is not None and len(positions) else None
        query = _rows_of(run.id, *_wanted(run.kind, detail), span=span)
        if positions is not None:
            # Written into the statement, since there may be more than a database takes as parameters.
            listed: sa.BindParameter[int] = sa.bindparam(
                "positions", list(map(int, positions)), expanding=True, literal_execute=True
            )
            query = query.where(dataset_rows.c.position.in_(listed))
        rows = self._query(query)
        skipped = rows.pop("skipped")
        rows["cause"] = rows["cause"].fillna(PENDING).mask(skipped != "", SKIPPED)
        rows["ok"] = rows["cause"] == ""
        rows["reused"] = rows["reused"] == 1
        if detail != "scores":
            rows["error"] = rows["error"].fillna("Not judged yet.").mask(skipped != "", "Skipped: " + skipped)
            rows.loc[rows["calls"].isna(), USAGE] = 0
            rows = rows.astype(dict.fromkeys(USAGE[:-1], "int64"))
        for name in {"warnings", "answered_by", "overall_winner", "winner_original", "winner_swapped"} & set(rows):
            rows[name] = rows[name].fillna("")
        _spread_scores(rows, run)
        if detail == "explanations":
            _spread_explanations(rows, run)
        return JudgedRun(run, rows)

    def judged_in_parts(self, run: Run) -> Iterator[JudgedRun]:
        """With explanations, which are too large to hold all at once."""
        positions = self._query(_rows_of(run.id))["position"].tolist()
        for start in range(0, len(positions), CHUNK):
            yield self.judged(run, "explanations", positions[start : start + CHUNK])

    def _query(self, query: sa.Select[Any]) -> pd.DataFrame:
        """Straight from the driver's cursor into Arrow, a chunk at a time: quick, and small in memory."""
        schema = pa.schema({column.name: ARROW_TYPES[column.type.python_type] for column in query.selected_columns})

        def read(connection: sa.Connection) -> pd.DataFrame:
            batches = []
            with connection.execute(query) as result:
                while chunk := result.cursor.fetchmany(CHUNK):
                    batches.append(pa.RecordBatch.from_struct_array(pa.array(chunk, pa.struct(schema))))
            frame: pd.DataFrame = pa.Table.from_batches(batches, schema).to_pandas()
            return frame

        return self._database.read(read)


def _rows_of(run_id: str, *columns: sa.ColumnElement[Any], span: tuple[int, int] | None = None) -> sa.Select[Any]:
    same_row = sa.and_(judgments.c.run_id == dataset_rows.c.run_id, judgments.c.position == dataset_rows.c.position)
    if span:
        same_row &= judgments.c.position.between(*span)  # or Postgres reads the whole run for each part of it
    query = sa.select(dataset_rows.c.position, *columns).select_from(dataset_rows.outerjoin(judgments, same_row))
    return query.where(dataset_rows.c.run_id == run_id).order_by(dataset_rows.c.position)


def _wanted(kind: Kind, detail: Detail) -> Iterator[sa.ColumnElement[Any]]:
    yield from dataset_rows.c["id", "category", "task_hash", "skipped"]
    yield from judgments.c["cause", "scores"]
    yield sa.cast(judgments.c.reused, sa.Integer).label("reused")
    for stored, side in zip(("_a", "_b"), kind.sides, strict=False):
        yield from (dataset_rows.c[name + stored].label(name + side) for name in ("model", "output_hash", "length"))
        yield judgments.c[f"score{stored}"].label(f"overall_score{side}")
    if kind is Kind.PAIRWISE:
        yield judgments.c.winner.label("overall_winner")
    if detail != "scores":
        yield from judgments.c["error", "warnings", *USAGE]
        if kind is Kind.PAIRWISE:
            yield from judgments.c["winner_original", "winner_swapped"]
        if kind is Kind.REFERENCE:
            yield from judgments.c["token_f1", "exact_match", "unsupported_count"]
    if detail == "explanations":
        yield from (judgments.c.explanations, judgments.c.answered_by, dataset_rows.c.content_hash)


def _spread_scores(rows: pd.DataFrame, run: Run) -> None:
    """Scores take few distinct values, so each is parsed once. A missing one has code -1: the last entry."""
    codes, distinct = rows.pop("scores").factorize()
    missing = np.full((len(run.kind.sides), len(run.judge.criteria)), np.nan)
    scores = np.array([*map(orjson.loads, distinct), missing], dtype=float)[codes]
    for column, criterion in enumerate(run.judge.criteria):
        for row, side in enumerate(run.kind.sides):
            rows[f"{criterion.key}_score{side}"] = scores[:, row, column]


def _spread_explanations(rows: pd.DataFrame, run: Run) -> None:
    blank = [*("" for _ in run.judge.criteria), []]
    parsed = [orjson.loads(text) if text else blank for text in rows.pop("explanations").fillna("").tolist()]
    for index, criterion in enumerate(run.judge.criteria):
        rows[f"{criterion.key}_explanation"] = pd.Series([each[index] for each in parsed], dtype="str")
    if run.kind is Kind.REFERENCE:
        rows["unsupported_claims"] = pd.Series([each[-1] for each in parsed], dtype=object)


def _tuples(run_id: str, frame: pd.DataFrame) -> Iterator[tuple[Any, ...]]:
    """Plain Python values, with None for NaN."""
    for batch in pa.Table.from_pandas(frame, preserve_index=False, nthreads=1).to_batches(CHUNK):
        yield from zip([run_id] * len(batch), *(column.to_pylist() for column in batch.columns), strict=True)
