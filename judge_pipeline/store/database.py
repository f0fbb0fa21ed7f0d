"""A connection to SQLite or Postgres that waits out an outage. All work given to it must be safe to repeat."""

import re
import sqlite3
import time
from collections.abc import Callable, Sequence
from pathlib import Path
from typing import Any, TypeVar

import sqlalchemy as sa

from judge_pipeline.environment import environment
from judge_pipeline.errors import RunDeleted, RunStopped, UserError
from judge_pipeline.store import bundling, schema
from judge_pipeline.store.address import describe

T = TypeVar("T")
BUSY = re.compile(
    r"the database system is|too many clients|max.client.conn|connection slots|emaxconn|max clients reached",
    re.IGNORECASE,
)
DEADLOCK = "40P01"
FOREIGN_KEY = ("23503", "SQLITE_CONSTRAINT_FOREIGNKEY")
SQLITE_SETUP = "PRAGMA journal_mode=WAL; PRAGMA synchronous=NORMAL; PRAGMA foreign_keys=ON; PRAGMA cache_size=-65536"


class Database:
    def __init__(self, url: sa.URL, create: bool, variable: str) -> None:
        """Older tables are brought up to date. Missing ones are made only if `create`.

        `variable` is where the address came from, for messages.
        """
        self._fix = f"Check {variable}."
        self.label = describe(url)
        self.temporary = url.drivername == "sqlite" and not url.database
        self._password = url.password
        self._patience = environment().db_patience
        self._reached = False
        self._away_since: float | None = None
        self._sqlite = url.drivername == "sqlite"
        self._engine = self._sqlite_engine(url) if self._sqlite else self._postgres_engine(url)
        try:
            version = self.read(schema.stored_version)
            self.has_tables = create or version is not None
            if self.has_tables and version != schema.VERSION:
                self.write(schema.migrate)
        except UserError:
            self.close()
            raise
        self._reached = True

    @property
    def on_a_server(self) -> bool:
        return not self._sqlite

    @property
    def away(self) -> bool:
        """True while an outage is being waited out."""
        return self._away_since is not None

    def read(self, work: Callable[[sa.Connection], T]) -> T:
        """Outside any transaction, which saves two round trips."""
        pause = 0.05
        while True:
            try:
                with self._engine.connect() as connection:
                    result = work(connection)
            except sa.exc.DBAPIError as error:
                if _code(error) in FOREIGN_KEY:  # each of which leads to a run
                    raise RunDeleted from None
                reason, passing = self._diagnose(error)
            else:
                self._away_since = None
                return result
            if passing:
                # One wait for the whole outage, however many calls meet it.
                self._away_since = self._away_since or time.monotonic()
                passing = time.monotonic() - self._away_since < self._patience
            if not passing:
                message = f"Cannot use the database at {self.label}: {reason}."
                if self._reached:
                    raise RunStopped(f"{message} Try again once that is mended.")
                raise UserError(f"{message} {self._fix}")
            time.sleep(pause)
            pause = min(2 * pause, 1)

    def write(self, work: Callable[[sa.Connection], T]) -> T:
        """The transaction is spelled out: to leave autocommit, psycopg2 sends a SET that would outlive it."""

        def transaction(connection: sa.Connection) -> T:
            # On SQLite, a read cannot wait its turn to become a write.
            bundling.begin(connection, "BEGIN IMMEDIATE" if self._sqlite else "BEGIN")
            try:
                result = work(connection)
                connection.exec_driver_sql("COMMIT")
            except BaseException:
                connection.rollback() if self._sqlite else connection.invalidate()
                raise
            return result

        return self.read(transaction)

    def fetch(self, query: sa.Executable) -> Sequence[Any]:
        return self.read(lambda connection: connection.execute(query).all())

    def execute(self, statement: sa.Executable) -> None:
        """One statement is a transaction by itself."""
        self.read(lambda connection: connection.execute(statement).close())

    def close(self) -> None:
        self._engine.dispose()

    def _diagnose(self, error: sa.exc.DBAPIError) -> tuple[str, bool]:
        """What went wrong, and whether waiting may mend it. A server never yet reached is more likely a typo."""
        reason = str(error.orig).strip().partition("\n")[0].rstrip(".")
        if self._sqlite:
            return reason, "locked" in reason
        lost = isinstance(error, sa.exc.OperationalError | sa.exc.InterfaceError)
        contended = _code(error) == DEADLOCK or bool(BUSY.search(reason))
        passing = error.connection_invalidated or (lost and (self._reached or contended))
        return reason.replace(self._password, "***") if self._password else reason, passing

    def _sqlite_engine(self, url: sa.URL) -> sa.Engine:
        try:
            Path(url.database or "").parent.mkdir(parents=True, exist_ok=True)
        except OSError as error:
            raise UserError(f"Cannot create {self.label}: {error.strerror}. {self._fix}") from None

        def connect() -> sqlite3.Connection:
            # Without a name, SQLite keeps a private file that vanishes with the process, even a killed one.
            connection = sqlite3.connect(url.database or "", timeout=5, isolation_level=None, check_same_thread=False)
            connection.executescript(SQLITE_SETUP)
            return connection

        return sa.create_engine(
            "sqlite://", creator=connect, poolclass=sa.QueuePool, pool_size=1, max_overflow=0, pool_timeout=3600
        )

    def _postgres_engine(self, url: sa.URL) -> sa.Engine:
        engine = sa.create_engine(
            url,
            isolation_level="AUTOCOMMIT",
            execution_options={"schema_translate_map": {None: schema.SCHEMA}},
            hide_parameters=True,
            use_native_hstore=False,
        )
        bundling.allow(engine)
        return engine


def _code(error: sa.exc.DBAPIError) -> str | None:
    return getattr(error.orig, "pgcode", None) or getattr(error.orig, "sqlite_errorname", None)
