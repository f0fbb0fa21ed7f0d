"""Creating the tables on first use, and bringing older ones up to date."""

from pathlib import Path

import sqlalchemy as sa

from judge_pipeline.errors import UserError
from judge_pipeline.store.bundling import later
from judge_pipeline.store.tables import metadata

VERSION = "0002"
"""The newest migration. Knowing it here spares every command the import of Alembic."""
SCHEMA = "llm_judge"
"""On Postgres: apart from Dagster's tables, and from the schemas that Supabase's REST API serves."""
LOCK = 0x6A75646765
VERSIONS = sa.Table("alembic_version", sa.MetaData(), sa.Column("version_num", sa.String(32), primary_key=True))
API_ROLES = "SELECT rolname FROM pg_roles WHERE rolname IN ('anon', 'authenticated')"


def stored_version(connection: sa.Connection) -> str | None:
    schema = SCHEMA if connection.dialect.name == "postgresql" else None
    if not sa.inspect(connection).has_table(VERSIONS.name, schema):
        return None
    version: str | None = connection.scalar(VERSIONS.select())
    return version


def migrate(connection: sa.Connection) -> None:
    """In one transaction and under a lock, so that any number of processes may start at once."""
    postgres = connection.dialect.name == "postgresql"
    if postgres:
        # Transaction-scoped on purpose: a session's lock or setting would leak to other clients of a pooler.
        later(connection, f"SELECT pg_advisory_xact_lock({LOCK})")
        if not sa.inspect(connection).has_schema(SCHEMA):
            later(connection, f"CREATE SCHEMA {SCHEMA}")
        later(connection, f"SET LOCAL search_path TO {SCHEMA}")
    version = stored_version(connection)
    if version == VERSION:  # another process came first, and may be at work in the tables by now
        return
    if version:
        _upgrade(connection)
    else:
        for table in (*metadata.sorted_tables, VERSIONS):
            later(connection, sa.schema.CreateTable(table))
        later(connection, VERSIONS.insert().values(version_num=VERSION))
    if postgres:
        _keep_private(connection)


def _upgrade(connection: sa.Connection) -> None:
    from alembic import command
    from alembic.config import Config
    from alembic.util import CommandError

    config = Config(attributes={"connection": connection})
    config.set_main_option("script_location", str(Path(__file__).with_name("migrations")).replace("%", "%%"))
    try:
        command.upgrade(config, "head")
    except CommandError:
        raise UserError(
            "The database was written by a newer judge-pipeline, or by another program. "
            "Upgrade judge-pipeline, or point JUDGE_DB_PATH elsewhere."
        ) from None


def _keep_private(connection: sa.Connection) -> None:
    roles = ", ".join(["PUBLIC", *connection.exec_driver_sql(API_ROLES).scalars()])
    later(connection, f"REVOKE ALL ON SCHEMA {SCHEMA} FROM {roles}")
    later(connection, f"REVOKE ALL ON ALL TABLES IN SCHEMA {SCHEMA} FROM {roles}")
    for name in (*metadata.tables, VERSIONS.name):
        later(connection, f"ALTER TABLE {name} ENABLE ROW LEVEL SECURITY")
