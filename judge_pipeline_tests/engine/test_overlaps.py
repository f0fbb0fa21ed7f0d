"""A job while something else happens to its run, its claims or its process."""

import asyncio
import contextlib
import signal
import sqlite3
import threading
import time
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import pytest

from judge_pipeline import stages
from judge_pipeline.engine.judging.budget import Budget
from judge_pipeline.engine.judging.recorder import Recorder
from judge_pipeline.engine.launch import register
from judge_pipeline.judges.questions import Usage
from judge_pipeline.judges.selection import open_provider
from judge_pipeline.store.ledger import LEASE
from judge_pipeline.store.records import Spending
from judge_pipeline_tests.engine.test_history import code, finish, launch, prepared
from judge_pipeline_tests.support import services
from judge_pipeline_tests.support.commands import llm_judge, started, wait_for, write_rows
from judge_pipeline_tests.support.judge_server import until

BATCH = ("batch", "--input", "a.jsonl", "--experiment", "qa")


def runs():
    return llm_judge("experiments", "runs", "--json").json


def test_jobs_that_outlast_an_outage_longer_than_their_leases_buy_nothing_twice(server, monkeypatch):
    write_rows("a.jsonl", [7] * 400)
    server.latency = 0.2
    with services.postgres() as postgres, contextlib.ExitStack() as stack:
        monkeypatch.setenv("JUDGE_DB_PATH", postgres.url)
        jobs = [
            stack.enter_context(started("llm-judge", *BATCH, "--run-name", name, "--workers", 2, log=name))
            for name in "abc"
        ]
        wait_for(lambda: len(runs()) == 3 and server.answered > 20)
        postgres.stop()
        time.sleep(LEASE + 1)
        server.latency = 0
        postgres.start()
        assert [job.wait(120) for job in jobs] == [0] * 3
    assert len(server.calls) <= 400 + 4  # one job's unsaved replies, if it is slow to come back


def test_a_job_that_wakes_up_leaves_alone_what_its_heir_has_bought(server):
    write_rows("a.jsonl", [7] * 300)
    server.latency = 0.1
    with started("llm-judge", *BATCH, "--workers", 2, log="log") as sleeper:
        wait_for(lambda: server.calls)
        with contextlib.closing(sqlite3.connect(".llm_judge/experiments.db", timeout=60)) as database:
            database.execute("BEGIN IMMEDIATE")  # so that it does not fall asleep with the file locked
            sleeper.send_signal(signal.SIGSTOP)
            time.sleep(0.3)
        server.latency = 0
        llm_judge(*BATCH, "--run-name", "heir")
        before = len(server.calls)
        sleeper.send_signal(signal.SIGCONT)
        assert sleeper.wait(120) == 0
    assert len(server.calls) <= before + 3  # those that were already on their way


def test_calls_are_counted_only_once_their_judgments_are_saved(server):
    """A checkpoint brings back the others after a kill, and counts them then."""

    async def counted(run, store):
        budget = Budget(open_provider(run.judge, run.settings), run, Spending())
        recorder, budget.spent = Recorder(run, store, budget, "line"), Spending(Usage(calls=3), at_most=2)
        await recorder.claim([["key"]])
        before = store.ledger.spending(run.id)
        await recorder.flush()
        return before.usage.calls, before.at_most, store.ledger.spending(run.id).usage.calls

    with prepared("a", [7]) as (found, stores):
        assert asyncio.run(counted(register(found, stores), stores.main())) == (0, 2, 3)


def test_stopping_a_second_launch_of_a_version_does_not_let_the_next_pass_over_it(server):
    launch("v0", [3] * 10)
    released = threading.Event()
    server.script = lambda call: until(released) if "(worth 9)" in call.prompt else None
    with ThreadPoolExecutor() as pool:
        pool.submit(launch, "v1", [9] * 10)
        wait_for(lambda: len(server.calls) > 10)
        with prepared("v1") as (second, stores), pytest.raises(KeyboardInterrupt):
            stages.run_here(second, stores, show=interrupt)
        next_version = pool.submit(launch, "v2", [6] * 10)
        wait_for(lambda: runs()[-1]["name"] == "v2" and runs()[-1]["ok"] == 10)
        statuses = [run["status"] for run in runs()]
        released.set()
    assert (statuses[1], code(next_version.result())) == ("running", 1)


def interrupt(*_):
    raise KeyboardInterrupt


def test_a_late_launch_leaves_a_complete_run_complete(server):
    with prepared("v1", [9] * 10) as first, prepared("v1") as (late, stores):
        stale = register(late, stores)
        finish(*first)
        stages.plan(stale, stores, None)
    assert (runs()[0]["status"], runs()[0]["verdict"]) == ("complete", "no baseline")


@pytest.mark.parametrize("step", ["write_output", "publish"])
def test_a_fresh_run_that_is_interrupted_after_its_last_row_resumes_for_free(server, monkeypatch, step):
    command = (*BATCH, "--no-reuse", "--report", "report.md")
    write_rows("a.jsonl", [7] * 10)
    with monkeypatch.context() as patch:
        patch.setattr(stages, step, interrupt)
        llm_judge(*command, code=130)
    llm_judge(*command, "--resume")
    assert (len(server.calls), Path("report.md").exists()) == (10, True)
    llm_judge(*command, "--resume")
    assert len(server.calls) == 20
