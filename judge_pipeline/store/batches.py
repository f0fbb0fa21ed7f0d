"""Batches that were, or may have been, handed to a provider, and the questions in them."""

from collections.abc import Collection, Mapping
from enum import StrEnum
from typing import Any, NamedTuple

import sqlalchemy as sa

from judge_pipeline.store.database import Database
from judge_pipeline.store.ledger import LEASE, Line, now, write_line
from judge_pipeline.store.records import Spending
from judge_pipeline.store.statements import insert_many, or_replace, select_among
from judge_pipeline.store.tables import batch_lines, batches, judgments, ledger

CHUNK = 5000


class State(StrEnum):
    UPLOADING = "uploading"
    """Nothing has been bought yet."""
    SENDING = "sending"
    """The provider may have accepted it, and its id is not known."""
    SUBMITTED = "submitted"
    FETCHED = "fetched"
    """Its results and its cost are stored. The provider still has its files."""
    COLLECTED = "collected"
    VOID = "void"
    """The provider never got it, refused it, or has lost it."""
    OVERFLOWED = "overflowed"
    """The provider refused it for want of room in the queue."""


PENDING = (State.UPLOADING, State.SENDING, State.SUBMITTED)
OPEN = (*PENDING, State.FETCHED)


class Batch(NamedTuple):
    name: str
    run_id: str
    state: State
    job_id: str
    """The provider's id, once it is known."""
    file_id: str
    sender: str
    """The ledger line of the process that is handing it over, while one is."""
    lines: int
    cancelled: bool
    worst: float
    """The most that it can cost."""
    created_at: float
    quiet_for: float
    """Seconds since its state changed, or since its sender showed life."""


class BatchLine(NamedTuple):
    key: str
    batch: str
    history: str
    """What the question's earlier lines came to."""
    result: str
    """Empty until the batch has been fetched, and for a line that the provider passed over."""


class Batches:
    """Each batch has a line in the ledger, under its name, so the run's cap counts it while no process is running."""

    def __init__(self, database: Database) -> None:
        self._database = database

    def intend(self, name: str, run_id: str, sender: str, worst: float, histories: Mapping[str, str]) -> None:
        """Record a batch before any of it is sent. `histories` has, by key, what each line's earlier tries came to."""

        def intend(connection: sa.Connection) -> None:
            connection.execute(batches.delete().where(batches.c.name == name))
            times = {"created_at": now(connection), "changed_at": now(connection)}
            values = {"state": State.UPLOADING, "job_id": "", "file_id": "", "cancelled": False}
            values |= {"lines": len(histories), "worst": worst}
            connection.execute(batches.insert().values(name=name, run_id=run_id, sender=sender, **values, **times))
            rows = [(key, name, history, "") for key, history in histories.items()]
            insert_many(connection, batch_lines, batch_lines.c.keys(), rows)
            write_line(connection, Line(name, run_id, reserved=worst, alive=False))

        self._database.write(intend)

    def advance(self, batch: Batch, state: State, **values: Any) -> bool:
        """Move a batch on, unless another process has."""
        return self._database.write(lambda connection: _advance(connection, batch, state, **values))

    def settle(self, batch: Batch, state: State, spent: Spending, results: Mapping[str, str]) -> bool:
        """The same for a batch's end: `spent` replaces what it had reserved, and its lines get their results."""

        def settle(connection: sa.Connection) -> bool:
            if not _advance(connection, batch, state):
                return False
            write_line(connection, Line(batch.name, batch.run_id, spent=spent, alive=False))
            own = batch_lines.c.batch == batch.name
            if state is not State.FETCHED:
                connection.execute(batch_lines.delete().where(own))
            keys = connection.scalars(sa.select(batch_lines.c.key).where(own)).all()
            rows = [(key, batch.name, "", results[key]) for key in keys if key in results]
            insert_many(connection, batch_lines, BatchLine._fields, rows, or_replace('"key", batch', ["result"]))
            return True

        return self._database.write(settle)

    def note_cancelled(self, name: str) -> None:
        self._database.execute(batches.update().where(batches.c.name == name).values(cancelled=True))

    def get(self, name: str) -> Batch | None:
        return next(iter(self._select(batches.c.name == name)), None)

    def all(self, run_id: str | None = None, states: Collection[State] = tuple(State)) -> list[Batch]:
        """Oldest first."""
        return self._select(batches.c.run_id == run_id if run_id else sa.true(), batches.c.state.in_(states))

    def open(self, run_id: str | None = None) -> list[Batch]:
        return self.all(run_id, OPEN)

    def lines(self, keys: Collection[str]) -> list[BatchLine]:
        """Those that ask one of a few thousand questions."""
        rows = self._database.read(lambda connection: select_among(connection, batch_lines, "key", keys))
        return list(map(BatchLine._make, rows))

    def forget(self, run_id: str, keys: Collection[str]) -> None:
        """Drop a run's lines for questions that have failed for good, so that they can be asked afresh."""
        ordered = list(keys)
        for start in range(0, len(ordered), CHUNK):
            among = batch_lines.c.key.in_(ordered[start : start + CHUNK])
            self._database.execute(batch_lines.delete().where(among, _of_run(run_id)))

    def drop_answered(self, run_id: str, bought_by: str | None) -> None:
        """Drop a run's lines whose questions have a judgment."""
        judged = sa.exists().where(judgments.c.key == batch_lines.c.key)
        judged = judged.where(judgments.c.bought_by == bought_by) if bought_by else judged
        self._database.execute(batch_lines.delete().where(_of_run(run_id), judged))

    def _select(self, *conditions: sa.ColumnElement[bool]) -> list[Batch]:
        def select(connection: sa.Connection) -> list[Batch]:
            silences = now(connection) - batches.c.changed_at, now(connection) + LEASE - ledger.c.alive_until
            query = sa.select(*batches.c[Batch._fields[:-1]], *silences).outerjoin(
                ledger, ledger.c.id == batches.c.sender
            )
            return [
                Batch._make(
                    (name, run_id, State(state), *rest, unchanged if silent is None else min(unchanged, silent))
                )
                for name, run_id, state, *rest, unchanged, silent in connection.execute(
                    query.where(*conditions).order_by(batches.c.created_at)
                )
            ]

        return self._database.read(select)


def _advance(connection: sa.Connection, batch: Batch, state: State, **values: Any) -> bool:
    change = batches.update().where(batches.c.name == batch.name, batches.c.state == batch.state)
    return bool(connection.execute(change.values(state=state, changed_at=now(connection), **values)).rowcount)


def _of_run(run_id: str) -> sa.ColumnElement[bool]:
    return batch_lines.c.batch.in_(sa.select(batches.c.name).where(batches.c.run_id == run_id))
