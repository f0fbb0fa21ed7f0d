import asyncio
import os
import signal
import time
from collections import Counter
from pathlib import Path

import dagster as dg
import pytest

from judge_pipeline.definitions import defs
from judge_pipeline.defs.distributed.broker import Broker
from judge_pipeline.errors import UserError
from judge_pipeline_tests.support import services
from judge_pipeline_tests.support.commands import (
    EVALUATE_FILE,
    llm_judge,
    read_csv,
    run,
    started,
    wait_for,
    write_config,
    write_rows,
)
from judge_pipeline_tests.support.deployment import celery_workers, shared_environment
from judge_pipeline_tests.support.services import ENCODED, PASSWORD, SECRET, dump, sql

TIMEOUT = 5


@pytest.fixture
def deployment(server, monkeypatch):
    with services.postgres() as postgres, services.redis() as redis:
        broker = f"{redis.url.replace(ENCODED, PASSWORD)}?visibility_timeout={TIMEOUT}"
        for name, value in (shared_environment(postgres) | {"JUDGE_BROKER_URL": broker}).items():
            monkeypatch.setenv(name, value)
        yield redis


def config(rows, worth=8, **settings):
    rows = write_rows(f"worth{worth}.jsonl", [worth] * rows)
    return write_config(input=rows, experiment="qa", output="out.csv", **settings)


def stored():
    return sql(os.environ["JUDGE_DB_PATH"], "SELECT count(*) FROM llm_judge.judgments")[0][0]


def hold(server, after):
    """Requests after this many wait, until `server.script` is cleared."""

    async def wait():
        while server.script:
            await asyncio.sleep(0.02)

    server.script = lambda call: wait() if call.number >= after else None


def while_running(job, condition):
    wait_for(lambda: job.poll() is not None or condition())
    assert job.poll() is None, Path("job.log").read_text()


def pool_process(worker):
    return int(Path(f"/proc/{worker.pid}/task/{worker.pid}/children").read_text())


def assert_whole(rows):
    assert [(row["id"], row["ok"]) for row in read_csv("out.csv")] == [(f"r{index}", "True") for index in range(rows)]


def test_shards_fan_out_within_the_runs_limit_and_a_regression_fails_the_job(deployment, server):
    llm_judge("batch", "--input", write_rows("good.jsonl", [9] * 60), "--experiment", "qa")
    server.calls.clear()
    server.peak = 0
    hold(server, after=0)
    settings = config(60, worth=3, shards=2, workers=6, fail_on_regression=True)
    with started(*EVALUATE_FILE, settings, log="job.log") as job, celery_workers("one", "two"):
        while_running(job, lambda: server.active >= 6)
        server.script = None
        assert job.wait(120) == 1
    assert (server.peak, len(server.calls)) == (6, 60)
    assert_whole(60)
    assert "verdict: REGRESSION" in Path("job.log").read_text()
    events = dump(os.environ["DAGSTER_POSTGRES_URL"].replace("+psycopg2", ""))
    assert "celery@one" in events and "celery@two" in events
    files = [path.read_text() for path in Path().rglob("*") if path.is_file()]
    assert not [text for text in (events, *files) if SECRET in text]


def test_killed_workers_lose_no_row_and_a_slow_shard_is_not_handed_out_twice(deployment, server):
    hold(server, after=20)
    with (
        started(*EVALUATE_FILE, config(60, shards=2, workers=4), log="job.log") as job,
        celery_workers("doomed", "other") as (doomed, other),
    ):
        while_running(job, lambda: server.active == 4 and stored() == 20)
        os.killpg(doomed.pid, signal.SIGKILL)  # a lost machine
        killed = time.monotonic()
        with celery_workers("spare", "idle"):
            while_running(job, lambda: len(server.calls) >= 26 and time.monotonic() - killed > 1.5 * TIMEOUT)
            assert len(server.calls) == 26
            os.kill(pool_process(other), signal.SIGKILL)  # out of memory
            while_running(job, lambda: len(server.calls) == 28)
            server.script = None
            assert job.wait(120) == 0, Path("job.log").read_text()
    assert_whole(60)
    assert Counter(Counter(call.prompt for call in server.calls).values()) == {1: 56, 2: 4}


@pytest.mark.parametrize("ending", [signal.SIGINT, signal.SIGKILL])
def test_workers_stop_spending_when_their_run_ends(deployment, server, ending):
    server.latency = 0.2
    with started(*EVALUATE_FILE, config(2000, shards=2, workers=2), log="job.log") as job, celery_workers("one"):
        while_running(job, lambda: server.answered > 2)
        job.send_signal(ending)
        assert job.wait(60) != 0
        wait_for(lambda: Path("one.log").read_text().count("s: []\n") and not server.active)
        assert stored() == len(server.calls) < 500


def test_a_lost_broker_fails_the_job(deployment, server):
    server.latency = 0.2
    with started(*EVALUATE_FILE, config(2000, workers=1), log="job.log") as job, celery_workers("one"):
        while_running(job, lambda: server.answered > 2)
        deployment.stop()
        assert job.wait(120) == 1
    assert SECRET not in Path("job.log").read_text() + Path("one.log").read_text()


def test_a_step_that_kills_every_worker_is_given_up(deployment, server):
    def script(_):
        os.kill(pool_process(worker), signal.SIGKILL)

    server.script = script
    with started(*EVALUATE_FILE, config(1), log="job.log") as job, celery_workers("one") as (worker,):
        assert job.wait(120) == 1
    assert len(server.calls) == 4
    assert "4 workers died in this step" in Path("job.log").read_text()


@pytest.mark.parametrize(
    ("settings", "sqlite", "fix"),
    [
        ({"experiment": "qa"}, True, "point JUDGE_DB_PATH at Postgres"),
        ({}, False, "Set `experiment`"),
        ({"experiment": "qa", "shards": 3, "workers": 2}, False, "at least as many `workers`"),
    ],
)
def test_a_run_that_workers_cannot_share_is_refused(deployment, server, monkeypatch, settings, sqlite, fix):
    if sqlite:
        monkeypatch.delenv("JUDGE_DB_PATH")
    job = defs.resolve_job_def("evaluate_file")
    with pytest.raises(dg.Failure, match=fix):
        job.execute_in_process({"input": write_rows("rows.jsonl", [5]), **settings})
    assert not server.calls


def test_a_wrong_password_is_explained_and_never_shown(deployment, monkeypatch):
    monkeypatch.setenv("JUDGE_BROKER_URL", os.environ["JUDGE_BROKER_URL"].replace("@/", "!"))
    printed = run(*EVALUATE_FILE, config(2), code=1)
    assert "Cannot use the broker at redis://127.0.0.1:" in printed
    assert SECRET not in printed + dump(os.environ["DAGSTER_POSTGRES_URL"].replace("+psycopg2", ""))


@pytest.mark.parametrize(
    "url",
    [
        f"redis://:{SECRET}",
        f"redis://user:{SECRET}/0",
        f"redis:/:{SECRET}@host",
        f"redis://host/0?password={SECRET}",
        f"redis://:{SECRET}@host:99999",
        f"redis://:{SECRET}@host/0?visibility_timeout=0",
        f"amqp://user:{SECRET}@host",
    ],
)
def test_a_malformed_url_is_not_quoted(monkeypatch, url):
    monkeypatch.setenv("JUDGE_BROKER_URL", url)
    with pytest.raises(UserError, match="JUDGE_BROKER_URL must be") as raised:
        Broker()
    assert SECRET not in str(raised.value)


def test_tls_checks_the_certificate_by_default(monkeypatch):
    monkeypatch.setenv("JUDGE_BROKER_URL", "rediss://default:a@b@host:6380/1")
    assert Broker().url == "rediss://default:a%40b@host:6380/1?ssl_cert_reqs=required"
