import contextlib
import sqlite3
from pathlib import Path

import pytest
import sqlalchemy as sa
from alembic.script import ScriptDirectory

from judge_pipeline.store import schema
from judge_pipeline.store.store import Store
from judge_pipeline_tests.support.commands import llm_judge, run
from judge_pipeline_tests.support.factories import make_run
from judge_pipeline_tests.support.services import sql

STARTERS = """
import multiprocessing
import os
from judge_pipeline.store.store import Store

def start():
    barrier.wait()
    with Store(os.environ["JUDGE_DB_PATH"]) as store:
        assert store.runs.all() == []

context = multiprocessing.get_context("fork")
barrier = context.Barrier(8)
processes = [context.Process(target=start) for _ in range(8)]
for process in processes:
    process.start()
for process in processes:
    process.join()
print([process.exitcode for process in processes])
"""
HELD_LOCKS = "SELECT mode FROM pg_locks WHERE locktype = 'relation' AND pid = pg_backend_pid()"
ONE_DEADLOCK = """
CREATE SEQUENCE tries;
CREATE FUNCTION once() RETURNS event_trigger LANGUAGE plpgsql AS $$
BEGIN IF nextval('public.tries') = 1 THEN RAISE deadlock_detected; END IF; END $$;
CREATE EVENT TRIGGER once ON ddl_command_start WHEN TAG IN ('ALTER TABLE') EXECUTE FUNCTION once()
"""


def test_the_known_version_is_the_newest_migration():
    assert ScriptDirectory(str(Path(schema.__file__).with_name("migrations"))).get_heads() == [schema.VERSION]


def test_eight_processes_may_start_at_once(address):
    assert run("python", "-c", STARTERS) == f"{[0] * 8}\n"


def test_eight_processes_may_start_at_once_behind_a_pooler(postgres, bouncer):
    env = {"JUDGE_DB_PATH": bouncer.pooled(postgres.new_database())}
    assert run("python", "-c", STARTERS, env=env) == f"{[0] * 8}\n"


def test_a_process_that_waited_while_another_made_the_tables_does_not_lock_them(postgres):
    def migrate(connection):
        schema.migrate(connection)
        return connection.exec_driver_sql(HELD_LOCKS).scalars().all()

    with Store(postgres.new_database()) as store:
        assert set(store.database.write(migrate)) == {"AccessShareLock"}


def test_a_migration_that_postgres_picks_to_end_a_deadlock_is_tried_again(postgres):
    sql(url := postgres.new_database(), ONE_DEADLOCK)
    with Store(url) as store:
        assert store.runs.all() == []
    assert sql(url, "SELECT last_value > 1 FROM tries") == [(True,)]


def test_a_database_from_a_newer_version_is_refused_and_left_alone(store):
    saved = store.runs.launch(make_run())
    version = sa.Table("alembic_version", sa.MetaData(), sa.Column("version_num"))
    store.database.execute(version.update().values(version_num="9999"))
    assert "Upgrade judge-pipeline" in llm_judge("experiments", "runs", code=2).err
    assert (store.database.read(schema.stored_version), store.runs.all()) == ("9999", [saved])


@pytest.mark.parametrize(
    ("path", "cause"),
    [("notes.txt", "file is not a database"), (".", "unable to open"), ("notes.txt/runs.db", "Cannot create")],
)
def test_a_path_that_is_no_database_is_explained_and_left_alone(server, monkeypatch, path, cause):
    Path("notes.txt").write_text("Not a database.\n" * 50)
    monkeypatch.setenv("JUDGE_DB_PATH", path)
    printed = llm_judge("benchmark", "rag", "--experiment", "qa", code=2).err
    assert cause in printed and "Check JUDGE_DB_PATH" in printed
    assert (Path("notes.txt").read_text(), server.calls) == ("Not a database.\n" * 50, [])


def test_another_programs_tables_are_left_alone(monkeypatch):
    monkeypatch.setenv("JUDGE_DB_PATH", "theirs.db")
    with contextlib.closing(sqlite3.connect("theirs.db")) as theirs:
        theirs.execute("CREATE TABLE judgments (court)")
        assert "already exists" in llm_judge("--provider", "mock", "benchmark", "rag", "--experiment", "e", code=2).err
        assert theirs.execute("SELECT name FROM sqlite_master").fetchall() == [("judgments",)]


def test_reading_creates_no_file():
    with Store.at("runs.db", create=False, variable="JUDGE_DB_PATH") as store:
        assert (store.runs.all(), list(Path().iterdir())) == ([], [])
