import asyncio
import contextlib
import socket
import time
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import pytest

from judge_pipeline_tests.support import services
from judge_pipeline_tests.support.commands import llm_judge, read_csv, started, wait_for, write_rows
from judge_pipeline_tests.support.services import SECRET, sql

BATCH = ("batch", "--input", "rows.jsonl", "--experiment", "qa", "--workers", "2")
ROWS = 1000


@pytest.fixture
def own_postgres(server, monkeypatch):
    write_rows("rows.jsonl", [5] * ROWS)
    server.latency = 0.05
    with services.postgres() as running:
        monkeypatch.setenv("JUDGE_DB_PATH", running.url)
        yield running


def judged(url):
    return sql(url, "SELECT count(*) FROM llm_judge.outcomes WHERE cause = ''")[0][0]


@pytest.mark.parametrize("pooled", [False, True], ids=["direct", "pooled"])
def test_judging_pauses_while_postgres_restarts_and_no_row_is_paid_for_twice(own_postgres, server, monkeypatch, pooled):
    def restart():
        wait_for(lambda: server.answered > 5 and judged(own_postgres.url))
        own_postgres.stop()
        try:
            wait_for(lambda: not server.active and time.monotonic() - server.last > 1)
            return server.answered
        finally:
            server.latency = 0
            own_postgres.start()

    with contextlib.ExitStack() as stack:
        if pooled:
            bouncer = stack.enter_context(services.pgbouncer(own_postgres))
            monkeypatch.setenv("JUDGE_DB_PATH", bouncer.pooled(own_postgres.url))
        paused_at = stack.enter_context(ThreadPoolExecutor()).submit(restart)
        summary = llm_judge(*BATCH, "--json").json
    assert paused_at.result() < ROWS / 2
    assert summary["ok"] == judged(own_postgres.url) == len(server.calls) == ROWS


def test_judging_pauses_while_a_save_hangs(own_postgres, server):
    def block():
        wait_for(lambda: server.answered > 5)
        with services.connected(own_postgres.url) as cursor:
            cursor.execute("BEGIN; LOCK llm_judge.outcomes")
            wait_for(lambda: not server.active and time.monotonic() - server.last > 1)
            server.latency = 0
            return server.answered

    with ThreadPoolExecutor() as pool:
        paused_at = pool.submit(block)
        assert llm_judge(*BATCH, "--json").json["ok"] == len(server.calls) == ROWS
    assert paused_at.result() < ROWS / 2


def test_a_database_that_stays_away_stops_the_run_and_the_checkpoint_keeps_the_rows(own_postgres, server, monkeypatch):
    monkeypatch.setenv("JUDGE_DB_PATIENCE", "0.5")
    server.script = lambda call: own_postgres.crash() if call.number == 20 else None
    printed = llm_judge(*BATCH, "--output", "out.csv", code=3).text
    assert "Cannot use the database" in printed and "--resume" in printed and SECRET not in printed
    paid = len(Path("out.csv.checkpoint.jsonl").read_text().splitlines()) - 1
    assert len(server.calls) - paid <= 2  # a reply that takes too long is given up
    own_postgres.stop()
    assert "Connection refused" in llm_judge(*BATCH, "--output", "out.csv", "--resume", code=2).err
    own_postgres.start()
    assert judged(own_postgres.url) < paid < ROWS / 2
    server.latency = 0
    assert llm_judge(*BATCH, "--output", "out.csv", "--resume", "--json").json["calls"] == ROWS - paid
    assert [row["ok"] for row in read_csv("out.csv")] == ["True"] * ROWS


def test_four_runs_write_to_one_sqlite_file_at_once(server):
    async def until_all_four_ask():
        while len({call.body["model"] for call in server.calls[:8]}) < 4:
            await asyncio.sleep(0.01)

    server.script = lambda call: until_all_four_ask()
    write_rows("rows.jsonl", [10] * 500)
    with contextlib.ExitStack() as stack:
        processes = {
            name: stack.enter_context(started("llm-judge", *BATCH, "--model", name, log=f"{name}.log"))
            for name in "abcd"
        }
        for name, process in processes.items():
            assert process.wait(240) == 0, Path(f"{name}.log").read_text()
    runs = llm_judge("experiments", "runs", "--json").json
    assert [(run["status"], run["ok"], run["score"]) for run in runs] == [("complete", 500, 1)] * 4
    assert len(server.calls) == 2000


def test_a_full_supavisor_is_waited_for(monkeypatch):
    def refuse(listener, message):
        with listener.accept()[0] as connection:
            connection.recv(4096)
            fields = b"SFATAL\0CXX000\0M" + message + b"\0\0"
            connection.sendall(b"E" + (len(fields) + 4).to_bytes(4) + fields)

    with socket.create_server(("127.0.0.1", 0)) as listener, ThreadPoolExecutor(1) as pool:
        listener.settimeout(5)
        address = f"127.0.0.1:{listener.getsockname()[1]}"
        monkeypatch.setenv("JUDGE_DB_PATH", f"postgresql://u@{address}/db?sslmode=disable&gssencmode=disable")
        for message in (b"(EMAXCONN) no room", b"max clients reached in session mode", b"Tenant not found"):
            pool.submit(refuse, listener, message)
        assert "Tenant not found" in llm_judge("experiments", "list", code=2).err
