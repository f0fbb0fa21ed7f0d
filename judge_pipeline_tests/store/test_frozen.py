"""Files that version 0.1 wrote, from synthetic rows. Every release must open them whole: never regenerate them."""

import contextlib
import json
import sqlite3
from pathlib import Path

import pytest

from judge_pipeline.engine.checkpoint import Checkpoint
from judge_pipeline.scorers.spec import JudgeSpec
from judge_pipeline.store import tables
from judge_pipeline.store.store import Store
from judge_pipeline_tests.support.commands import llm_judge

FROZEN = Path(__file__).with_name("frozen")
NAMES = ["qa/v1", "qa/v2", "duel/pairs", "flaky/rows"]


def read_jsonl(path):
    return [json.loads(line) for line in Path(path).read_text().splitlines()]


@pytest.fixture
def old_store(isolated, monkeypatch):
    with contextlib.closing(sqlite3.connect("old.db")) as connection:
        connection.executescript((FROZEN / "store-0001.sql").read_text())
    monkeypatch.setenv("JUDGE_DB_PATH", "old.db")
    with Store.configured() as store:
        yield store


def test_a_store_of_format_0001_gives_back_every_row(old_store):
    assert [f"{run.experiment}/{run.name}" for run in old_store.runs.all()] == NAMES
    exported = []
    for name in NAMES:
        llm_judge("experiments", "export", name, "--output", "rows.jsonl")
        exported += read_jsonl("rows.jsonl")
    for row, expected in zip(exported, read_jsonl(FROZEN / "store-0001-rows.jsonl"), strict=True):
        assert {name: row[name] for name in expected} == expected


def test_a_store_of_format_0001_keeps_its_pin_its_conclusions_and_its_claim_to_reuse(old_store):
    compared = llm_judge("experiments", "compare", "pinned", "qa/v2", "--json").json
    assert (compared["pairs"], compared["comparable"], compared["change"]) == (3, True, pytest.approx(-4 / 9))
    run = old_store.runs.find("qa/v2")
    assert old_store.frames.load(tables.comparisons, run.id)["change"][0] == pytest.approx(-4 / 9)
    assert old_store.frames.load(tables.audits, run.id)["labelled"].tolist() == [3, 3]
    assert pytest.approx(5 / 9) in old_store.frames.load(tables.summaries, run.id)["value"].tolist()
    hashes = old_store.frames.progress(run.id)["content_hash"].tolist()
    assert [len(found) for found in old_store.judgments.reusable(run, hashes)] == [3]


def test_a_checkpoint_of_format_1_gives_back_every_row():
    Path("out.csv.checkpoint.jsonl").write_text((FROZEN / "checkpoint-1.jsonl").read_text())
    header, *lines = read_jsonl("out.csv.checkpoint.jsonl")
    hashes = [line["content_hash"] for line in lines]
    found = Checkpoint("out.csv").outcomes(JudgeSpec.model_validate(header["judge"]), hashes)
    assert [(each.cause, each.score_a) for each in found] == [("", 1), ("request_rejected", None), ("", 0)]
    for outcome, line in zip(found, lines, strict=True):
        assert {name: getattr(outcome, name) for name in line.keys() - {"id"}} | {"id": line["id"]} == line
