"""Requests that litellm only drafts, or that are filled into a template, are those that it would have sent."""

import asyncio
import json
from dataclasses import replace

import pytest
from aiohttp import web

from judge_pipeline.datasets.cases import Case
from judge_pipeline.engine.judging.budget import cost_of
from judge_pipeline.judges.model import JudgeModel
from judge_pipeline.judges.parameters import Parameters
from judge_pipeline.judges.providers.exchange import Request
from judge_pipeline.judges.providers.hosted.shortcut import ROUTES
from judge_pipeline.judges.providers.hosted.templates import HttpRequest, Shaped, Templates
from judge_pipeline.judges.providers.hosted.through_litellm import CALLBACKS, ThroughLiteLLM, litellm
from judge_pipeline.judges.selection import open_provider
from judge_pipeline.scorers.replies import strict_object
from judge_pipeline.settings import RunOptions
from judge_pipeline_tests.support.commands import run, write_rows
from judge_pipeline_tests.support.conversations import DOT_URL
from judge_pipeline_tests.support.judge_server import completion

MODELS = {
    "anthropic": "claude-sonnet-4-6",
    "azure": "gpt-4o",
    "gemini": "gemini-2.5-flash",
    "groq": "openai/gpt-oss-120b",
    "mistral": "mistral-large-latest",
    "openai": "gpt-4o",
    "openrouter": "openai/gpt-4o",
    "together_ai": "openai/gpt-oss-120b",
    "xai": "grok-4",
}
TEXTS = ["One", "Two", ' "Três" \\ \n\t\x00\x7f\u2028 \U0001f600 </s> ', "Rubric", "JSON " * 2000, "{}"]
VERDICT = '{"score": 7}'
CASE = Case(0, "0", "Task", ("Output",), (), "", "ab" * 16)
REQUEST = Request("Rubric " * 1500, "", 100, CASE, strict_object({"score": {"type": "integer"}}))


def answer(provider, model):
    """A reply to a prompt of 3,000 tokens, of which 2,000 were cached."""
    if provider == "anthropic":
        usage = {"input_tokens": 1000, "cache_read_input_tokens": 2000, "output_tokens": 20, "inference_geo": "us"}
        return {
            "model": model,
            "content": [{"type": "text", "text": VERDICT}],
            "stop_reason": "end_turn",
            "usage": usage,
        }
    if provider == "gemini":
        usage = {"promptTokenCount": 3000, "cachedContentTokenCount": 2000, "candidatesTokenCount": 20}
        candidate = {"content": {"role": "model", "parts": [{"text": VERDICT}]}, "finishReason": "STOP"}
        return {"modelVersion": model, "candidates": [candidate], "usageMetadata": usage | {"totalTokenCount": 3020}}
    body = json.loads(completion(VERDICT, usage=(3000, 20), model=model).body)
    body["usage"]["prompt_tokens_details"] = {"cached_tokens": 2000}
    return body


@pytest.fixture
def send(server, only_loopback, monkeypatch):
    """Send requests in turn. Returns the provider, its replies, and how many requests litellm saw."""
    seen, acompletion = [], litellm.acompletion
    monkeypatch.setattr(litellm, "acompletion", lambda **asked: seen.append(1) or acompletion(**asked))

    def send(name, requests, model=None):
        model = model or MODELS[name]
        monkeypatch.setenv(f"{name.upper()}_BASE_URL", server.url)
        monkeypatch.setenv(f"{name.upper()}_API_KEY", "sk-9f8e7d6c")
        server.script = server.script or (lambda call: web.json_response(answer(name, model)))
        judge = JudgeModel(provider=name, model=model, endpoint=server.url, temperature=0, max_tokens=100)
        provider, parameters = open_provider(judge, RunOptions()), Parameters(judge)

        async def send_all():
            await provider.open()
            try:
                return [await provider.send(request, parameters.build(request)) for request in requests]
            finally:
                await provider.close()

        seen.clear()
        return provider, asyncio.run(send_all()), len(seen)

    return send


def plain_requests():
    return [replace(REQUEST, material=text) for text in TEXTS]


@pytest.mark.parametrize("name", ROUTES)
def test_the_same_bytes_are_sent_and_the_same_reply_and_cost_are_read(server, send, monkeypatch, name):
    monkeypatch.setenv("JUDGE_HEADERS", '{"X-Team": "blue"}')
    shapes = [{}, {"max_tokens": 400}, {"system_role": False}]
    if name == "anthropic":
        shapes.append({"cache_mark": {"cache_control": {"type": "ephemeral"}}})
    requests = [replace(request, **shape) for request in plain_requests() for shape in shapes]
    provider, quick, drafted = send(name, requests)
    monkeypatch.setattr(ThroughLiteLLM, "only_translates", False)
    _, slow, sent = send(name, requests)
    assert (drafted, sent) == (2 * len(shapes), len(requests))
    arrived = [(call.path, sorted((k.lower(), v) for k, v in call.headers.items()), call.raw) for call in server.calls]
    assert arrived[: len(requests)] == arrived[len(requests) :]
    ours, theirs = quick[-1], slow[-1]
    assert replace(ours, headers={}, tier=None) == replace(theirs, headers={}, tier=None, cost=None)
    if provider.price:
        assert cost_of(ours, provider.price) == pytest.approx(theirs.cost)


def test_litellm_drafts_each_request_with_an_image_or_a_blank_text(server, send):
    pictured = replace(REQUEST, material="See [image one]", case=replace(CASE, images={"one": DOT_URL}))
    _, _, drafted = send("openai", [*plain_requests(), pictured, pictured, pictured, replace(REQUEST, material=" ")])
    assert (drafted, server.calls[-2].images) == (6, [DOT_URL])


def test_litellm_sends_each_request_for_a_program_that_has_a_callback(send, monkeypatch):
    heard = []

    class Logger(litellm.integrations.custom_logger.CustomLogger):
        async def async_log_success_event(self, kwargs, response_obj, start_time, end_time):
            heard.append(kwargs["messages"][-1]["content"])

    for name in CALLBACKS:  # litellm copies a callback into its other lists
        monkeypatch.setattr(litellm, name, [])
    litellm.callbacks.append(Logger())
    send("openai", plain_requests())
    assert heard == TEXTS


def test_litellm_sends_each_request_that_does_not_carry_the_fixed_key(server, send, monkeypatch):
    monkeypatch.setenv("JUDGE_HEADERS", '{"Authorization": "Bearer other"}')
    assert send("openai", plain_requests())[2] == len(server.calls) == len(TEXTS)


def test_litellm_reads_a_verdict_that_it_asked_for_as_a_tool_call(server, send):
    def script(call):
        function = {"name": call.body["tools"][0]["function"]["name"], "arguments": VERDICT}
        return completion(None, message={"tool_calls": [{"id": "1", "type": "function", "function": function}]})

    server.script = script
    assert [reply.text for reply in send("groq", plain_requests(), "unlisted")[1]] == [VERDICT] * len(TEXTS)


def test_a_redirect_is_followed(server, send):
    server.script = lambda call: (
        completion(VERDICT) if "moved" in call.path else web.Response(status=307, headers={"Location": "/moved"})
    )
    assert [reply.text for reply in send("openai", plain_requests())[1]] == [VERDICT] * len(TEXTS)


@pytest.mark.parametrize(
    ("headers", "body", "learned"),
    [
        (lambda text: {}, lambda text: [text], True),
        (lambda text: {"signature": text}, lambda text: [text], False),
        (lambda text: {}, lambda text: [text, len(text)], False),
        (lambda text: {}, lambda text: [text.upper()], False),
        (lambda text: {}, lambda text: [text, text], False),
    ],
)
def test_a_template_is_learned_only_if_nothing_but_the_text_differs(headers, body, learned):
    templates = Templates()
    for text in ("one", "one", "three"):
        assert templates.fill(Shaped(b"shape", "new")) is None
        templates.learn(Shaped(b"shape", text), HttpRequest("url", headers(text), json.dumps(body(text)).encode()))
    assert templates.fill(Shaped(b"shape", "new")) == (HttpRequest("url", {}, b'["new"]') if learned else None)


def test_a_run_that_reuses_every_row_says_the_same_of_its_judge_and_loads_no_client(server, batch):
    assert "it samples" in " ".join(batch("openai/gpt-6-luna", rows=3).text.split())
    again = "--input", write_rows("again.jsonl", [7] * 3), "--output", "again.csv", "--model", "gpt-6-luna"
    printed = run("llm-judge", "batch", *again, "--provider", "openai", env={"PYTHONPROFILEIMPORTTIME": "1"})
    imported = {line.rpartition("|")[2].strip() for line in printed.splitlines()}
    assert ("it samples" in printed, len(server.calls)) == (True, 3)
    assert imported & {"pandas", "litellm", "aiohttp"} == {"pandas"}
