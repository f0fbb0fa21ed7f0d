import re
from pathlib import Path

import psycopg2
import pytest

from judge_pipeline.store import tables
from judge_pipeline.store.store import Store
from judge_pipeline_tests.support import services
from judge_pipeline_tests.support.commands import llm_judge, write_rows
from judge_pipeline_tests.support.factories import make_judged
from judge_pipeline_tests.support.services import ENCODED, PASSWORD, SECRET, dump, sql
from judge_pipeline_tests.support.stored import configured_store, save_judged

SUPABASE_GRANTS = """
CREATE ROLE anon; CREATE ROLE authenticated;
GRANT USAGE ON SCHEMA public TO anon, authenticated;
ALTER DEFAULT PRIVILEGES IN SCHEMA public GRANT ALL ON TABLES TO anon, authenticated;
"""
WIDER_GRANTS = """
ALTER DEFAULT PRIVILEGES GRANT ALL ON SCHEMAS TO anon, authenticated;
ALTER DEFAULT PRIVILEGES GRANT ALL ON TABLES TO anon, authenticated;
"""


def two_versions():
    """All that a user sees of judging two versions and comparing them."""
    for name, worths in (("v1", [9, 8, 7] * 10), ("v2", [9, 3, 2] * 10)):
        llm_judge("batch", "--input", write_rows(f"{name}.jsonl", worths), "--experiment", "qa", "--workers", "4")
    llm_judge("experiments", "pin", "qa/v1")
    llm_judge("experiments", "export", "qa/v2", "--output", "v2.csv")
    gated = llm_judge("experiments", "compare", "pinned", "qa/v2", "--fail-on-regression", "--json", code=1)
    assert SECRET not in llm_judge("experiments", "report", "qa/v2", "--baseline", "pinned").text
    with configured_store() as store:
        run = store.runs.find("qa/v2")
        frames = [store.frames.load(table, run.id).to_csv() for table in (tables.cases, tables.summaries)]
    return (
        gated.json,
        llm_judge("experiments", "show", "qa/v2", "--json").json["reused"],
        Path("v2.csv").read_text(),
        frames,
    )


def test_through_a_pooler_all_is_as_on_sqlite_and_nothing_outlives_a_transaction(
    server, postgres, bouncer, monkeypatch
):
    on_sqlite = two_versions()
    assert (on_sqlite[0]["verdict"], on_sqlite[1]) == ("regression", 10)
    url = postgres.new_database()
    sql(url, f"ALTER DATABASE {url.rpartition('/')[2]} SET log_statement = 'all'")
    monkeypatch.setenv("JUDGE_DB_PATH", bouncer.pooled(url).replace(ENCODED, PASSWORD))
    before = len(postgres.log)
    assert two_versions() == on_sqlite
    statements = postgres.log[before:]
    assert "INSERT INTO llm_judge.outcomes" in statements
    assert not re.findall(r"(?:statement: |;\s*)(?:SET (?!LOCAL)|PREPARE|LISTEN).*|pg_advisory_lock", statements)
    assert "(worth" not in dump(url)


@pytest.mark.parametrize("grants", [SUPABASE_GRANTS, SUPABASE_GRANTS + WIDER_GRANTS], ids=["supabase", "wider"])
def test_the_rest_apis_roles_see_nothing(grants):
    with services.postgres() as own:
        # As on Supabase, the tables' owner is no superuser.
        sql(
            own.url, f"CREATE ROLE owner LOGIN CREATEROLE PASSWORD '{PASSWORD}'; ALTER DATABASE postgres OWNER TO owner"
        )
        url = own.url.replace("//postgres:", "//owner:")
        sql(url, f"{grants} CREATE TABLE public.control AS SELECT 1")
        with Store(url) as store:
            store.runs.pin(save_judged(store, make_judged([0.5])))
            assert len(store.runs.all()) == 1
        names = [*tables.metadata.tables, "alembic_version"]
        visible = "SELECT table_name FROM information_schema.tables WHERE table_schema IN ('public', 'llm_judge')"
        for role in ("anon", "authenticated"):
            assert sql(own.url, f"SET ROLE {role}; SELECT * FROM public.control") == [(1,)]
            assert sql(own.url, f"SET ROLE {role}; {visible}") == [("control",)]
            with pytest.raises(psycopg2.errors.InsufficientPrivilege):
                sql(own.url, f"SET ROLE {role}; SELECT * FROM llm_judge.runs")
        sql(url, "GRANT USAGE ON SCHEMA llm_judge TO anon; GRANT ALL ON ALL TABLES IN SCHEMA llm_judge TO anon")
        assert not [name for name in names if sql(own.url, f"SET ROLE anon; SELECT * FROM llm_judge.{name}")]
        secured = sql(url, "SELECT tablename FROM pg_tables WHERE schemaname = 'llm_judge' AND rowsecurity")
        assert sorted(name for (name,) in secured) == sorted(names)


@pytest.mark.parametrize(
    ("change", "cause"),
    [
        (lambda url: url.replace("%40", "%zz"), "password authentication failed"),
        (lambda url: f"{url}_missing", "does not exist"),
        (lambda url: f"{url}?sslmode=require", "does not support SSL"),
        (lambda url: f"{url}?colour=red", "invalid connection option"),
        (lambda url: url.replace(f":{ENCODED}", "") + f"?password={SECRET}", "password authentication failed"),
    ],
)
def test_a_refused_connection_is_explained_without_the_password(postgres, monkeypatch, change, cause):
    monkeypatch.setenv("JUDGE_DB_PATH", change(postgres.url))
    printed = llm_judge("experiments", "runs", code=2).text
    assert cause in printed and f"postgresql://127.0.0.1:{postgres.port}/postgres" in printed
    assert SECRET not in printed
