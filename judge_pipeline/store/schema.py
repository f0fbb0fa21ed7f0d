"""Creating the tables on first use, and bringing older ones up to date."""

from pathlib import Path

import sqlalchemy as sa

from judge_pipeline.errors import UserError
from judge_pipeline.store.tables import metadata

VERSION = "0001"
"""The newest migration. Knowing it here spares every command the import of Alembic."""
SCHEMA = "llm_judge"
"""On Postgres: apart from Dagster's tables, and from the schemas that Supabase's REST API serves."""
MIGRATION_LOCK = 0x6A75646765
API_ROLES = "SELECT rolname FROM pg_roles WHERE rolname IN ('anon', 'authenticated')"


def stored_version(connection: sa.Connection) -> str | None:
    schema = SCHEMA if connection.dialect.name == "postgresql" else None
    if not sa.inspect(connection).has_table("alembic_version", schema):
        return None
    version: str | None = connection.scalar(
        sa.table("alembic_version", sa.column("version_num"), schema=schema).select()
    )
    return version


def migrate(connection: sa.Connection) -> None:
    """In one transaction and under a lock, so that any number of processes may start at once."""
    from alembic import command
    from alembic.config import Config
    from alembic.util import CommandError

    postgres = connection.dialect.name == "postgresql"
    if postgres:
        # Transaction-scoped on purpose: a session's lock or setting would leak to other clients of a pooler.
        connection.exec_driver_sql(f"SELECT pg_advisory_xact_lock({MIGRATION_LOCK})")
        if not sa.inspect(connection).has_schema(SCHEMA):
            connection.exec_driver_sql(f"CREATE SCHEMA {SCHEMA}")
        connection.exec_driver_sql(f"SET LOCAL search_path TO {SCHEMA}")
    config = Config(attributes={"connection": connection})
    config.set_main_option("script_location", str(Path(__file__).with_name("migrations")).replace("%", "%%"))
    try:
        command.upgrade(config, "head")
    except CommandError:
        raise UserError(
            "The database was written by a newer judge-pipeline, or by another program. "
            "Upgrade judge-pipeline, or point JUDGE_DB_PATH elsewhere."
        ) from None
    if postgres:
        _keep_private(connection)


def _keep_private(connection: sa.Connection) -> None:
    roles = ", ".join(["PUBLIC", *connection.exec_driver_sql(API_ROLES).scalars()])
    statements = [
        f"REVOKE ALL ON SCHEMA {SCHEMA} FROM {roles}",
        f"REVOKE ALL ON ALL TABLES IN SCHEMA {SCHEMA} FROM {roles}",
        *(f"ALTER TABLE {name} ENABLE ROW LEVEL SECURITY" for name in [*metadata.tables, "alembic_version"]),
    ]
    connection.exec_driver_sql("; ".join(statements))
