"""From `JUDGE_DB_PATH` to an engine's URL. No error here quotes the value, which may hold a password."""

import re
from pathlib import Path
from urllib.parse import unquote

import sqlalchemy as sa

from judge_pipeline.errors import UserError

MALFORMED = "JUDGE_DB_PATH must be a file path, or a URL such as postgresql://user:password@host:6543/postgres."
SUPABASE_HOSTS = (".supabase.co", ".supabase.com")
POOLER_HINTS = ("pgbouncer", "supa", "connection_limit", "pool_timeout")
"""Meant for other clients: libpq rejects them."""
CONNECTION_DEFAULTS = {"connect_timeout": "10", "keepalives_idle": "15", "tcp_user_timeout": "30000"}


def parse_address(address: str) -> sa.URL:
    if postgres := re.fullmatch(r"postgres(?:ql)?(?:\+\w+)?://(.*)", address, re.IGNORECASE):
        return _postgres(postgres[1])
    path = address.removeprefix("sqlite:///")
    if re.search(r"://|^\w{2,}:|:[^/\\]*@|password=", path):
        raise UserError(MALFORMED)
    return sa.URL.create("sqlite", database=str(Path(path).expanduser().absolute()))


def describe(url: sa.URL) -> str:
    if url.drivername == "sqlite":
        return url.database or "a temporary store"
    return f"postgresql://{url.host or ''}:{url.port or 5432}/{url.database or ''}"


def _postgres(rest: str) -> sa.URL:
    # People paste passwords with @, / and % unencoded, so the host starts after the last @.
    credentials, _, location = rest.rpartition("@")
    user, _, password = credentials.partition(":")
    if password == "[YOUR-PASSWORD]":
        raise UserError("JUDGE_DB_PATH still holds [YOUR-PASSWORD]. Put the database's password in its place.")
    try:
        url = sa.make_url(f"postgresql+psycopg2://{location}")
    except (ValueError, sa.exc.ArgumentError):
        raise UserError(MALFORMED) from None
    tls = {"sslmode": "require"} if (url.host or "").lower().endswith(SUPABASE_HOSTS) else {}
    query = CONNECTION_DEFAULTS | tls | dict(url.difference_update_query(POOLER_HINTS).query)
    password = unquote(password) or str(query.pop("password", ""))
    return url.set(username=unquote(user) or None, password=password or None, query=query)
