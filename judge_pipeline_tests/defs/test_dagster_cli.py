"""The dagster command, as CI uses it."""

import asyncio
from pathlib import Path
from xml.etree import ElementTree

import dagster as dg
import pytest

from judge_pipeline_tests.support.commands import (
    EVALUATE_FILE,
    ROOT,
    llm_judge,
    read_csv,
    run,
    started,
    wait_for,
    write_config,
    write_jsonl,
    write_rows,
)
from judge_pipeline_tests.support.judge_server import error

pytestmark = pytest.mark.usefixtures("dagster_home")


def stored_runs():
    return llm_judge("experiments", "runs", "--json").json


def test_ci_passes_a_good_version_and_fails_a_regression(server):
    gate = {"experiment": "qa", "fail_on_regression": True, "report": "report.md", "junit": "junit.xml"}
    first = run(*EVALUATE_FILE, write_config(input=write_rows("v1.jsonl", [8] * 20), **gate))
    assert "this is a first run" in first
    assert "DEBUG" not in first
    printed = run(*EVALUATE_FILE, write_config(input=write_rows("v2.jsonl", [3] * 10 + [8] * 10), **gate), code=1)
    assert "verdict: REGRESSION" in printed
    assert "Stack Trace" not in printed
    assert Path("report.md").read_text().startswith("## Regression")
    assert ElementTree.parse("junit.xml").find(".//failure") is not None
    assert [(each["name"], each["regressed"]) for each in stored_runs()] == [("v1", False), ("v2", True)]


def test_an_incomplete_run_fails_and_its_partition_resumes_with_no_config(server):
    server.script = lambda call: error(400) if "Task 3\n" in call.prompt else None
    config = write_config(input=write_rows("v1.jsonl", [8] * 10), experiment="qa", output="out.csv")
    assert "9 are judged and 1 failed" in run(*EVALUATE_FILE, config, code=1)
    server.script = None
    [stored] = stored_runs()
    materialize = ("asset", "materialize", "-m", "judge_pipeline.definitions", "--select", "*")
    run("dagster", *materialize, "--partition", stored["run_id"])
    assert (len(server.calls), stored_runs()[0]["status"]) == (11, "complete")
    assert {row["ok"] for row in read_csv("out.csv")} == {"True"}


def test_after_sigkill_only_rows_in_flight_or_awaiting_their_commit_are_asked_again(server):
    config = write_config(input=write_rows("v1.jsonl", [8] * 200), experiment="qa", workers=4)
    server.script = lambda call: asyncio.sleep(600) if call.number >= 100 else None
    with started(*EVALUATE_FILE, config) as process:
        wait_for(lambda: len(server.calls) == 104)
        [stored] = stored_runs()
        wait_for(lambda: llm_judge("experiments", "show", stored["run_id"], "--json").json["ok"] == 100)
        process.kill()
    server.script = None
    run(*EVALUATE_FILE, config)
    llm_judge("experiments", "export", stored["run_id"], "--output", "out.csv")
    assert [(row["id"], row["ok"]) for row in read_csv("out.csv")] == [(f"r{index}", "True") for index in range(200)]
    assert len(server.calls) == 204


def test_no_graded_text_is_kept_anywhere(server):
    texts = {name: f"Marker{name}7391 (worth 6)" for name in ("prompt", "response", "reference", "context")}
    rows = [{"id": "good", **texts}, {"id": "refused", **texts, "prompt": "Markerrefused7391"}]
    server.script = lambda call: error(400, call.prompt) if "Markerrefused" in call.prompt else None
    printed = ""
    for extra in ([], [{"id": "invalid", **texts, "prompt": ""}]):
        dataset = write_jsonl("dataset.jsonl", rows + extra)
        config = write_config(input=dataset, experiment="qa", output="out.csv", report="report.html")
        printed += run(*EVALUATE_FILE, config, code=1)
    printed += llm_judge("benchmark", dataset, "--skip-invalid", "--provider", "mock", "--experiment", "qa").text
    Path(dataset).unlink()
    assert "Blank task" in printed
    assert all(text in server.calls[0].prompt + server.calls[1].prompt for text in texts.values())
    files = [path for path in Path().rglob("*") if path.is_file()]
    assert {"experiments.db", "out.csv.checkpoint.jsonl", "index.db"} <= {path.name for path in files}
    assert [path for path in files if b"7391" in path.read_bytes() and b"Marker" in path.read_bytes()] == []
    assert "Marker" not in printed


def test_a_users_own_project_reads_judged_rows_as_a_dataframe():
    run_id = llm_judge("--provider", "mock", "benchmark", "general_qa", "--experiment", "qa", "--json").json["run_id"]
    with dg.DagsterInstance.get() as instance:
        instance.add_dynamic_partitions("judge_runs", [run_id])
        project = ROOT / "docs/examples/own_project.py"
        run("dagster", "asset", "materialize", "-f", project, "--select", "weak_answers", "--partition", run_id)
        event = instance.get_latest_materialization_event(dg.AssetKey("weak_answers"))
    assert event.asset_materialization.metadata["ids"].value == ["qa-12", "qa-18"]


def test_dg_checks_the_project_and_launches_the_demo_without_a_warning():
    assert "All definitions loaded" in run("dg", "check", "defs", "--target-path", ROOT)
    config = ROOT / "docs/examples/v1.yaml"
    env = {"JUDGE_DB_PATH": str(Path("store.db").absolute()), "VIRTUAL_ENV": str(ROOT / ".venv")}  # as make has it
    printed = run("dg", "launch", "--job", "evaluate_file", "--config", config, "--target-path", ROOT, env=env)
    assert "18 of 18 judged" in printed and "warning" not in printed.lower()
