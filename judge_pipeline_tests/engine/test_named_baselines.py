"""Which run a name stands for, whatever was launched, relaunched, accepted or judged afresh before."""

import threading
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import pytest

from judge_pipeline import stages
from judge_pipeline_tests.engine.test_history import code, launch
from judge_pipeline_tests.support.commands import llm_judge, started, wait_for, write_rows
from judge_pipeline_tests.support.judge_server import error, until

BATCH = ("batch", "--input", "a.jsonl", "--experiment", "qa")
GATE = ("--baseline", "qa/a", "--fail-on-regression")
WRECKED = [1] * 4 + [9] * 296


def runs():
    return llm_judge("experiments", "runs", "--json").json


def record(worths, *flags, code=0):
    write_rows("a.jsonl", worths)
    return llm_judge(*BATCH, *flags, "--json", code=code).json


def gate_with_one_more_space():
    Path("a.jsonl").write_text(Path("a.jsonl").read_text().replace("Answer 299", "Answer  299"))
    llm_judge(*BATCH, *GATE, code=1)


@pytest.mark.parametrize("refusal", [(400,), (429, "You exceeded your current quota", "insufficient_quota")])
def test_a_gate_that_could_not_finish_does_not_become_the_baseline(server, refusal):
    record([9] * 300)
    server.script = lambda call: error(*refusal)
    record(WRECKED, *GATE, code=3)
    server.script = None
    gate_with_one_more_space()


@pytest.mark.parametrize("refusal", [(400,), (429, "You exceeded your current quota", "insufficient_quota")])
def test_a_baseline_that_lacks_the_changed_rows_passes_nothing(server, refusal):
    record([9] * 300)
    server.script = lambda call: error(*refusal)
    record([10] * 4 + [9] * 296, code=3)
    server.script = None
    command = ("batch", "--input", write_rows("b.jsonl", WRECKED), "--experiment", "qa", *GATE)
    assert "Resume" in llm_judge(*command, code=3).out
    llm_judge(*BATCH)
    llm_judge(*command, code=1)


def test_a_baseline_that_is_being_judged_is_waited_for(server):
    released = threading.Event()
    server.script = lambda call: until(released) if "(worth 9)" in call.prompt else None
    with ThreadPoolExecutor() as pool:
        pool.submit(launch, "main", [9] * 10, fail_on_regression=False)
        wait_for(lambda: server.calls)
        change = pool.submit(launch, "change", [3] * 10, baseline="qa/main")
        wait_for(lambda: [run["ok"] for run in runs()] == [0, 10])
        released.set()
    assert code(change.result()) == 1


def test_accepting_a_run_answers_no_later_question(server):
    record([3] * 20)
    llm_judge("experiments", "accept", "qa/a")
    llm_judge(*BATCH, "--min-score", 0.9, code=1)


def test_an_acceptance_during_a_relaunch_stands(server, monkeypatch):
    record([9] * 20), record([3] * 20, *GATE, code=1)
    monkeypatch.setattr(stages, "write_output", lambda *_: not llm_judge("experiments", "accept", "qa/a"))
    llm_judge(*BATCH, *GATE, code=1)
    assert [runs()[-1][name] for name in ("waived", "accepted", "blocked")] == [True, True, False]


def test_a_rejudge_that_is_resumed_takes_the_pin(server):
    record([9] * 20), llm_judge("experiments", "pin", "qa/a")
    server.script = lambda call: error(400) if "Task 13\n" in call.prompt else None
    llm_judge("experiments", "rejudge", "qa/a", code=3)
    assert [run["pinned"] for run in runs()] == [True, False]
    server.script = None
    llm_judge("experiments", "rejudge", "qa/a", "--resume")
    assert ([run["pinned"] for run in runs()], len(server.calls)) == ([False, True], 41)


def test_an_older_version_that_is_rejudged_stays_older(server):
    old, newest = record([3] * 20), record([9] * 20)
    llm_judge("experiments", "rejudge", old["run_id"], "--input", write_rows("old.jsonl", [3] * 20))
    assert record([5] * 20, *GATE, code=1)["comparison"]["baseline_id"] == newest["run_id"]


def test_a_rejudge_does_not_pin_a_version_that_came_meanwhile(server):
    record([9] * 20), llm_judge("experiments", "pin", "qa/a")
    released = threading.Event()
    server.script = lambda call: until(released) if call.number == 20 else None
    with started("llm-judge", "experiments", "rejudge", "qa/a", log="log") as process:
        wait_for(lambda: len(server.calls) > 20)
        llm_judge("batch", "--input", write_rows("b.jsonl", [2] * 20), "--experiment", "qa", "--run-name", "a")
        released.set()
        assert process.wait(120) == 0
    assert [run["pinned"] for run in runs()] == [False, True, False]


def test_a_failed_run_is_not_rejudged_into_a_baseline(server):
    record([9] * 20), record([3] * 20, *GATE, code=1)
    assert "experiments accept" in llm_judge("experiments", "rejudge", "qa/a", code=2).err
