"""The ledger, through which processes that judge at the same time share the questions and the money.

Each has one line: the questions that it has claimed, what it has spent, and what it may still spend. It renews the line
every second or so. When a line runs out, its claims pass to whoever wants them, and its reserve stays counted.
"""

import math
import secrets
from collections.abc import Callable, Collection, Sequence
from functools import reduce
from typing import Any, NamedTuple

import sqlalchemy as sa

from judge_pipeline.judges.providers.prices import Price
from judge_pipeline.judges.questions import Judgment, Usage
from judge_pipeline.store.bundling import later
from judge_pipeline.store.database import Database
from judge_pipeline.store.judgments import find_judgments, save_judgments
from judge_pipeline.store.outcomes import save_outcomes
from judge_pipeline.store.records import Outcome, Spending
from judge_pipeline.store.statements import lock, upsert
from judge_pipeline.store.tables import ledger

LEASE = 10
"""Seconds of silence after which a process counts as dead."""
CLOCKS = {"sqlite": "(julianday('now') - 2440587.5) * 86400", "postgresql": "date_part('epoch', clock_timestamp())"}
"""The database's own time, so that machines' clocks need not agree."""
SPENT = [column for column in ledger.c if column.name != "claims"]

Gone = Callable[[str], bool]
"""Tells from a line's id that its process is surely dead, before the lease runs out."""


class Line(NamedTuple):
    id: str
    run_id: str
    claims: frozenset[str] = frozenset()
    spent: Spending = Spending()
    reserved: float = 0
    alive: bool = True


class Ledger:
    def __init__(self, database: Database) -> None:
        self._database = database

    def save(self, line: Line, bought: Sequence[Judgment] = (), finished: Sequence[Outcome] = ()) -> None:
        """In one transaction, so that whoever sees a claim go finds its judgment."""

        def save(connection: sa.Connection) -> None:
            save_judgments(connection, line.run_id, bought)
            save_outcomes(connection, line.run_id, finished)
            write_line(connection, line)

        self._database.write(save)

    def claim(
        self, line: Line, wanted: Sequence[Collection[str]], bought_by: str | None, gone: Gone
    ) -> tuple[dict[str, Judgment], set[str]]:
        """Look up the keys of some cases, and claim those that have no judgment. Returns the found and the claimed.

        A case's keys are claimed all together or not at all, so that no two processes wait for each other.
        """

        def claim(connection: sa.Connection) -> tuple[dict[str, Judgment], set[str]]:
            lock(connection)
            others = sa.select(ledger.c.id, ledger.c.claims).where(ledger.c.id != line.id, _alive(connection))
            taken, claimed = set(line.claims), set[str]()
            for other in connection.execute(others.where(ledger.c.run_id == bought_by) if bought_by else others):
                taken.update(() if gone(other.id) else other.claims.split())
            found = find_judgments(connection, {key for keys in wanted for key in keys}, bought_by)
            for keys in wanted:
                missing = [key for key in keys if key not in found]
                if taken.isdisjoint(missing):
                    taken.update(missing)
                    claimed.update(missing)
            write_line(connection, line._replace(claims=line.claims | claimed))
            return found, claimed

        return self._database.write(claim)

    def reserve(self, line: Line, cap: float, price: Price, least: float, gone: Gone) -> tuple[float, bool]:
        """Reserve from `least` to twice that, if the run's cap allows, in place of what the line had reserved.

        Returns what it has reserved now, and whether another process holds money that it may yet give back.
        """

        def reserve(connection: sa.Connection) -> tuple[float, bool]:
            lock(connection)
            query = sa.select(*SPENT, _alive(connection).label("alive"))
            others = connection.execute(query.where(ledger.c.run_id == line.run_id, ledger.c.id != line.id)).all()
            free = cap - line.spent.at_most - sum(_at_most(other, price) for other in others)
            reserved = min(free, 2 * least) if free >= least else line.reserved
            write_line(connection, line._replace(reserved=reserved))
            return reserved, any(other.reserved and other.alive and not gone(other.id) for other in others)

        return self._database.write(reserve)

    def show_life(self, run_id: str) -> None:
        """Note that a run is under way, at a stage when it has no line that is being renewed."""
        self.save(Line(secrets.token_hex(16), run_id, alive=False))

    def silence(self, run_id: str) -> float:
        """Seconds since the run last showed life."""

        def ask(connection: sa.Connection) -> float | None:
            query = sa.select(now(connection) - sa.func.max(ledger.c.alive_until))
            return connection.scalar(query.where(ledger.c.run_id == run_id))

        seconds = self._database.read(ask)
        return math.inf if seconds is None else seconds

    def is_being_judged(self, run_id: str, gone: Gone) -> bool:
        def ask(connection: sa.Connection) -> Sequence[str]:
            return connection.scalars(sa.select(ledger.c.id).where(ledger.c.run_id == run_id, _alive(connection))).all()

        return not all(map(gone, self._database.read(ask)))

    def spending(self, run_id: str) -> Spending:
        lines = self._database.fetch(sa.select(*SPENT).where(ledger.c.run_id == run_id))
        usages = (Usage(each.calls, each.input_tokens, each.output_tokens, each.cost) for each in lines)
        longest = max((each.longest_reply for each in lines), default=0)
        return Spending(reduce(Usage.plus, usages, Usage()), sum(map(_at_most, lines)), longest)


def _at_most(line: Any, price: Price | None = None) -> float:
    """The most that a line may have cost. Calls made before any price was known count at today's."""
    priced = price.of(line.input_tokens, line.output_tokens) if price and line.cost is None else 0
    return float(max(line.charged, priced) + line.reserved)


def now(connection: sa.Connection) -> sa.ColumnElement[float]:
    return sa.literal_column(f"({CLOCKS[connection.dialect.name]})", sa.Double())


def _alive(connection: sa.Connection) -> sa.ColumnElement[bool]:
    return ledger.c.alive_until > now(connection)


def write_line(connection: sa.Connection, line: Line) -> None:
    values = line.spent.usage._asdict() | {
        "claims": " ".join(line.claims),
        "charged": line.spent.at_most,
        "reserved": line.reserved,
        "longest_reply": line.spent.longest_reply,
        "alive_until": now(connection) + (LEASE if line.alive else 0),
    }
    later(connection, upsert(connection, ledger, values | {"id": line.id, "run_id": line.run_id}, changing=values))
