"""Saving what became of each row, and finding judgments that were already paid for."""

from collections.abc import Collection, Iterator, Sequence
from typing import NamedTuple

import sqlalchemy as sa

from judge_pipeline.scorers.overall import POINTS
from judge_pipeline.store.database import Database, insert_many
from judge_pipeline.store.records import Outcome, Run
from judge_pipeline.store.tables import dataset_rows, judgments, runs

LOOKUP_SIZE = 10_000
ONLY_OVER_A_FAILURE = (
    'ON CONFLICT (run_id, "position") DO UPDATE SET '
    + ", ".join(f"{name} = excluded.{name}" for name in Outcome._fields[1:])
    + " WHERE judgments.cause <> ''"
)
OUTCOMES = sa.select(*(judgments.c[name] for name in Outcome._fields))


class Tally(NamedTuple):
    valid: int
    ok: int
    failed: int
    score: float | None


class Judgments:
    def __init__(self, database: Database) -> None:
        self._database = database

    def save(self, run_id: str, outcomes: Sequence[Outcome]) -> None:
        """A stored judgment is final. A stored failure gives way to the next try."""
        kept: dict[int, Outcome] = {}  # Postgres refuses to meet one row twice in a statement
        for outcome in outcomes:
            if outcome.position not in kept or kept[outcome.position].cause:
                kept[outcome.position] = outcome
        if kept:
            names = ["run_id", *Outcome._fields]
            self._database.write(
                lambda connection: insert_many(
                    connection, judgments, names, ((run_id, *each) for each in kept.values()), ONLY_OVER_A_FAILURE
                )
            )

    def tally(self, run_id: str) -> Tally:
        valid = sa.select(sa.func.count()).where(dataset_rows.c.run_id == run_id, dataset_rows.c.skipped == "")
        share_of_a = sa.case(POINTS, value=judgments.c.winner, else_=judgments.c.score_a)
        query = sa.select(
            valid.scalar_subquery(),
            sa.func.count().filter(judgments.c.cause == ""),
            sa.func.count().filter(judgments.c.cause != ""),
            sa.func.avg(share_of_a, type_=sa.Double),
        )
        return Tally(*self._database.fetch(query.where(judgments.c.run_id == run_id))[0])

    def answering_models(self, run_id: str) -> tuple[str, ...]:
        query = sa.select(judgments.c.answered_by).where(judgments.c.run_id == run_id, judgments.c.answered_by != "")
        return tuple(sorted(row.answered_by for row in self._database.fetch(query.distinct())))

    def failures(self, run_id: str) -> list[Outcome]:
        query = OUTCOMES.where(judgments.c.run_id == run_id, judgments.c.cause != "")
        return [Outcome(*row) for row in self._database.fetch(query)]

    def reusable(self, run: Run, hashes: Sequence[str]) -> Iterator[list[Outcome]]:
        """In batches, one judgment of each of these texts that another run got from the same judge."""
        same_judge = runs.c.judge_digest == run.judge.digest
        nearest = (runs.c.ok > 0).desc(), (runs.c.experiment == run.experiment).desc(), runs.c.launched_at.desc()
        last = self._database.fetch(
            sa.select(runs.c.id).where(same_judge, runs.c.id != run.id).order_by(*nearest).limit(1)
        )
        for start in range(0, len(hashes) if last else 0, LOOKUP_SIZE):
            # Every run that reused a judgment holds a copy of it. The last run has most, and spares a look at them all.
            wanted = hashes[start : start + LOOKUP_SIZE]
            found = self._one_of_each(wanted, judgments.c.run_id == last[0].id)
            if missing := set(wanted).difference(outcome.content_hash for outcome in found):
                found += self._one_of_each(missing, same_judge)
            yield found

    def _one_of_each(self, hashes: Collection[str], condition: sa.ColumnElement[bool]) -> list[Outcome]:
        rank = sa.func.row_number().over(partition_by=judgments.c.content_hash, order_by=runs.c.created_at.desc())
        wanted = judgments.c.content_hash.in_(hashes), judgments.c.cause == "", condition
        ranked = OUTCOMES.add_columns(rank.label("rank")).join(runs).where(*wanted).subquery()
        query = sa.select(*ranked.c[Outcome._fields]).where(ranked.c.rank == 1)
        return [Outcome(*row) for row in self._database.fetch(query)]
