"""What a run pays: flex, prompt caching, and the estimate of each way of asking."""

import json

import pytest
from aiohttp import web

from judge_pipeline.engine.judging import caller
from judge_pipeline.judges.providers.listing import Listing, bundled_table
from judge_pipeline.settings import Settings
from judge_pipeline_tests.support.commands import write_config
from judge_pipeline_tests.support.judge_server import completion, error

LUNA = "openai/gpt-6-luna"
LONG = "Refunds need an order number. " * 200


def reply(call, **fields):
    return completion(call.verdict(), usage=(1000, 100), model="gpt-6-luna", **fields)


def marked_blocks(call):
    contents = (message["content"] for message in call.body["messages"])
    return [block["text"] for content in contents if isinstance(content, list) for block in content if len(block) > 2]


def test_a_listed_price_has_its_cache_rates_long_prompts_and_tiers():
    price = Listing(bundled_table(), "openai", "gpt-6-luna").price
    assert price.bill(1_000_000 // 10, 0) == pytest.approx(0.01)
    assert price.bill(100_000, 0, read=50_000, written=10_000) == pytest.approx(0.004 + 0.0005 + 0.00125)
    assert price.bill(300_000, 1000) == pytest.approx(0.06 + 0.00075)
    assert price.at("batch").bill(300_000, 1000) == pytest.approx(price.bill(300_000, 1000) / 2)
    assert price.at_most(100_000, 0) == pytest.approx(0.0125)


@pytest.mark.parametrize("stated", [(), ("--input-price", 0.1, "--output-price", 0.5)])
@pytest.mark.parametrize(("served", "share"), [("flex", 0.5), ("default", 1)])
def test_flex_is_billed_as_it_was_served(server, batch, stated, served, share):
    server.script = lambda call: reply(call, service_tier=served)
    result = batch(LUNA, "--service-tier", "flex", "--json", *stated, rows=4)
    assert [call.body["service_tier"] for call in server.calls] == ["flex"] * 4
    assert result.json["cost"] == pytest.approx(4 * 0.00015 * share)
    assert batch(LUNA, "--json", *stated, rows=4).json["calls"] == 0


def test_flex_waits_longer_for_a_reply_and_for_capacity(server, batch, monkeypatch):
    settings = [{}, {"service_tier": "flex"}, {"service_tier": "flex", "timeout": 120}]
    assert [Settings.parse(each).reply_timeout for each in settings] == [120, 900, 120]
    monkeypatch.setattr(caller, "REFUSED_FOR", 0)
    server.script = lambda call: error(429, "Resource unavailable", "resource_unavailable") if call.number < 2 else None
    assert batch(LUNA, "--service-tier", "flex", "--json").json["ok"] == 1


def test_a_judge_without_flex_is_never_asked_at_the_full_price(server, batch):
    server.script = lambda call: error(400, "Invalid service_tier argument") if "service_tier" in call.body else None
    assert "service_tier" in batch(LUNA, "--service-tier", "flex", rows=40, code=3).text
    assert not server.answered


def test_a_provider_without_flex_is_refused_before_any_call(server, batch, monkeypatch):
    monkeypatch.setenv("ANTHROPIC_API_BASE", server.url)
    assert "has no flex tier" in batch("anthropic/claude-haiku-5-5", "--service-tier", "flex", code=2).err
    assert not server.calls


def test_an_azure_deployment_of_any_name_is_asked_for_flex(server, batch, monkeypatch):
    monkeypatch.setenv("AZURE_API_BASE", server.url)
    monkeypatch.setenv("AZURE_API_KEY", "key")
    result = batch("azure/ours", "--service-tier", "flex", "--input-price", 2, "--output-price", 2, "--json", rows=4)
    assert [call.body["service_tier"] for call in server.calls] == ["flex"] * 4
    assert result.json["cost"] == pytest.approx(4 * 120 / 1e6)


def test_a_dry_run_shows_each_price(batch):
    costs = batch(LUNA, "--dry-run", "--json", "--batch-api", rows=50).json
    direct, flex, batched = (costs["estimated_costs"][tier]["low"] for tier in ("direct", "flex", "batch"))
    assert flex == batched == costs["estimated_cost"] == pytest.approx(direct / 2)
    shown = batch(LUNA, "--dry-run", "--reasoning-effort", "none", rows=50).out
    assert f"direct  ${direct:.4f}" in shown
    assert f"batch   ${batched:.4f}  with --batch-api" in shown
    assert "flex" not in batch("openai/gpt-4o", "--dry-run").out


def test_only_a_long_shared_rubric_is_cached_and_only_one_request_writes_it(server, batch):
    server.latency = 0.3
    batch(LUNA, "--instructions", LONG, "--workers", 8, rows=20)
    marks = [marked_blocks(call) for call in server.calls]
    assert all(call.body["prompt_cache_options"] == {"mode": "explicit"} for call in server.calls)
    assert (sum(map(len, marks[:8])), sum(map(len, marks[16:]))) == (1, 4)
    assert all(LONG.strip() in text and "Answer " not in text for each in marks for text in each)


def test_a_short_rubric_and_a_model_that_caches_for_nothing_get_no_mark(server, batch):
    batch(LUNA, rows=5)
    assert all(call.body["prompt_cache_options"] and not marked_blocks(call) for call in server.calls)
    server.calls.clear()
    batch("openai/gpt-4o", "--instructions", LONG, rows=5)
    assert "prompt_cache" not in json.dumps([call.body for call in server.calls])


def test_the_opening_of_an_own_prompt_is_cached_and_its_text_is_unchanged(server, batch):
    server.script = lambda call: '{"explanation": "Fine.", "verdict": "PASS"}'
    own = {"name": "Policy", "prompt": LONG + "\nReply: {{output}}", "choices": {"PASS": 1, "FAIL": 0}}
    batch(LUNA, "--config", write_config(criteria=[own]), "--workers", 1, rows=3)
    assert [marked_blocks(call) for call in server.calls] == [[], [LONG.strip()], [LONG.strip()]]
    sent = "".join(block["text"] for block in server.calls[2].body["messages"][0]["content"])
    assert sent == LONG + "\nReply: Answer 2 (worth 7)"


def test_a_gateway_that_rejects_the_cache_options_is_asked_without(server, batch):
    refusal = "Unrecognized request argument supplied: prompt_cache_options"
    server.script = lambda call: error(400, refusal) if "prompt_cache_options" in call.body else None
    assert batch(LUNA, "--json", rows=6).json["ok"] == 6


def test_claude_is_told_what_to_cache_and_is_billed_for_it(server, batch, monkeypatch):
    monkeypatch.setenv("ANTHROPIC_API_BASE", server.url.removesuffix("/v1"))
    monkeypatch.setenv("ANTHROPIC_API_KEY", "key")
    marked = []

    def answer(call):
        marked.append("cache_control" in call.body["system"][0])
        cached = "cache_read_input_tokens" if sum(marked) > 1 else "cache_creation_input_tokens"
        usage = {"input_tokens": 100, cached: 1900} if marked[-1] else {"input_tokens": 2000}
        content = [{"type": "text", "text": '{"helpfulness": {"explanation": "Fine.", "score": 7}}'}]
        body = {"model": "m", "content": content, "stop_reason": "end_turn", "usage": usage | {"output_tokens": 20}}
        return web.json_response(body)

    server.script = answer
    result = batch("anthropic/claude-haiku-5-5", "--instructions", LONG, "--workers", 1, "--json", rows=5)
    assert marked == [False, True, True, True, True]
    plain, written, read = 2000 + 4 * 100, 1900, 3 * 1900
    assert result.json["cost"] == pytest.approx((0.1 * plain + 0.125 * written + 0.01 * read + 0.5 * 100) / 1e6)


def test_a_tier_without_a_listed_cache_rate_has_the_discount_of_its_prompt_tokens():
    price = Listing(bundled_table(), "azure", "gpt-4.1").price
    assert price.at("batch").bill(10_000, 100, read=9000) == pytest.approx(price.bill(10_000, 100, read=9000) / 2)
