"""The refusals of particular providers, and replies in an unusual place."""

import json

import pytest
from aiohttp import web

from judge_pipeline.engine.pacing.in_flight_limit import FIRST_WAVE
from judge_pipeline_tests.support.commands import read_csv
from judge_pipeline_tests.support.judge_server import completion, error

OPENROUTER = pytest.mark.parametrize("judge", ["openai_compatible", "openrouter"])


def scores():
    return [row["helpfulness_score"] for row in read_csv("out.csv")]


def edited(call, choice=None, usage=None):
    body = json.loads(completion(call.verdict()).body)
    body["choices"][0] |= choice or {}
    body["usage"] |= usage or {}
    return web.json_response(body)


@pytest.mark.parametrize(
    ("message", "from_call"),
    [
        ("The compiled grammar is too large, which would cause performance issues", 1),
        ("The specified schema produces a constraint that has too many states for serving", 1),
        ("JSON mode is not enabled for models/gemma", 0),
    ],
)
def test_a_refused_schema_is_stepped_down_from(server, batch, message, from_call):
    def script(call):
        refused = call.number >= from_call and call.body["response_format"]["type"] == "json_schema"
        return error(400, message) if refused else None

    server.script = script
    batch("openai_compatible", "--workers", "1", rows=3)
    assert (scores(), server.calls[-1].body["response_format"]) == (["7.0"] * 3, {"type": "json_object"})


@pytest.mark.parametrize(
    ("body", "words"),
    [
        ({"error": {"message": "User location is not supported.", "status": "FAILED_PRECONDITION"}}, "This location"),
        ({"message": "The provided model identifier is invalid."}, "does not know this model"),
        ({"message": "On-demand throughput isn't supported. Retry with an inference profile."}, "the profile's id"),
    ],
)
def test_a_refusal_of_the_account_or_model_stops_the_first_wave(server, batch, body, words):
    server.script = lambda call: web.json_response(body, status=400)
    assert words in batch("openai_compatible", rows=50, code=2).err
    assert len(server.calls) <= FIRST_WAVE


@pytest.mark.parametrize("judge", ["openai_compatible", "groq"])
@pytest.mark.parametrize(("generated", "room"), [("max completion tokens reached", 5120), ("{invalid_api_key", 1280)])
def test_json_that_groq_withheld_is_asked_for_again(server, batch, judge, generated, room):
    body = {
        "error": {"message": "Failed to generate JSON.", "code": "json_validate_failed", "failed_generation": generated}
    }
    server.script = lambda call: None if call.number else web.json_response(body, status=400)
    batch(judge)
    _, again = server.calls
    assert (scores(), again.body["max_tokens"], "could not be used" in again.prompt) == (["7.0"], room, room == 1280)


@OPENROUTER
def test_openrouters_budget_in_flight_is_waited_for(server, batch, judge):
    body = {"error": {"message": "Insufficient credits", "metadata": {"limit_source": "openrouter_in_flight_budget"}}}
    server.script = lambda call: (
        None if call.number else web.json_response(body, status=402, headers={"Retry-After": "0.01"})
    )
    batch(judge)
    assert (scores(), len(server.calls)) == (["7.0"], 2)


@OPENROUTER
def test_an_error_inside_a_choice_is_retried_and_the_stated_cost_counts(server, batch, judge):
    broken = {"error": {"code": 502, "message": "Upstream fell over"}}
    server.script = lambda call: edited(call, None if call.number else broken, {"cost": 0.25})
    assert batch(judge, "--json").json["cost"] == 0.25
    assert [call.prompt for call in server.calls] == [server.calls[0].prompt] * 2


@pytest.mark.parametrize("judge", ["openai_compatible", "openai"])
def test_without_a_system_role_one_user_message_is_sent(server, batch, judge):
    server.script = lambda call: error(400, "System role not supported") if len(call.body["messages"]) > 1 else None
    batch(judge)
    (system, user), [merged] = (call.body["messages"] for call in server.calls)
    assert (scores(), merged) == (["7.0"], {"role": "user", "content": f"{system['content']}\n\n{user['content']}"})


@pytest.mark.parametrize("judge", ["openai_compatible", "openai"])
@pytest.mark.parametrize(
    ("after", "finish", "score"), [("", "stop", "7.0"), (" Or less?", "stop", ""), ("", "length", "")]
)
def test_a_verdict_that_ends_the_reasoning_is_read_and_a_draft_is_not(server, batch, judge, after, finish, score):
    server.script = lambda call: completion("", finish, message={"reasoning_content": f"So: {call.verdict()}{after}"})
    batch(judge, code=0 if score else 3)
    assert (scores(), len(server.calls)) == ([score], 1 if score else 2)
