"""What a batch run sends, what it makes of the results, and how it ends."""

import json
import sqlite3

import pytest
from aiohttp import web

from judge_pipeline.engine.batches import drafts
from judge_pipeline_tests.support.batches.running import WORTHS, every_provider, judged, tasks_in
from judge_pipeline_tests.support.batches.server import EXPIRED, Failed, Said, verdict_for
from judge_pipeline_tests.support.commands import llm_judge, read_csv, write_jsonl
from judge_pipeline_tests.support.conversations import DOT_URL


def scripted(provider, **by_row):
    """Row 0 gets the results in `r0`, one after another, and then its verdict."""

    def answer(body):
        waiting = by_row.get(f"r{tasks_in([body])[0]}")
        return waiting.pop(0) if waiting else verdict_for(body)

    provider.answer = answer


@every_provider
@pytest.mark.parametrize("flags", [(), ("--reasoning-effort", "low")])
def test_a_batch_asks_what_direct_calls_ask_and_its_run_is_comparable(provider, flags):
    judged(*flags)
    gated = "--batch-api", "--baseline", "e/v1", "--fail-on-regression", *flags
    assert judged(*gated, name="same").json["calls"] == 0
    assert judged(*gated, "--no-reuse", name="again").json["comparison"]["comparable"]
    direct = [{name: value for name, value in body.items() if name != "stream"} for body in provider.direct]
    assert sorted(provider.billed, key=lambda body: tasks_in([body])) == sorted(
        direct, key=lambda body: tasks_in([body])
    )
    assert judged(*gated, name="worse", worths=[1] * 6, code=1).json["verdict"] == "regression"


@every_provider
@pytest.mark.parametrize("waits", [True, False])
def test_failed_expired_and_unusable_lines_are_asked_again(provider, waits):
    nonsense, cut = Said("No idea."), Said('{"helpfulness": {"expl', cut_short=True)
    scripted(
        provider,
        r0=[Failed(500)],
        r1=[EXPIRED],
        r2=[nonsense],
        r3=[cut],
        r4=[nonsense] * 2,
        r5=[Said("", refused=True)],
    )
    launches = [judged("--batch-api", *["--no-wait"] * (not waits), code=3).json for _ in range(1 if waits else 3)]
    assert [each["status"] for each in launches] == ["waiting"] * (len(launches) - 1) + ["incomplete"]
    rows = read_csv("v1.csv")
    assert [row["helpfulness_score"] and float(row["helpfulness_score"]) for row in rows] == [*WORTHS[:4], "", ""]
    assert ("unusable twice" in rows[4]["error"], "refused" in rows[5]["error"]) == (True, True)
    assert [int(row["calls"]) for row in rows] == [1, 1, 2, 2, 2, 1]
    assert (provider.sizes, provider.files, launches[-1]["total_calls"]) == ([6, 5], {}, 9)
    again = json.dumps(list(list(provider.orders.values())[1].requests.values()))
    assert (again.count("could not be used"), again.count(": 5120")) == (2, 1)
    assert (judged("--batch-api").json["ok"], provider.sizes) == (6, [6, 5, 2])


def test_a_line_that_never_succeeds_fails_its_row(provider):
    scripted(provider, r0=[Failed(500)] * 9)
    assert judged("--batch-api", "--max-attempts", 3, code=3).json["failed"] == 1
    assert provider.sizes == [6, 1, 1]


def test_a_parameter_that_every_line_is_rejected_for_is_stepped_down_across_launches(provider):
    def answer(body):
        if "temperature" in body:
            return Failed(400, "Unsupported value: temperature")
        return (
            Failed(400, "json_schema is not supported")
            if "json_schema" in body["response_format"]
            else verdict_for(body)
        )

    provider.answer = answer
    for code in (3, 3, 3, 0):
        judged("--batch-api", "--no-wait", "--reasoning-effort", "none", code=code)
    assert (provider.sizes, len(provider.billed)) == ([6, 6, 6], 6)


def test_batches_are_split_by_lines_and_by_bytes_and_identical_rows_are_sent_once(provider, monkeypatch):
    monkeypatch.setattr(drafts, "MOST_LINES", 4)
    write_jsonl("twins.jsonl", [{"prompt": f"Task {row % 10}", "response": "Answer"} for row in range(200)])
    assert llm_judge("batch", "--input", "twins.jsonl", "--output", "t.csv", "--batch-api", "--json").json["ok"] == 200
    assert provider.sizes == [4, 4, 2]
    monkeypatch.setattr(drafts, "MOST_BYTES", int(2.5 * len(json.dumps(provider.billed[0]))))
    judged("--batch-api")
    assert provider.sizes[3:] == [2, 2, 2]


def test_a_pair_whose_two_orders_are_in_different_batches_counts_both_calls(provider, monkeypatch):
    monkeypatch.setattr(drafts, "MOST_LINES", 1)
    provider.answer = lambda body: Said('{"helpfulness": {"explanation": "Fine.", "score_a": 5, "score_b": 5}}')
    provider.holding = True
    write_jsonl("pair.jsonl", [{"prompt": "Task 0", "output_a": "One", "output_b": "Two"}])
    command = "batch", "--input", "pair.jsonl", "--output", "p.csv", "--mitigate-bias", "--batch-api", "--no-wait"
    for index in range(2):
        llm_judge(*command, code=3)
        provider.finish(list(provider.orders.values())[index])
    llm_judge(*command)
    assert ([row["calls"] for row in read_csv("p.csv")], provider.sizes) == (["2"], [1, 1])


@every_provider
def test_a_full_queue_is_fed_in_batches_that_fit(provider):
    provider.queue_room = 7
    assert judged("--batch-api", worths=[5] * 30).json["ok"] == 30
    assert (tasks_in(provider.billed), provider.files) == (list(range(30)), {})
    provider.queue_room = 0
    judged("--batch-api", name="v2", worths=[6] * 4, code=3)
    provider.queue_room = None
    judged("--batch-api", name="v2", worths=[6] * 4)
    assert provider.sizes[-1] == 4


def test_a_rejected_batch_stops_the_run_with_the_reason(provider):
    provider.holding = True
    judged("--batch-api", "--no-wait", code=3)
    [order] = provider.orders.values()
    order.results, order.rejection = {}, ("model_not_found", "This deployment is not for batches.")
    result = judged("--batch-api", code=3)
    assert "This deployment is not for batches" in result.err
    assert (result.json["status"], result.json["cost_at_most"], provider.files) == ("incomplete", 0, {})


def test_the_cap_holds_while_batches_are_pending_and_over_all_launches(provider):
    flags = "--batch-api", "--input-price", 1000, "--output-price", 1000, "--max-tokens", 100, "--max-cost", 5
    provider.holding = True
    for _ in range(3):
        waiting = judged(*flags, "--no-wait", worths=[5] * 40, code=3).json
    assert (len(provider.sizes), waiting["total_cost"], 3 < waiting["cost_at_most"] <= 5) == (1, 0, True)
    provider.holding = False
    result = judged(*flags, worths=[5] * 40, code=3)
    assert "Raise --max-cost" in result.err
    assert (
        3.5 < result.json["total_cost"] == pytest.approx(len(provider.billed) * 0.175)
        and len(provider.billed) * 0.175 <= 5
    )
    assert judged(*flags[:-1], 50, worths=[5] * 40).json["total_cost"] == pytest.approx(40 * 0.175)


@every_provider
def test_a_cancelled_batch_keeps_what_it_answered(provider):
    provider.holding = True
    run = judged("--batch-api", "--no-wait", code=3).json["run_id"]
    [listed] = llm_judge("batches", "list", "--json").json
    assert (listed["run"], listed["batch"], listed["requests"]) == (run, *provider.orders, 6)
    assert "billed and lost" in llm_judge("experiments", "delete", run, code=2).err
    assert "has ended" in llm_judge("batches", "cancel", "e/v1").err
    assert judged("--resume").json["total_calls"] == 6
    assert (tasks_in(provider.billed), tasks_in(provider.direct), provider.files) == ([0, 1, 2], [3, 4, 5], {})
    assert "no batch to cancel" in llm_judge("batches", "cancel", run, code=2).err


def test_a_launch_whose_batch_is_cancelled_under_it_does_not_send_it_again(provider):
    def cancel(step, when):
        if (step, when) == ("poll", "before") and not provider.billed:
            provider.cancel_order(*provider.orders.values())

    provider.on_step = cancel
    result = judged("--batch-api", code=3)
    assert ("was cancelled" in result.err, result.json["ok"], provider.sizes) == (True, 3, [6])
    assert (judged("--batch-api").json["ok"], provider.sizes, provider.files) == (6, [6, 3], {})


def test_an_outage_is_waited_out(provider):
    outage = [web.Response(status=503) for _ in range(12)]
    provider.on_step = lambda *step: outage.pop() if outage and step == ("poll", "before") else None
    assert (judged("--batch-api").json["ok"], provider.sizes, outage) == (6, [6], [])


def test_a_pending_run_never_passes_a_gate_and_stores_no_text(provider):
    judged()
    provider.holding = True
    gated = "--batch-api", "--no-wait", "--baseline", "e/v1", "--fail-on-regression"
    result = judged(*gated, name="v2", worths=[*WORTHS[:-1], 10], code=3)
    assert (result.json["status"], "--resume" in result.err) == ("waiting", True)
    with sqlite3.connect(".llm_judge/experiments.db") as database:
        stored = "\n".join(database.iterdump())
    assert ("llm-judge-" in stored, "Answer 5" in stored, "sk-9f8e" in stored) == (True, False, False)


@every_provider
def test_an_embedded_image_goes_into_the_batch(provider):
    content = [{"type": "text", "text": "Task 0"}, {"type": "image_url", "image_url": {"url": DOT_URL}}]
    write_jsonl(
        "image.jsonl",
        [{"messages": [{"role": "user", "content": content}, {"role": "assistant", "content": "A dot."}]}],
    )
    llm_judge("batch", "--input", "image.jsonl", "--output", "i.csv", "--batch-api")
    assert DOT_URL.partition(",")[2] in json.dumps(provider.billed)


@pytest.mark.parametrize(
    ("flags", "said"),
    [
        (("--provider", "mock"), "works with the providers"),
        (("--service-tier", "flex"), "service_tier"),
        (("--shards", 2), "shards: 1"),
    ],
)
def test_what_cannot_go_with_a_batch_is_refused(provider, flags, said):
    assert said in judged("--batch-api", *flags, code=2).err


@pytest.mark.parametrize(("key", "said"), [("", "Set OPENAI_API_KEY"), ("sk-wrong", "Check OPENAI_API_KEY")])
def test_a_missing_or_wrong_key_is_named_and_leaves_nothing_pending(provider, monkeypatch, key, said):
    monkeypatch.setenv("OPENAI_API_KEY", key)
    assert said in judged("--batch-api", code=2).err
    assert llm_judge("batches", "list", "--json").json == []
