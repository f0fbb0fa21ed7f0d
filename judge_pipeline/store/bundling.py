"""Saving round trips to Postgres: in a transaction, a statement whose result nobody reads travels with the next one."""

from typing import Any

import sqlalchemy as sa

MOST_HELD = 2_000_000
"""Bytes of statements."""


def allow(engine: sa.Engine) -> None:
    """psycopg2 writes the parameters into a statement itself, so it can send several statements as one."""
    sa.event.listen(engine, "do_execute", _send_or_hold)


def begin(connection: sa.Connection, statement: str) -> None:
    """What is held belongs to this `Connection`, and goes with it if the transaction fails."""
    later(connection.execution_options(held=bytearray()), statement)


def later(connection: sa.Connection, statement: sa.Executable | str, parameters: tuple[Any, ...] = ()) -> None:
    """Execute a statement no later than the transaction's next, which raises its error if it has one."""
    if isinstance(statement, str):
        connection.exec_driver_sql(statement, parameters, execution_options={"later": True})
    else:
        connection.execute(statement, execution_options={"later": True})


def _send_or_hold(cursor: Any, statement: str, parameters: Any, context: Any) -> bool:
    """Returns False to leave the statement to SQLAlchemy."""
    held = context.execution_options.get("held")
    if held is None:
        return False
    held += cursor.mogrify(statement, parameters) + b";"
    if len(held) > MOST_HELD or not context.execution_options.get("later"):
        cursor.execute(bytes(held))
        held.clear()
    return True
