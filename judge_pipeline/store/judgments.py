"""Judgments: one for each question that was ever answered, whichever run asked it."""

from collections.abc import Collection, Iterable

import orjson
import sqlalchemy as sa

from judge_pipeline.judges.questions import Judgment
from judge_pipeline.store.database import Database
from judge_pipeline.store.statements import insert_many, or_replace, select_among
from judge_pipeline.store.tables import judgments

COLUMNS = judgments.c.keys()


class Judgments:
    def __init__(self, database: Database) -> None:
        self._database = database

    def find(self, keys: Collection[str], bought_by: str | None = None) -> dict[str, Judgment]:
        return self._database.read(lambda connection: find_judgments(connection, keys, bought_by))


def find_judgments(connection: sa.Connection, keys: Collection[str], bought_by: str | None) -> dict[str, Judgment]:
    """The stored judgments among a few thousand keys: any run's, or only those that the run `bought_by` paid for."""
    rows = select_among(connection, judgments, "key", keys)
    return {
        key: Judgment(key, orjson.loads(answer), model, warnings)
        for key, buyer, answer, model, warnings in rows
        if bought_by in (None, buyer)
    }


def save_judgments(connection: sa.Connection, run_id: str, bought: Iterable[Judgment]) -> None:
    """A question that was asked afresh keeps its newest answer. A failure is not kept."""
    rows = {
        each.key: (each.key, run_id, orjson.dumps(each.answer).decode(), each.answered_by, each.warnings)
        for each in bought
        if not each.cause
    }
    insert_many(connection, judgments, COLUMNS, sorted(rows.values()), or_replace('"key"', COLUMNS[1:]))
