import traceback
from pathlib import Path
from urllib.parse import quote

import pytest
from hypothesis import given
from hypothesis import strategies as st

from judge_pipeline.errors import UserError
from judge_pipeline.store.address import describe, parse_address
from judge_pipeline_tests.support.services import SECRET

POOLER = "aws-0-eu-west-1.pooler.supabase.com"


def test_the_url_of_supabases_dialog_is_taken_as_it_is():
    url = parse_address(f"postgres://postgres.ref:{SECRET}@{POOLER}:6543/postgres?pgbouncer=true")
    assert (url.drivername, url.username, url.password) == ("postgresql+psycopg2", "postgres.ref", SECRET)
    assert "pgbouncer" not in url.query
    assert describe(url) == f"postgresql://{POOLER}:6543/postgres"
    with pytest.raises(UserError, match="in its place"):
        parse_address(f"postgresql://postgres.ref:[YOUR-PASSWORD]@{POOLER}:6543/postgres")


@pytest.mark.parametrize(
    ("location", "mode"),
    [
        (f"{POOLER}:6543/postgres", "require"),
        ("DB.REF.SUPABASE.CO./postgres", "require"),
        ("/postgres?host=db.ref.supabase.co", "require"),
        (f"{POOLER}/postgres?sslmode=verify-full", "verify-full"),
        (f"{POOLER}/postgres?sslmode=disable", "disable"),
        ("localhost/postgres", None),
    ],
)
def test_supabase_needs_tls_unless_the_url_says_otherwise(location, mode):
    assert parse_address(f"postgresql://user:password@{location}").query.get("sslmode") == mode


@given(st.text(st.characters(min_codepoint=32, max_codepoint=0x2FF, exclude_characters="%"), min_size=1))
def test_a_password_may_be_encoded_or_not(password):
    for written in (password, quote(password, safe="")):
        url = parse_address(f"postgresql://user:{written}@host:6543/db")
        assert (url.password, describe(url)) == (password, "postgresql://host:6543/db")


@pytest.mark.parametrize(
    "template",
    [
        "postgresql://user:{}",
        "postgresql://user:{}/db",
        "postgresql://user:{}:host:5432/db",
        "postgresql://user:{}@host:port/db",
        "postgresql://user:{}%00@host/db",
        "postgresql:///user:{}@host/db",
        "postgresql://user@host/db?password=a@{}",
        "postgresql://user@host:5432/db?password=a@{}",
        "postgresql://host/db&password={}",
        "postgresql://host/db password={}",
        "postgresql://host;password={}",
        "postgresql:/user:{}@host/db",
        '"postgresql://user:{}@host/db"',
        "jdbc:postgresql://host/db?password={}",
        "mysql://user:{}@host/db",
        "postgres.ref:a/{}@host:6543/db",
        "host=localhost Password={}",
    ],
)
def test_a_malformed_url_is_refused_and_never_quoted(template):
    with pytest.raises(UserError, match="must be a file path, or a URL") as raised:
        parse_address(template.format(SECRET))
    assert SECRET not in "".join(traceback.format_exception(raised.value))


@pytest.mark.parametrize("address", ["me@work/runs.db", "sqlite:///me@work/runs.db"])
def test_anything_else_is_a_file(address):
    assert parse_address(address).database == str(Path.cwd() / "me@work/runs.db")
