"""Paid work is never lost or bought again. Each test counts the server's requests, or its bill."""

import asyncio
import contextlib
import functools
import http.server
import json
import shutil
import signal
import threading
import time
from collections import Counter
from pathlib import Path

import pytest
from aiohttp import web

from judge_pipeline.definitions import defs
from judge_pipeline.store.ledger import LEASE
from judge_pipeline_tests.support.commands import (
    EVALUATE_FILE,
    llm_judge,
    read_csv,
    run,
    started,
    wait_for,
    write_config,
    write_jsonl,
    write_rows,
)
from judge_pipeline_tests.support.judge_server import completion, error
from judge_pipeline_tests.support.services import sql

BATCH = ("batch", "--input", "a.jsonl", "--output", "results.csv")
CAPPED = ("--input-price", "10", "--output-price", "50", "--max-tokens", "100", "--max-cost", "0.5")


def bill(calls, reply_tokens=100):
    return calls * (400 * 10 + reply_tokens * 50) / 1e6


@pytest.fixture
def finished(server):
    write_rows("a.jsonl", [7] * 200)
    llm_judge(*BATCH)
    server.calls.clear()
    return Path("results.csv").read_text()


@pytest.fixture(params=["sqlite", "pooler"])
def shared_store(request, isolated, monkeypatch):
    if request.param == "pooler":
        url = request.getfixturevalue("postgres").new_database()
        monkeypatch.setenv("JUDGE_DB_PATH", request.getfixturevalue("bouncer").pooled(url))


def test_repeating_a_command_makes_no_call_until_the_cache_is_cleared(finished, server):
    llm_judge(*BATCH)
    assert (server.calls, Path("results.csv").read_text()) == ([], finished)
    assert [path.name for path in Path(".llm_judge").iterdir()] == ["cache.db"]
    shutil.rmtree(".llm_judge")
    assert llm_judge(*BATCH, "--json").json["calls"] == 200


def test_without_an_experiment_a_shared_database_gets_nothing(server, postgres, monkeypatch):
    monkeypatch.setenv("JUDGE_DB_PATH", url := postgres.new_database())
    llm_judge("benchmark", write_rows("a.jsonl", [7] * 3))
    assert not sql(url, "SELECT 1 FROM pg_namespace WHERE nspname = 'llm_judge'")
    assert llm_judge("benchmark", "a.jsonl", "--experiment", "qa", "--json").json["reused"] == len(server.calls) == 3


def test_dagster_and_the_command_share_what_they_buy(server, dagster_home):
    run(*EVALUATE_FILE, write_config(input=write_rows("a.jsonl", [7] * 5)))
    assert (llm_judge(*BATCH, "--json").json["ok"], len(server.calls)) == (5, 5)


@pytest.mark.parametrize("change", ["nothing", "no reuse", "some rows"])
def test_a_provider_out_of_quota_leaves_the_finished_file_alone(finished, server, change):
    server.script = lambda call: error(429, "You exceeded your current quota", "insufficient_quota")
    write_rows("a.jsonl", [3 if change == "some rows" else 7] * 20 + [7] * 180)
    printed = llm_judge(*BATCH, *["--no-reuse"] * (change == "no reuse"), code=0 if change == "nothing" else 3)
    assert Path("results.csv").read_text() == finished
    assert ("results.csv is left as it was" in printed.err) == (change != "nothing")
    assert ("180 of 200 judged" in printed.out) == (change == "some rows")


def test_an_edited_result_file_is_never_read_back(finished, server):
    Path("results.csv").write_text(finished.replace(",7.0,", ",1.0,"))
    assert Path("results.csv").read_text() != finished
    shutil.rmtree(".llm_judge")
    llm_judge(*BATCH, "--resume", "--experiment", "x")
    assert ({row["helpfulness_score"] for row in read_csv("results.csv")}, len(server.calls)) == ({"7.0"}, 200)


def test_a_new_weight_makes_no_call_and_gives_new_scores(server):
    write_rows("a.jsonl", [10] * 3)
    server.script = lambda call: call.verdict().replace("10", "1", 1)
    for weight, score in ((1, 0.5), (3, 0.75)):
        llm_judge(*BATCH, "--config", write_config(criteria=["Safety", {"name": "Tone", "weight": weight}]))
        assert [float(row["overall_score"]) for row in read_csv("results.csv")] == [score] * 3
    assert len(server.calls) == 3


def test_the_order_of_a_pair_that_was_answered_is_not_asked_again(server):
    write_jsonl("a.jsonl", [{"prompt": "Task", "output_a": "(worth 9)", "output_b": "(worth 2)"}])
    server.script = lambda call: error(400) if call.number == 1 else None
    llm_judge(*BATCH, "--mitigate-bias", code=3)
    llm_judge(*BATCH, "--mitigate-bias", "--resume")
    [row] = read_csv("results.csv")
    assert (len(server.calls), row["calls"], row["winner_original"], row["winner_swapped"]) == (3, "3", "A", "A")


def test_identical_rows_share_one_failure(server):
    write_jsonl("a.jsonl", [{"id": n, "prompt": "Same", "response": "Same"} for n in range(300)])
    server.script = lambda call: error(400)
    assert (llm_judge(*BATCH, "--json", code=3).json["failed"], len(server.calls)) == (300, 1)


def at_once(server, commands, code=0):
    """Replies wait until every job has begun, so that they really overlap."""

    async def held(call):
        while not all("Dataset" in log.read_text() for log in logs):
            await asyncio.sleep(0.05)
        return completion(call.verdict(), usage=(400, 100))

    logs = [Path(f"{number}.log") for number in range(len(commands))]
    for log in logs:
        log.touch()
    server.script, server.latency = held, 0.1
    with contextlib.ExitStack() as stack:
        jobs = [
            stack.enter_context(started("llm-judge", *each, log=log)) for each, log in zip(commands, logs, strict=True)
        ]
        assert [job.wait(240) for job in jobs] == [code] * len(jobs), [log.read_text() for log in logs]


def test_four_jobs_on_overlapping_rows_buy_each_text_once(shared_store, server):
    files = [write_rows(f"{job}.jsonl", [7] * 290 + [job] * 10) for job in (1, 2, 3, 4)]
    at_once(server, [("batch", "--input", file, "--experiment", "qa", "--workers", 8) for file in files])
    assert len(server.calls) == 330
    assert [run["ok"] for run in llm_judge("experiments", "runs", "--json").json] == [300] * 4


def test_four_launches_of_one_run_share_its_cap(shared_store, server):
    command = ("batch", "--input", write_rows("a.jsonl", [7] * 300), "--experiment", "qa", *CAPPED)
    at_once(server, [command] * 4, code=3)
    assert 0.45 < bill(len(server.calls)) <= 0.5
    assert llm_judge("experiments", "show", "qa/a", "--json").json["cost"] == pytest.approx(bill(len(server.calls)))


@pytest.mark.parametrize("same_machine", [True, False])
def test_a_dead_jobs_claims_pass_on(server, tmp_path, same_machine):
    command = ("batch", "--input", write_rows("a.jsonl", [7] * 20), "--experiment", "qa", "--workers", 2)
    server.script = lambda call: asyncio.sleep(600) if call.number < 2 else None
    with started("llm-judge", *command, env=None if same_machine else {"TMPDIR": str(tmp_path)}) as doomed:
        wait_for(lambda: len(server.calls) == 2)
        with started("llm-judge", *command, "--run-name", "heir") as heir:
            wait_for(lambda: len(llm_judge("experiments", "runs", "--json").json) == 2)
            time.sleep(1 if same_machine else LEASE + 1)
            assert (len(server.calls), heir.poll()) == (2, None)
            doomed.kill()
            assert heir.wait(120) == 0
    assert Counter(Counter(call.prompt for call in server.calls).values()) == {1: 18, 2: 2}


def test_the_cap_holds_over_shard_counts(server, dagster_home):
    server.script = lambda call: completion(call.verdict(), usage=(400, 100))
    settings = {"input": write_rows("a.jsonl", [7] * 300), "experiment": "qa", "max_tokens": 100, "max_cost": 0.5}
    for shards in (1, 4, 3):
        config = settings | {"shards": shards, "input_price": 10, "output_price": 50}
        defs.resolve_job_def("evaluate_file").execute_in_process(config, raise_on_error=False)
        assert 0.45 < bill(len(server.calls)) <= 0.5


@pytest.mark.parametrize(
    ("usage", "reply_tokens"),
    [
        ({"completion_tokens": 20, "total_tokens": 500}, 100),
        ({"completion_tokens": 20, "total_tokens": 1000}, 600),
        ({"completion_tokens": 0, "total_tokens": 400}, 100),
    ],
    ids=["only in the total", "beyond max_tokens", "not counted"],
)
def test_the_cap_holds_when_reasoning_is_hidden(server, usage, reply_tokens):
    def script(call):
        body = json.loads(completion(call.verdict()).text)
        return web.json_response(body | {"usage": usage | {"prompt_tokens": 400}})

    server.script, server.latency = script, 0.01
    write_rows("a.jsonl", [7] * 200)
    for _ in range(2):
        summary = llm_judge(*BATCH, *CAPPED, "--workers", 64, "--resume", "--json", code=3).json
    assert 0.15 < bill(len(server.calls), reply_tokens) <= summary["cost_at_most"] + 1e-9 <= 0.5 + 1e-9


@pytest.mark.parametrize("ending", [signal.SIGINT, signal.SIGKILL])
def test_an_abandoned_request_counts_against_the_cap(server, ending):
    def script(call):
        return asyncio.sleep(600) if 0 < call.number <= 8 else completion(call.verdict(), usage=(400, 100))

    server.script = script
    write_rows("a.jsonl", [7] * 200)
    for sent in (5, 9):
        with started("llm-judge", *BATCH, *CAPPED, "--workers", 4, "--resume") as process:
            wait_for(lambda sent=sent: len(server.calls) == sent)
            process.send_signal(ending)
            process.wait(60)
    printed = llm_judge(*BATCH, *CAPPED, "--resume", code=3).out
    assert len(server.calls) > 9 and bill(len(server.calls)) <= 0.5
    assert "with the requests that brought no bill" in printed


@pytest.mark.parametrize("query", ["", "?sig=signed.7391"])
def test_a_urls_credentials_are_used_and_neither_stored_nor_shown(server, query):
    class Files(http.server.SimpleHTTPRequestHandler):
        def send_head(self):
            allowed = self.headers["Authorization"] == "Basic YW5uOmh1bnRlcjI=" and self.path.endswith(query)
            return super().send_head() if allowed else self.send_error(403)

        def log_message(self, *_):
            pass

    write_rows("served/a.jsonl", [7] * 3)
    write_jsonl("served/labels.jsonl", [{"id": "r0", "label": "yes"}])
    server.script = lambda call: error(400) if "Task 2" in call.prompt else None
    with http.server.ThreadingHTTPServer(("127.0.0.1", 0), functools.partial(Files, directory="served")) as files:
        threading.Thread(target=files.serve_forever, daemon=True).start()
        url = f"http://ann:hunter2@127.0.0.1:{files.server_port}/%s{query}"
        flags = (
            "--experiment",
            "qa",
            "--output",
            "out.csv",
            "--report",
            "report.html",
            "--labels",
            url % "labels.jsonl",
        )
        printed = llm_judge("batch", "--input", url % "a.jsonl", *flags, code=3).text
        printed += llm_judge("datasets", "validate", url % "a.jsonl", "--json").text
        printed += llm_judge("benchmark", url % "missing.jsonl", "--config", url % "none.yaml", code=2).text
        files.shutdown()
    printed += llm_judge("experiments", "show", "qa/a", "--json").text
    kept = printed + "".join(path.read_text("latin-1") for path in Path().rglob("*") if path.is_file())
    assert len(server.calls) == 3
    assert "hunter2" not in kept and "signed.7391" not in kept
