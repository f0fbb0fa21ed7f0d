"""What a run makes of a model's end of service and of its reasoning."""

from datetime import date, timedelta

import pytest

from judge_pipeline.judges.model import JudgeModel
from judge_pipeline.judges.providers.listing import Listing, bundled_table
from judge_pipeline_tests.support.judge_server import completion

LUNA = "openai/gpt-6-luna"


@pytest.mark.parametrize(("days", "verb"), [(-5, "ended"), (60, "ends"), (62, None)])
def test_a_judge_near_its_end_is_warned_of_with_its_successor(batch, monkeypatch, days, verb):
    ends = date.today() + timedelta(days)
    entry = {"litellm_provider": "openai", "deprecation_date": str(ends), "successor_model": "heir"}
    monkeypatch.setitem(bundled_table(), "elder", entry)
    said = " ".join(batch("openai/elder", "--dry-run").text.split())
    assert f"openai/elder {verb} on {ends}. Move to heir" in said if verb else "warning" not in said


@pytest.mark.parametrize(
    ("effort", "temperature", "notices"),
    [(None, None, [True, True]), ("low", None, [False, True]), ("none", 0, [False, False])],
)
def test_the_effort_is_sent_and_only_requests_that_left_are_calls(server, batch, effort, temperature, notices):
    result = batch(LUNA, "--json", *(["--reasoning-effort", effort] if effort else []), rows=5)
    sent = [(call.body.get("reasoning_effort"), call.body.get("temperature")) for call in server.calls]
    assert (sent, result.json["calls"]) == ([(effort, temperature)] * 5, 5)
    assert [words in " ".join(result.err.split()) for words in ("default effort", "it samples")] == notices


def test_another_effort_is_judged_afresh_and_is_not_comparable(server, batch):
    batch("openai_compatible", "--experiment", "e", "--run-name", "v1")
    gated = "--experiment", "e", "--baseline", "e/v1", "--fail-on-regression"
    result = batch("openai_compatible", *gated, "--reasoning-effort", "low", code=3)
    assert "reasoning effort (unset -> low)" in " ".join(result.text.split())
    assert [call.body.get("reasoning_effort") for call in server.calls] == [None, "low"]


def test_an_effort_left_unset_is_not_stored():
    judge = JudgeModel(provider="p", model="m", endpoint=None, temperature=0, max_tokens=1)
    assert "reasoning_effort" not in judge.model_dump_json()


def test_an_effort_that_the_model_lacks_is_refused_before_any_call(server, batch):
    assert "does not take the reasoning effort" in batch(LUNA, "--reasoning-effort", "minimal", code=2).err
    assert not server.calls


@pytest.mark.parametrize(
    ("model", "marks", "effort", "reasons"),
    [
        ("m", {}, None, True),
        ("m", {"default_reasoning_effort": "none"}, None, False),
        ("m", {"default_reasoning_effort": "none"}, "low", True),
        ("claude", {}, None, False),
        ("claude", {"thinking_on_by_default": True}, None, True),
        ("claude", {"thinking_always_on": True}, "none", True),
    ],
)
def test_whether_a_listed_model_reasons(model, marks, effort, reasons):
    table = {model: {"litellm_provider": "p", "supports_reasoning": True} | marks}
    assert Listing(table, "p", model).reasons(effort) is reasons


def test_the_estimate_for_a_judge_that_reasons_is_a_range_that_holds_its_cost(server, batch):
    plain = batch(LUNA, "--dry-run", "--json", "--reasoning-effort", "none", rows=5).json
    assert plain["estimated_cost"] == plain["estimated_cost_high"]
    dry = batch(LUNA, "--dry-run", "--json", rows=5).json
    assert f"to ${dry['estimated_cost_high']:.4f}" in batch(LUNA, "--dry-run", rows=5).out
    server.script = lambda call: completion(call.verdict(), usage=(400, 1200), model="gpt-6-luna")
    assert dry["estimated_cost"] < batch(LUNA, "--json", rows=5).json["cost"] < dry["estimated_cost_high"]


def test_a_run_stops_if_its_first_rows_all_run_out_of_room(server, batch):
    server.script = lambda call: completion("", "length")
    assert "--reasoning-effort" in batch("openai_compatible", rows=200, code=2).err
    assert len(server.calls) < 40
    server.script = lambda call: None if "Task 2\n" in call.prompt else completion("", "length")
    assert batch("openai_compatible", "--json", rows=20, code=3).json["ok"] == 1
