"""A connection to SQLite or Postgres that waits out an outage. All work given to it must be safe to repeat."""

import sqlite3
import time
from collections.abc import Callable, Iterable, Sequence
from itertools import chain, islice
from pathlib import Path
from typing import Any, TypeVar

import sqlalchemy as sa

from judge_pipeline.environment import environment
from judge_pipeline.errors import RunStopped, UserError
from judge_pipeline.store import schema
from judge_pipeline.store.address import describe

T = TypeVar("T")
MOST_PARAMETERS = 32_000
SQLITE_SETUP = "PRAGMA journal_mode=WAL; PRAGMA synchronous=NORMAL; PRAGMA foreign_keys=ON; PRAGMA cache_size=-65536"


class Database:
    def __init__(self, url: sa.URL) -> None:
        self.label = describe(url)
        self.temporary = url.drivername == "sqlite" and not url.database
        self.away = False
        """True while an outage is being waited out."""
        self._password = url.password
        self._patience = environment().db_patience
        self._reached = False
        self._sqlite = url.drivername == "sqlite"
        self._engine = self._sqlite_engine(url) if self._sqlite else self._postgres_engine(url)
        self._single = self._engine if self._sqlite else self._engine.execution_options(isolation_level="AUTOCOMMIT")
        if self.read(schema.stored_version) != schema.VERSION:
            self.write(schema.migrate)
        self._reached = True

    def read(self, work: Callable[[sa.Connection], T]) -> T:
        """Outside any transaction, which saves two round trips."""

        def attempt() -> T:
            with self._single.connect() as connection:
                return work(connection)

        return self._persist(attempt)

    def write(self, work: Callable[[sa.Connection], T]) -> T:
        def attempt() -> T:
            with self._engine.begin() as connection:
                if self._sqlite:
                    connection.exec_driver_sql("BEGIN IMMEDIATE")  # a read cannot wait its turn to become a write
                return work(connection)

        return self._persist(attempt)

    def fetch(self, query: sa.Executable) -> Sequence[Any]:
        return self.read(lambda connection: connection.execute(query).all())

    def execute(self, statement: sa.Executable) -> None:
        self.write(lambda connection: connection.execute(statement).close())

    def close(self) -> None:
        self._engine.dispose()

    def _persist(self, attempt: Callable[[], T]) -> T:
        deadline, pause = time.monotonic() + self._patience, 0.05
        while True:
            try:
                result = attempt()
            except sa.exc.DBAPIError as error:
                reason = str(error.orig).strip().partition("\n")[0]
                reason = reason.replace(self._password, "***") if self._password else reason
                lost = error.connection_invalidated or isinstance(
                    error, sa.exc.OperationalError | sa.exc.InterfaceError
                )
                passing = "locked" in reason if self._sqlite else lost and self._reached
            else:
                self.away = False
                return result
            if not passing or time.monotonic() > deadline:
                message = f"Cannot use the database at {self.label}: {reason}."
                if self._reached:
                    raise RunStopped(f"{message} Try again once it is back.")
                raise UserError(f"{message} Check JUDGE_DB_PATH.")
            self.away = True
            time.sleep(pause)
            pause = min(2 * pause, 1)

    def _sqlite_engine(self, url: sa.URL) -> sa.Engine:
        try:
            Path(url.database or "").parent.mkdir(parents=True, exist_ok=True)
        except OSError as error:
            raise UserError(f"Cannot create {self.label}: {error.strerror}. Check JUDGE_DB_PATH.") from None

        def connect() -> sqlite3.Connection:
            # Without a name, SQLite keeps a private file that vanishes with the process, even a killed one.
            connection = sqlite3.connect(url.database or "", timeout=5, isolation_level=None, check_same_thread=False)
            connection.executescript(SQLITE_SETUP)
            return connection

        return sa.create_engine(
            "sqlite://", creator=connect, poolclass=sa.QueuePool, pool_size=1, max_overflow=0, pool_timeout=3600
        )

    def _postgres_engine(self, url: sa.URL) -> sa.Engine:
        options = {"schema_translate_map": {None: schema.SCHEMA}}
        return sa.create_engine(url, execution_options=options, hide_parameters=True, use_native_hstore=False)


def insert_many(
    connection: sa.Connection, table: sa.Table, names: Sequence[str], rows: Iterable[Sequence[Any]], conflict: str = ""
) -> None:
    """Many rows a statement, in SQL that both databases share.

    `executemany` would take a round trip a row on Postgres. On SQLite it gives up the interpreter lock for each row,
    and then waits milliseconds to get it back from the thread that is judging.
    """
    postgres = connection.dialect.name == "postgresql"
    target = f"{schema.SCHEMA}.{table.name}" if postgres else table.name
    marks = f"({','.join(['%s' if postgres else '?'] * len(names))})"
    columns = ",".join(f'"{name}"' for name in names)
    remaining = iter(rows)
    while chunk := list(islice(remaining, MOST_PARAMETERS // len(names))):
        statement = f"INSERT INTO {target} ({columns}) VALUES {','.join([marks] * len(chunk))} {conflict}"
        connection.exec_driver_sql(statement, tuple(chain.from_iterable(chunk)))
