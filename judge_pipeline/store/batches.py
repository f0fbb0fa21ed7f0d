"""Batches that were, or may have been, handed to a provider, and the questions in them."""

from collections.abc import Collection, Mapping
from enum import StrEnum
from typing import Any, NamedTuple

import sqlalchemy as sa

from judge_pipeline.store.database import Database, insert_many, select_among
from judge_pipeline.store.ledger import LEASE, Line, now, write_line
from judge_pipeline.store.records import Spending
from judge_pipeline.store.tables import batch_lines, batches, judgments, ledger

CHUNK = 5000


class State(StrEnum):
    UPLOADING = "uploading"
    """Nothing has been bought yet."""
    SENDING = "sending"
    """The provider may have accepted it, and its id is not known."""
    SUBMITTED = "submitted"
    CANCELLED = "cancelled"
    """It has been asked to stop, and its results have not been fetched."""
    ENDED = "ended"
    """Its cost is in the ledger, and some of its lines are still needed."""
    COLLECTED = "collected"
    VOID = "void"
    """The provider never got it, refused it, or has lost it."""
    OVERFLOWED = "overflowed"
    """The provider refused it for want of room in the queue."""


UNDER_WAY = (State.UPLOADING, State.SENDING, State.SUBMITTED)
PENDING = (*UNDER_WAY, State.CANCELLED)
OPEN = (*PENDING, State.ENDED)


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
    worst: float
    """The most that it can cost."""
    created_at: float
    quiet_for: float
    """Seconds since its state changed, or since its sender showed life."""


class Batches:
    """Each batch has a line in the ledger, under its name, so the run's cap counts it while no process is running."""

    def __init__(self, database: Database) -> None:
        self._database = database

    def intend(self, name: str, run_id: str, sender: str, worst: float, histories: Mapping[str, str]) -> None:
        """Record a batch before any of it is sent. `histories` has, by key, what each line's earlier tries came to."""

        def intend(connection: sa.Connection) -> None:
            connection.execute(batches.delete().where(batches.c.name == name))
            times = {"created_at": now(connection), "changed_at": now(connection)}
            values = {"state": State.UPLOADING, "job_id": "", "file_id": "", "lines": len(histories), "worst": worst}
            connection.execute(batches.insert().values(name=name, run_id=run_id, sender=sender, **values, **times))
            rows = [(key, name, history) for key, history in histories.items()]
            insert_many(connection, batch_lines, batch_lines.c.keys(), rows)
            write_line(connection, Line(name, run_id, reserved=worst, alive=False))

        self._database.write(intend)

    def advance(self, batch: Batch, state: State, spent: Spending | None = None, **values: Any) -> bool:
        """Move a batch on, unless another process has. `spent` takes the place of the money that it had reserved."""

        def advance(connection: sa.Connection) -> bool:
            change = batches.update().where(batches.c.name == batch.name, batches.c.state == batch.state)
            if not connection.execute(change.values(state=state, changed_at=now(connection), **values)).rowcount:
                return False
            if spent is not None:
                write_line(connection, Line(batch.name, batch.run_id, spent=spent, alive=False))
            if state not in OPEN:
                connection.execute(batch_lines.delete().where(batch_lines.c.batch == batch.name))
            return True

        return self._database.write(advance)

    def get(self, name: str) -> Batch | None:
        return next(iter(self._select(batches.c.name == name)), None)

    def all(self, run_id: str | None = None, states: Collection[State] = tuple(State)) -> list[Batch]:
        """Oldest first."""
        return self._select(batches.c.run_id == run_id if run_id else sa.true(), batches.c.state.in_(states))

    def open(self, run_id: str | None = None) -> list[Batch]:
        return self.all(run_id, OPEN)

    def lines(self, keys: Collection[str]) -> list[tuple[str, str, str]]:
        """The key, batch and history of each line that asks one of a few thousand questions."""
        return list(self._database.read(lambda connection: select_among(connection, batch_lines, "key", keys)))

    def forget(self, keys: Collection[str], names: Collection[str]) -> None:
        """Drop these batches' lines for questions that have failed for good, so that they can be asked afresh."""
        ordered, among = list(keys), batch_lines.c.batch.in_(names)
        for start in range(0, len(ordered), CHUNK):
            self._database.execute(
                batch_lines.delete().where(among, batch_lines.c.key.in_(ordered[start : start + CHUNK]))
            )

    def drop_answered(self, name: str, bought_by: str | None) -> bool:
        """Drop the lines whose questions have a judgment. Returns whether no line is left."""
        own = batch_lines.c.batch == name
        judged = sa.exists().where(judgments.c.key == batch_lines.c.key)
        self._database.execute(
            batch_lines.delete().where(own, judged.where(judgments.c.bought_by == bought_by) if bought_by else judged)
        )
        return not self._database.fetch(sa.select(sa.exists().where(own)))[0][0]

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
