"""Files that version 0.1 wrote, from synthetic rows. Every release must open them whole: never regenerate them."""

import contextlib
import json
import shutil
import sqlite3
from pathlib import Path

import pytest
import sqlalchemy as sa
from alembic import command
from alembic.autogenerate import compare_metadata
from alembic.config import Config
from alembic.migration import MigrationContext

from judge_pipeline.engine.checkpoint import Checkpoint
from judge_pipeline.scorers.spec import JudgeSpec
from judge_pipeline.store import schema, tables
from judge_pipeline.store.address import parse_address
from judge_pipeline_tests.support.commands import llm_judge, read_csv
from judge_pipeline_tests.support.services import dump
from judge_pipeline_tests.support.stored import configured_store

FROZEN = Path(__file__).with_name("frozen")
TEAM = FROZEN / "team"
"""With the datasets that were judged. `JUDGE_URL` stands for the judge's address."""
NAMES = ["qa/v1", "qa/v2", "duel/pairs", "flaky/rows"]
SPENDING = dict.fromkeys(("reused", "calls", "input_tokens", "output_tokens", "cost", "key"))


def read_jsonl(path):
    return [
        json.loads(line, parse_float=lambda text: round(float(text), 12))
        for line in Path(path).read_text().splitlines()
    ]


def restore(script, address):
    """On Postgres, the same rows go into the tables that the first migration makes."""
    path = Path("old.db" if "://" in address else address)
    path.parent.mkdir(exist_ok=True)
    with contextlib.closing(sqlite3.connect(path)) as connection:
        connection.executescript(script)
    if "://" not in address:
        return
    source, target, old = sa.create_engine(f"sqlite:///{path}"), sa.create_engine(parse_address(address)), sa.MetaData()
    with source.connect() as reading, target.begin() as writing:
        writing.exec_driver_sql(f"CREATE SCHEMA {schema.SCHEMA}; SET LOCAL search_path TO {schema.SCHEMA}")
        config = Config(attributes={"connection": writing})
        config.set_main_option("script_location", str(Path(schema.__file__).with_name("migrations")))
        command.upgrade(config, "0001")
        old.reflect(reading, only=lambda name, _: name != "alembic_version")
        for table in old.sorted_tables:
            if rows := reading.execute(table.select()).mappings().all():
                writing.execute(table.insert(), rows)
    source.dispose(), target.dispose()


@pytest.fixture
def old_store(address):
    restore((FROZEN / "store-0001.sql").read_text(), address)
    with configured_store() as store:
        yield store


@pytest.fixture
def team(address, server):
    shutil.copytree(TEAM, ".", dirs_exist_ok=True)
    restore((TEAM / "store-0001.sql").read_text().replace("JUDGE_URL", server.url), address)


def test_the_migrations_make_the_declared_tables(old_store):
    def differences(connection):
        if connection.dialect.name == "postgresql":
            connection.exec_driver_sql(f"SET LOCAL search_path TO {schema.SCHEMA}")
        inspector = sa.inspect(connection)
        keys = {name: inspector.get_pk_constraint(name)["constrained_columns"] for name in tables.metadata.tables}
        return compare_metadata(MigrationContext.configure(connection), tables.metadata), keys

    keys = {name: table.primary_key.columns.keys() for name, table in tables.metadata.tables.items()}
    assert old_store.database.write(differences) == ([], keys)


def test_a_store_of_format_0001_gives_back_every_row(old_store):
    assert [f"{run.experiment}/{run.name}" for run in old_store.runs.all()] == NAMES
    exported = []
    for name in NAMES:
        llm_judge("experiments", "export", name, "--output", "rows.jsonl")
        exported += read_jsonl("rows.jsonl")
    for row, expected in zip(exported, read_jsonl(FROZEN / "store-0001-rows.jsonl"), strict=True):
        assert {name: row[name] for name in expected} == expected


def test_a_store_of_format_0001_keeps_its_pin_its_conclusions_and_its_bill(old_store):
    compared = llm_judge("experiments", "compare", "pinned", "qa/v2", "--json").json
    assert (compared["pairs"], compared["comparable"], compared["change"]) == (3, True, pytest.approx(-4 / 9))
    run = old_store.runs.find("qa/v2")
    assert old_store.frames.load(tables.comparisons, run.id)["change"][0] == pytest.approx(-4 / 9)
    assert old_store.frames.load(tables.audits, run.id)["labelled"].tolist() == [3, 3]
    assert pytest.approx(5 / 9) in old_store.frames.load(tables.summaries, run.id)["value"].tolist()
    bills = [llm_judge("experiments", "show", name, "--json").json for name in ("qa/v2", "flaky/rows")]
    assert [(each["calls"], each["input_tokens"], each["cost"]) for each in bills] == [(2, 875, 0), (3, 200, None)]


@pytest.mark.parametrize(
    ("name", "flags"),
    [
        ("answers", ("--experiment", "qa", "--config", "judge.yaml", "--baseline", "pinned", "--fail-on-regression")),
        ("pairs", ("--mitigate-bias", "--baseline", "duel/pairs")),
    ],
)
def test_an_old_baseline_gates_a_new_run_of_its_file_with_no_call(team, server, name, flags):
    found = llm_judge(
        "batch", "--input", f"{name}.jsonl", "--run-name", "new", "--output", "new.jsonl", "--json", *flags
    )
    assert (server.calls, found.json["comparison"]["comparable"], found.json["comparison"]["change"]) == ([], True, 0)
    for row, expected in zip(read_jsonl("new.jsonl"), read_jsonl(f"{name}-results.jsonl"), strict=True):
        assert row | SPENDING == expected | SPENDING


def test_the_migration_removes_stored_credentials(team, address):
    printed = llm_judge("experiments", "runs", "--json")
    [remote] = [run for run in printed.json if run["experiment"] == "remote"]
    assert (remote["name"], remote["pinned"]) == ("answers", True)
    assert remote["settings"]["input"].endswith("/answers.jsonl")
    assert llm_judge("experiments", "show", remote["run_id"], "--json").json["ok"] == 6
    files = Path(address).parent.glob("*")
    stored = dump(address) if "://" in address else "".join(path.read_text("latin-1") for path in files)
    assert "Seen in call" in stored
    assert not [secret for secret in ("hunter2", "signed7") if secret in printed.out + stored]


def test_a_checkpoint_of_format_1_gives_back_every_row():
    shutil.copy(FROZEN / "checkpoint-1.jsonl", "out.csv.checkpoint.jsonl")
    header, *lines = read_jsonl("out.csv.checkpoint.jsonl")
    checkpoint = Checkpoint("out.csv", JudgeSpec.model_validate(header["judge"]))
    found = [each.judgment for each in checkpoint.entries([line["content_hash"] for line in lines])]
    assert [(each.cause, each.answer.get("scores"), each.usage.calls) for each in found] == [
        ("", [[10]], 1),
        ("request_rejected", None, 1),
        ("", [[1]], 1),
    ]


def test_a_checkpoint_of_format_1_resumes_and_pays_only_for_its_failure(server):
    Path("out.csv.checkpoint.jsonl").write_text(
        (TEAM / "checkpoint-1.jsonl").read_text().replace("JUDGE_URL", server.url)
    )
    flags = ("--input", TEAM / "unfinished.jsonl", "--output", "out.csv", "--mitigate-bias", "--resume", "--json")
    assert (llm_judge("batch", *flags).json["total_calls"], len(server.calls)) == (7, 2)
    shown = ("helpfulness_score_a", "winner_original", "winner_swapped", "calls")
    rows = read_csv("out.csv")
    assert [[row[name] for name in shown] for row in rows] == [
        ["4.5", "A", "B", "2"],
        ["9.5", "A", "A", "2"],
        ["1.0", "B", "B", "3"],
    ]
    assert rows[0]["helpfulness_explanation"] == "Seen in call 18. With A and B swapped: Seen in call 20."
