"""What became of each case of a run: its outcome, and its rows in the long table of scores."""

from collections.abc import Iterable
from typing import Any

import orjson
import sqlalchemy as sa

from judge_pipeline.judges.questions import Usage
from judge_pipeline.scorers.overall import POINTS
from judge_pipeline.store.database import Database
from judge_pipeline.store.records import PENDING, Outcome
from judge_pipeline.store.statements import insert_many, or_replace
from judge_pipeline.store.tables import cases, outcomes, scores

COLUMNS = ["run_id", *Outcome._fields[:-2], *Usage._fields]
ONLY_OVER_A_FAILURE = or_replace('run_id, "position"', COLUMNS[2:]) + " WHERE outcomes.cause <> ''"


class Outcomes:
    def __init__(self, database: Database) -> None:
        self._database = database

    def tally(self, run_id: str) -> tuple[bool, dict[str, Any]]:
        """Whether every valid case has its scores, and the fields of `Run` that sum its outcomes up."""
        valid = sa.select(sa.func.count()).where(cases.c.run_id == run_id, cases.c.skipped == "")
        share_of_a = sa.case(POINTS, value=outcomes.c.winner, else_=outcomes.c.score_a)
        counts = sa.select(
            valid.scalar_subquery(),
            sa.func.count().filter(outcomes.c.cause == ""),
            sa.func.count().filter(outcomes.c.cause.not_in(["", PENDING])),
            sa.func.avg(share_of_a, type_=sa.Double),
        )
        [(wanted, ok, failed, score)] = self._database.fetch(counts.where(outcomes.c.run_id == run_id))
        named = sa.select(outcomes.c.answered_by).where(outcomes.c.run_id == run_id, outcomes.c.answered_by != "")
        models = tuple(sorted(row.answered_by for row in self._database.fetch(named.distinct())))
        return 0 < wanted == ok, {"ok": ok, "failed": failed, "score": score, "reported_models": models}

    def any_bought(self, run_id: str) -> bool:
        """Whether any case has scores that were not reused."""
        bought = sa.exists().where(outcomes.c.run_id == run_id, outcomes.c.cause == "", ~outcomes.c.reused)
        return bool(self._database.fetch(sa.select(bought))[0][0])

    def unfinished(self, run_id: str) -> dict[int, Usage]:
        """By position, what has been spent on each case that was tried and has no scores."""
        query = sa.select(outcomes.c.position, *outcomes.c[Usage._fields])
        rows = self._database.fetch(query.where(outcomes.c.run_id == run_id, outcomes.c.cause != ""))
        return {position: Usage(*usage) for position, *usage in rows}


def save_outcomes(connection: sa.Connection, run_id: str, finished: Iterable[Outcome]) -> None:
    """Stored scores are final. A stored failure gives way to the next try."""
    ordered = sorted(finished, key=lambda outcome: outcome.position)  # so that two launches cannot deadlock
    rows = ((run_id, *each[:-2], *each.usage) for each in ordered)
    insert_many(connection, outcomes, COLUMNS, rows, ONLY_OVER_A_FAILURE)
    values = (
        (run_id, each.position, *score[:4], orjson.dumps(score.details).decode() if score.details else "")
        for each in ordered
        for score in each.scores
    )
    insert_many(connection, scores, scores.c.keys(), values, "ON CONFLICT DO NOTHING")
