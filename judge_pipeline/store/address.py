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
    if re.search(r"://|^\w{2,}:|..:.*@|password\s*=", path, re.IGNORECASE):
        raise UserError(MALFORMED)
    return sa.URL.create("sqlite", database=str(Path(path).expanduser().absolute()))


def describe(url: sa.URL) -> str:
    if url.drivername == "sqlite":
        return url.database or "a temporary store"
    return f"postgresql://{url.host or ''}:{url.port or 5432}/{url.database or ''}"


def split_credentials(rest: str, malformed: str) -> tuple[str, str, str]:
    """The user, the password and the location in what follows `://`.

    People paste passwords with @, / and % unencoded, so the location starts after the last @.
    """
    credentials, _, location = rest.rpartition("@")
    user, _, password = credentials.partition(":")
    # Otherwise part of a misplaced password could pass for a name, which messages show.
    if (
        re.search(r"[/?=\s]", user)
        or re.search(r"[?&]password=", password)
        or re.search(r"\s", location)
        or "%00" in rest
    ):
        raise UserError(malformed)
    return unquote(user), unquote(password), location


def _postgres(rest: str) -> sa.URL:
    user, password, location = split_credentials(rest, MALFORMED)
    if password == "[YOUR-PASSWORD]":
        raise UserError("JUDGE_DB_PATH still holds [YOUR-PASSWORD]. Put the database's password in its place.")
    try:
        url = sa.make_url(f"postgresql+psycopg2://{location}")
    except (ValueError, sa.exc.ArgumentError):
        raise UserError(MALFORMED) from None
    if re.search(r"[=:]", url.database or "") or re.search(r"[=&;]", url.host or ""):
        raise UserError(MALFORMED)
    host = url.host or url.normalized_query.get("host", [""])[0]
    tls = {"sslmode": "require"} if host.lower().rstrip(".").endswith(SUPABASE_HOSTS) else {}
    query = CONNECTION_DEFAULTS | tls | dict(url.difference_update_query(POOLER_HINTS).query)
    in_query = str(query.pop("password", ""))
    return url.set(username=user or None, password=password or in_query or None, query=query)
