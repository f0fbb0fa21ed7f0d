from pathlib import Path

import pytest

import judge_pipeline as jp
from judge_pipeline_tests.support.commands import EVALUATE_FILE, llm_judge, run, write_config, write_rows
from judge_pipeline_tests.support.criteria import rows_of, stored_bytes
from judge_pipeline_tests.support.stored import configured_store


def batch(*flags):
    return llm_judge("batch", "--input", write_rows("v1.jsonl", [3, 9]), "--experiment", "qa", "--json", *flags).json


def test_text_is_stored_only_on_request_and_goes_with_its_run(server):
    run_id = batch("--include-text", "--report", "r.md")["run_id"]
    assert "Answer 0" in Path("r.md").read_text()
    assert b"Answer 0" not in stored_bytes()
    again = batch("--keep-text", "--report", "r.md")
    assert (again["run_id"], again["calls"]) == (run_id, 0)
    assert "Answer 0" not in Path("r.md").read_text()
    assert b"Answer 0" in stored_bytes()
    llm_judge("experiments", "delete", "qa/v1")
    assert b"Answer 0" not in stored_bytes()


def test_postgres_keeps_and_deletes_text_too(server, postgres, monkeypatch):
    monkeypatch.setenv("JUDGE_DB_PATH", postgres.new_database())
    run_id = batch("--keep-text")["run_id"]
    batch("--keep-text")
    Path("v1.jsonl").unlink()
    assert "Answer 0" in llm_judge("experiments", "report", "qa/v1", "--include-text").out
    llm_judge("experiments", "delete", "qa/v1")
    with configured_store() as store:
        assert list(store.texts.load(run_id, [0, 1])) == []


@pytest.mark.parametrize("keep", [False, True])
def test_rows_from_python_reach_their_own_report_and_if_kept_later_ones(server, keep):
    jp.evaluate(rows_of(["Odd \0 \ud83d answer"]), experiment="qa", report="r.html", include_text=True, keep_text=keep)
    assert "Task 0" in Path("r.html").read_text()
    assert ("Task 0" in llm_judge("experiments", "report", "qa/data", "--include-text").out) == keep


def test_dagster_keeps_text_and_includes_it(server, dagster_home):
    settings = {"experiment": "qa", "report": "r.html", "include_text": True, "keep_text": True}
    run(*EVALUATE_FILE, write_config(input=write_rows("v1.jsonl", [3, 9]), **settings))
    assert "Answer 0" in Path("r.html").read_text()
    assert b"Answer 0" in stored_bytes()
