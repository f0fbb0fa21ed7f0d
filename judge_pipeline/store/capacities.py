"""What each judge's endpoint bore when it was last put to the test.

A judge with other settings or prompts starts afresh: they may make every row fail, and a small first wave shows that
cheaply.
"""

from judge_pipeline.judges.model import Capacity
from judge_pipeline.scorers.spec import JudgeSpec
from judge_pipeline.store.database import Database
from judge_pipeline.store.statements import insert_many, or_replace
from judge_pipeline.store.tables import capacities


class Capacities:
    def __init__(self, database: Database) -> None:
        self._database = database

    def of(self, judge: JudgeSpec) -> Capacity:
        rows = self._database.fetch(capacities.select().where(capacities.c.judge == judge.as_asked().digest))
        return next((Capacity(row.in_flight, row.latency) for row in rows), Capacity())

    def remember(self, judge: JudgeSpec, capacity: Capacity) -> None:
        row, conflict = (judge.as_asked().digest, *capacity), or_replace("judge", Capacity._fields)
        names = capacities.c.keys()
        self._database.write(lambda connection: insert_many(connection, capacities, names, [row], conflict))
