"""A batch is never bought twice: not after a kill, not after a lost answer, and not by another run."""

import itertools
import os
import signal
import time
from pathlib import Path

import pytest
from aiohttp import web

from judge_pipeline_tests.support.batches.running import QUICK, WORTHS, arguments, every_provider, judged, tasks_in
from judge_pipeline_tests.support.commands import llm_judge, read_csv, started, wait_for
from judge_pipeline_tests.support.forked import forked

ROWS = list(range(len(WORTHS)))


def scores(name="v1"):
    return [float(row["helpfulness_score"]) for row in read_csv(f"{name}.csv")]


@every_provider
def test_a_kill_at_each_step_leaves_every_row_judged_once_at_half_price(provider, tmp_path, monkeypatch):
    direct_cost, steps = judged().json["cost"], []
    provider.on_step = lambda *step: steps.append(step)
    judged("--batch-api", "--no-reuse")
    assert {"create", "poll", "results", "delete"} <= {name for name, _ in steps}
    # A kill just before a request that changes nothing is the same as one just after it.
    fatal = [
        index for index, (name, when) in enumerate(steps) if when == "after" or name in ("upload", "create", "delete")
    ]
    for index in fatal:
        (folder := tmp_path / str(index)).mkdir()
        monkeypatch.chdir(folder)
        provider.billed.clear()
        kill_at(index, provider)
        result = judged("--batch-api", "--resume").json
        assert (tasks_in(provider.billed), scores()) == (ROWS, WORTHS), steps[index]
        assert result["total_cost"] == pytest.approx(direct_cost / 2) == result["cost_at_most"], steps[index]
        assert not provider.files, steps[index]
        assert all(order.results is not None for order in provider.orders.values())
        assert llm_judge("batches", "list", "--json").json == []


def kill_at(index, provider):
    count = itertools.count()

    def kill(*_):
        if next(count) == index:
            os.kill(process.pid, signal.SIGKILL)
            return web.Response(status=499)
        return None

    provider.on_step = kill
    with forked(*arguments("--batch-api"), constants=QUICK) as process:
        process.join(60)
        assert process.exitcode == -signal.SIGKILL


@every_provider
@pytest.mark.parametrize("when", ["before", "after"])
def test_an_order_whose_answer_is_lost_is_looked_for_and_not_repeated(provider, when):
    for name in "abc":  # of the same size, and more than a page of them
        prefix = "batches/" if "gemini" in provider.judge else "batch_"
        provider.finish(provider.accept(prefix, None, [(f"{name}_{row}", {}) for row in ROWS]), only=0)
    faults = [web.Response(status=502)]
    provider.on_step = lambda *step: faults.pop() if faults and step == ("create", when) else None
    assert judged("--batch-api").json["ok"] == len(ROWS)
    assert (tasks_in(provider.billed), len(provider.orders)) == (ROWS, 4)


@pytest.mark.parametrize("provider", ["anthropic"], indirect=True)
def test_a_strangers_batch_of_the_same_size_is_neither_taken_nor_cancelled(provider):
    provider.holding = True
    stranger = provider.accept("msgbatch_", "", [(f"row_{row}", {}) for row in ROWS])
    provider.on_step = lambda *step: web.Response(status=500) if step == ("create", "before") else None
    run = judged("--batch-api", "--no-wait", code=3).json["run_id"]
    time.sleep(0.4)
    judged("--batch-api", "--no-wait", code=3)
    assert "cannot be found" in llm_judge("batches", "cancel", run).err
    assert (list(provider.orders), stranger.cancelled) == ([stranger.id], False)
    provider.finish(stranger, only=0)
    provider.holding, provider.on_step = False, lambda *_: None
    judged("--batch-api")
    assert (tasks_in(provider.billed), list(provider.files)) == (ROWS, [stranger.id])


def test_a_provider_that_takes_no_order_stops_the_run(provider):
    provider.on_step = lambda *step: web.Response(status=500) if step == ("create", "before") else None
    assert "HTTP 500" in judged("--batch-api", code=3).err
    assert not provider.orders


def test_the_next_version_sends_only_its_new_rows_and_can_collect_the_others(provider):
    provider.holding = True
    judged("--batch-api", "--no-wait", code=3)
    assert judged("--dry-run", name="v2", worths=[*WORTHS, 3]).json["estimated_calls"] == 1
    judged("--batch-api", "--no-wait", name="v2", worths=[*WORTHS, 3], code=3)
    assert provider.sizes == [6, 1]
    provider.holding = False
    second, first = judged("--batch-api", name="v2", worths=[*WORTHS, 3]).json, judged("--batch-api").json
    assert (first["total_calls"], second["total_calls"], provider.sizes) == (6, 1, [6, 1])
    assert (scores("v2"), scores(), provider.files) == ([*WORTHS, 3], WORTHS, {})


def test_direct_calls_do_not_buy_what_a_pending_batch_has_bought_in_either_store(provider):
    provider.holding = True
    run = judged("--batch-api", "--no-wait", code=3).json["run_id"]
    judged(name="v2", worths=[*WORTHS, 3], code=3)
    unnamed = "batch", "--input", "v2.jsonl", "--output", "unnamed.csv", "--resume"
    assert f"llm-judge batches cancel {run}" in llm_judge(*unnamed, code=3).err
    provider.holding = False
    llm_judge(*unnamed)
    assert (tasks_in(provider.direct), tasks_in(provider.billed), scores("unnamed")) == ([6], ROWS, [*WORTHS, 3])


@pytest.mark.parametrize("database", ["sqlite", "pooled"])
def test_jobs_at_once_share_their_batches(provider, database, request, monkeypatch):
    if database == "pooled":
        url = request.getfixturevalue("postgres").new_database()
        monkeypatch.setenv("JUDGE_DB_PATH", request.getfixturevalue("bouncer").pooled(url))
    worths = [1 + row % 10 for row in range(150)]
    one, two = (arguments("--batch-api", name=name, worths=worths) for name in ("one", "two"))
    with forked(*one, constants=QUICK) as first, forked(*two, constants=QUICK) as second:
        first.join(100)
        second.join(100)
        assert (first.exitcode, second.exitcode) == (0, 0)
    assert (tasks_in(provider.billed), scores("one"), scores("two")) == (list(range(150)), worths, worths)


def test_another_key_is_never_taken_for_a_lost_batch(provider):
    provider.holding = True
    run = judged("--batch-api", "--no-wait", code=3).json["run_id"]
    provider.on_step = lambda step, when: web.Response(status=404) if step == "poll" else None
    assert "the key that sent it" in judged("--batch-api", code=2).err
    assert provider.sizes == [6]
    assert "is given up" in llm_judge("batches", "cancel", run).err
    provider.holding, provider.on_step = False, lambda *_: None
    result = judged("--batch-api").json
    assert (result["ok"], result["cost_at_most"] > 2 * result["total_cost"]) == (6, True)


def test_ctrl_c_while_waiting_leaves_the_batch_to_be_collected(provider):
    provider.holding = True
    with started("llm-judge", *arguments("--batch-api"), log="log") as process:
        wait_for(lambda: "0 of 6 requests answered" in Path("log").read_text())
        process.send_signal(signal.SIGINT)
        assert process.wait(30) == 130
    provider.holding = False
    assert (judged("--resume").json["ok"], provider.sizes, provider.direct) == (6, [6], [])
