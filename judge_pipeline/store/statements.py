"""Statements that SQLite and Postgres share, written to take few round trips."""

from collections.abc import Collection, Iterable, Mapping, Sequence
from importlib import import_module
from itertools import chain, islice
from typing import Any

import sqlalchemy as sa

from judge_pipeline.errors import RunDeleted
from judge_pipeline.store import schema
from judge_pipeline.store.bundling import later
from judge_pipeline.store.tables import runs

MOST_PARAMETERS = 32_000


def lock(connection: sa.Connection) -> None:
    """Keep out other transactions that take the lock, until this one ends. On SQLite, each write does so."""
    if connection.dialect.name == "postgresql":
        # A session's lock or setting would leak to other clients of a pooler. The timeout frees a lost machine's.
        timeout = "SET LOCAL idle_in_transaction_session_timeout = '10s'"
        later(connection, f"{timeout}; SELECT pg_advisory_xact_lock({schema.LOCK + 1})")


def require_run(connection: sa.Connection, run_id: str) -> None:
    """For tables without a foreign key. The run cannot be deleted until this transaction ends."""
    query = sa.select(runs.c.id).where(runs.c.id == run_id)
    if not connection.scalar(query.with_for_update(read=True, key_share=True)):
        raise RunDeleted


def insert_many(
    connection: sa.Connection,
    table: sa.TableClause,
    names: Sequence[str],
    rows: Iterable[Sequence[Any]],
    conflict: str = "",
) -> None:
    """Many rows a statement, in SQL that both databases share.

    `executemany` would take a round trip a row on Postgres. On SQLite it gives up the interpreter lock for each row,
    and then waits milliseconds to get it back from the thread that is judging.
    """
    target, marks = _spelled(connection, table, len(names))
    columns = ",".join(f'"{name}"' for name in names)
    remaining = iter(rows)
    while chunk := list(islice(remaining, MOST_PARAMETERS // len(names))):
        statement = f"INSERT INTO {target} ({columns}) VALUES {','.join([marks] * len(chunk))} {conflict}"
        later(connection, statement, tuple(chain.from_iterable(chunk)))


def upsert(connection: sa.Connection, table: sa.Table, values: Mapping[str, Any], changing: Iterable[str]) -> sa.Insert:
    """The statement that adds a row, or changes some columns of the row that has its key."""
    insert = import_module(f"sqlalchemy.dialects.{connection.dialect.name}").insert(table).values(values)
    changes = {name: insert.excluded[name] for name in changing}
    statement: sa.Insert = insert.on_conflict_do_update(index_elements=table.primary_key, set_=changes)
    return statement


def or_replace(key: str, names: Sequence[str]) -> str:
    """The `conflict` clause that overwrites these columns of the row with the same key."""
    return f"ON CONFLICT ({key}) DO UPDATE SET " + ", ".join(f'"{name}" = excluded."{name}"' for name in names)


def select_among(connection: sa.Connection, table: sa.Table, name: str, values: Collection[Any]) -> Sequence[Any]:
    """The rows that have one of these values in a column. SQLAlchemy would take longer to bind them than to ask."""
    target, marks = _spelled(connection, table, len(values))
    statement = f'SELECT {", ".join(table.c.keys())} FROM {target} WHERE "{name}" IN {marks}'
    return connection.exec_driver_sql(statement, tuple(values)).all() if values else []


def _spelled(connection: sa.Connection, table: sa.TableClause, count: int) -> tuple[str, str]:
    """The table's name, and a bracketed list of so many parameters, as this driver wants them."""
    if connection.dialect.name == "postgresql":
        return f"{schema.SCHEMA}.{table.name}", f"({','.join(['%s'] * count)})"
    return table.name, f"({','.join('?' * count)})"
