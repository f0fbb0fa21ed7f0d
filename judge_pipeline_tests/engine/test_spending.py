import random
from pathlib import Path

import pytest

from judge_pipeline_tests.support.commands import llm_judge, read_csv, write_config, write_jsonl, write_rows
from judge_pipeline_tests.support.judge_server import completion, error

PRICES = ("--input-price", "10", "--output-price", "50")
COST_A_CALL = (100 * 10 + 20 * 50) / 1e6


def batch(path, *flags, code=0):
    return llm_judge("batch", "--input", path, "--experiment", "e", "--json", *flags, code=code).json


def test_a_new_version_pays_only_for_its_changed_rows_in_any_experiment(server):
    batch(write_rows("v1.jsonl", [7] * 100))
    summary = batch(write_rows("v2.jsonl", [7] * 95 + [2] * 5), "--experiment", "other")
    assert (summary["calls"], summary["reused"], len(server.calls)) == (5, 95, 105)
    assert summary["models"]["all"]["mean_score"] == pytest.approx((95 * 6 + 5 * 1) / 900)


def test_launching_the_same_thing_again_is_the_same_run_and_free(server):
    first, again = (batch(write_rows("v1.jsonl", [7] * 5)) for _ in range(2))
    assert (again["run_id"], again["calls"], len(server.calls)) == (first["run_id"], 0, 5)


@pytest.mark.parametrize("shards", [1, 3])
def test_identical_rows_are_judged_once(server, shards):
    rows = [{"id": index, "prompt": "Same", "response": f"(worth {index % 2 + 1})"} for index in range(10)]
    summary = batch(write_jsonl("rows.jsonl", rows), "--output", "out.csv", "--shards", shards)
    assert (summary["calls"], summary["reused"]) == (2, 8)
    assert [row["helpfulness_score"] for row in read_csv("out.csv")] == ["1.0", "2.0"] * 5


@pytest.mark.parametrize(
    "flags",
    [
        ("--model", "m"),
        ("--criteria", "Tone"),
        ("--instructions", "Hm"),
        ("--temperature", "1"),
        ("--max-tokens", "99"),
    ],
)
def test_any_change_to_the_judge_misses(server, flags):
    batch(write_rows("rows.jsonl", [7] * 3))
    assert batch("rows.jsonl", *flags)["calls"] == 3


def test_no_reuse_is_a_new_run_each_time(server):
    write_rows("rows.jsonl", [7] * 3)
    runs = [batch("rows.jsonl"), batch("rows.jsonl", "--no-reuse"), batch("rows.jsonl", "--no-reuse")]
    assert (len({each["run_id"] for each in runs}), len(server.calls)) == (3, 9)


def test_without_an_experiment_the_users_store_is_read_and_not_written(server):
    baseline = batch(write_rows("v1.jsonl", [7] * 10))["run_id"]
    write_rows("v2.jsonl", [7] * 9 + [8])
    summary = llm_judge("benchmark", "v2.jsonl", "--baseline", baseline, "--json").json
    assert (summary["calls"], summary["comparison"]["pairs"]) == (1, 10)
    assert llm_judge("benchmark", "v1.jsonl", "--json").json["calls"] == 0
    assert [run["run_id"] for run in llm_judge("experiments", "runs", "--json").json] == [baseline]


def test_cost_counts_repairs_and_is_unknown_without_a_price_or_usage(server):
    write_rows("rows.jsonl", [7] * 3)
    server.script = lambda call: "Sorry?" if call.number == 0 else None
    config = write_config(input_price=10, output_price=50)
    assert batch("rows.jsonl", "--config", config)["cost"] == pytest.approx(4 * COST_A_CALL)
    assert "unknown" in llm_judge("benchmark", "rows.jsonl", "--no-reuse").out
    server.script = lambda call: completion(call.verdict(), usage=None)
    assert batch("rows.jsonl", "--no-reuse", *PRICES)["cost"] is None


def test_litellm_prices_a_listed_model_and_no_other(server, monkeypatch):
    monkeypatch.setenv("OPENAI_BASE_URL", server.url)
    monkeypatch.setenv("OPENAI_API_KEY", "unused")
    write_rows("rows.jsonl", [7])
    assert batch("rows.jsonl", "--provider", "openai", "--model", "gpt-4o")["cost"] == pytest.approx(450 / 1e6)
    assert batch("rows.jsonl", "--provider", "openai", "--model", "unlisted")["cost"] is None


def test_a_dry_run_makes_no_call_and_stores_nothing(server):
    write_rows("v2.jsonl", [7] * 8 + [2] * 2)
    assert batch("v2.jsonl", "--dry-run")["estimated_cost"] is None
    assert not Path(".llm_judge").exists()
    batch(write_rows("v1.jsonl", [7] * 10))
    dry = batch("v2.jsonl", "--dry-run", *PRICES)
    assert (dry["to_judge"], dry["reused"], len(server.calls)) == (2, 8, 10)
    assert dry["estimated_cost"] == pytest.approx((dry["estimated_input_tokens"] * 10 + 2 * 60 * 50) / 1e6)
    assert len(llm_judge("experiments", "runs", "--json").json) == 1


@pytest.mark.parametrize("shards", [1, 2])
def test_the_cap_holds_with_requests_in_flight_and_across_launches(server, shards):
    write_rows("rows.jsonl", [7] * 200)
    server.latency = 0.01
    server.script = lambda call: completion(call.verdict(), usage=(400, call.body["max_tokens"]))
    flags = (*PRICES, "--max-tokens", "100", "--workers", "64", "--shards", shards)
    for _ in range(2):
        summary = batch("rows.jsonl", *flags, "--max-cost", "1", code=3)
        assert 0.9 < summary["total_cost"] == pytest.approx(len(server.calls) * 0.009)
        assert summary["total_cost"] <= 1
    assert (batch("rows.jsonl", *flags, "--max-cost", "5")["ok"], len(server.calls)) == (200, 200)


@pytest.mark.parametrize(
    "response",
    [lambda call: completion(call.verdict(), usage=None), lambda call: completion("Sorry?", usage=(400, 100))],
    ids=["no usage", "rows that keep failing"],
)
def test_relaunching_does_not_renew_the_cap(server, response):
    write_jsonl("rows.jsonl", [{"id": n, "prompt": f"Task {n // 2}", "response": "Same"} for n in range(12)])
    server.script = response
    for _ in range(5):
        batch("rows.jsonl", *PRICES, "--max-tokens", "100", "--max-cost", "0.1", code=3)
    assert 0 < len(server.calls) * 0.009 <= 0.1


def test_the_cap_counts_calls_made_before_the_price_was_known(server):
    write_rows("rows.jsonl", [7] * 100)
    server.script = lambda call: error(400) if "Task 99" in call.prompt else None
    batch("rows.jsonl", code=3)
    batch("rows.jsonl", *PRICES, "--max-cost", 99 * COST_A_CALL, code=3)
    assert len(server.calls) == 100


def test_a_cap_needs_a_price(server):
    write_rows("rows.jsonl", [7])
    assert "input_price" in llm_judge("benchmark", "rows.jsonl", "--max-cost", "1", code=2).err
    assert not server.calls


def test_early_stop_settles_a_regression_cheaply_and_resumes_to_the_full_run(server):
    chance = random.Random(0)
    before = [chance.randint(5, 9) for _ in range(1500)]
    baseline = batch(write_rows("v1.jsonl", before))["run_id"]
    after = [worth + chance.choice([-3, -2, -1, 1]) for worth in before]
    flags = (write_rows("v2.jsonl", after), "--baseline", baseline, "--fail-on-regression")
    early = batch(*flags, "--early-stop", code=1)
    assert (early["status"], early["comparison"]["method"]) == ("stopped_early", "early stopping")
    assert early["calls"] <= 150
    again = llm_judge("experiments", "compare", baseline, early["run_id"], "--fail-on-regression", "--json", code=1)
    assert again.json == early["comparison"] | {"gate": early["gate"]}
    assert "stopped early" in llm_judge("experiments", "pin", early["run_id"], code=2).err
    full = batch(*flags, code=1)
    assert (full["status"], full["total_calls"]) == ("complete", 1500)
    assert early["comparison"]["ci"][0] < full["comparison"]["change"] < early["comparison"]["ci"][1]
