"""What each judge's endpoint bore when it was last put to the test.

A judge with other settings or prompts starts afresh: they may make every row fail, and a small first wave shows that
cheaply.
"""

import sqlalchemy as sa

from judge_pipeline.judges.model import Capacity
from judge_pipeline.scorers.spec import JudgeSpec
from judge_pipeline.store.bundling import later
from judge_pipeline.store.database import Database
from judge_pipeline.store.statements import upsert
from judge_pipeline.store.tables import capacities


class Capacities:
    def __init__(self, database: Database) -> None:
        self._database = database

    def of(self, judge: JudgeSpec) -> Capacity:
        rows = self._database.fetch(capacities.select().where(capacities.c.judge == judge.as_asked().digest))
        return next((Capacity(row.in_flight, row.latency) for row in rows), Capacity())

    def remember(self, judge: JudgeSpec, capacity: Capacity) -> None:
        row = {"judge": judge.as_asked().digest, **capacity._asdict()}

        def save(connection: sa.Connection) -> None:
            later(connection, upsert(connection, capacities, row, changing=capacity._fields))

        self._database.write(save)
