import json
import time
from datetime import UTC, datetime
from email.utils import formatdate

import pytest

from judge_pipeline.datasets.cases import Case
from judge_pipeline.judges.failures import Cause
from judge_pipeline.judges.providers.exchange import Request
from judge_pipeline.judges.providers.http_errors import classify
from judge_pipeline.judges.providers.limits import retry_after, seconds
from judge_pipeline.scorers.scale.prompt import material


def failure_of(status, message, code=None, output="Zanzibar"):
    row = Case(0, "0", "Name an island", (output,), (), "", "ab" * 16)
    body = json.dumps({"error": {"message": message, "code": code}})
    return classify(status, body, {}, Request("You are an impartial judge.", material(row), 100, row))


@pytest.mark.parametrize(
    ("status", "message", "code", "cause"),
    [
        (429, "You exceeded your current quota", "insufficient_quota", Cause.QUOTA),
        (429, "You exceeded your current quota. quotaId: GenerateRequestsPerMinute", None, Cause.RATE_LIMITED),
        (429, "You exceeded your current quota. quotaId: GenerateRequestsPerDayPerProject", None, Cause.QUOTA),
        (429, "Rate limit reached on tokens per day (TPD): Limit 200000", "rate_limit_exceeded", Cause.QUOTA),
        (429, "No.", "enforced_spend_limit_reached", Cause.QUOTA),
        (400, "Your credit balance is too low to access the API", None, Cause.QUOTA),
        (402, "No.", None, Cause.QUOTA),
        (498, "No flex capacity", None, Cause.RATE_LIMITED),
        (529, "Overloaded", None, Cause.PROVIDER_ERROR),
        (413, "Request too large on tokens per minute", "rate_limit_exceeded", Cause.CONTEXT),
        (400, "This model's maximum context length is 8192 tokens. Lower max_tokens.", None, Cause.CONTEXT),
        (400, "request (5000 tokens) exceeds the available context size", None, Cause.CONTEXT),
        (400, "API key not valid. Please pass a valid API key.", None, Cause.KEY),
        (403, "Your input was flagged by moderation", None, Cause.REFUSED),
        (403, "No.", None, Cause.FORBIDDEN),
        (400, "Output blocked by content filtering policy", None, Cause.REFUSED),
        (400, "The model `gpt-9` does not exist", None, Cause.MODEL),
        (400, "Unsupported value: 'temperature' does not support 0 with this model", None, Cause.PARAMETER),
        (400, "Something else", None, Cause.REJECTED),
    ],
)
def test_errors_are_read_by_their_words(status, message, code, cause):
    assert failure_of(status, message, code).cause is cause


def test_echoed_text_does_not_change_what_an_error_means():
    text = "Handle insufficient_quota and invalid_api_key"
    assert failure_of(500, f"Crashed on: {text}", output=text).cause is Cause.PROVIDER_ERROR


def test_the_servers_message_is_shown_unless_it_may_be_an_echo(monkeypatch):
    monkeypatch.setenv("SOME_API_KEY", "sk-9f8e7d6c5b4a")
    monkeypatch.setenv("JUDGE_OPENAI_BASE_URL", "http://localhost/v1?key=tops3cret")
    assert "System role not supported" in str(failure_of(400, "System role not supported"))
    for echo in (
        "Cannot read Zanzi...",
        "Bad header sk-9f***5b4a",
        "No route for ?key=tops3cret",
        "At: You are an impartial judge",
    ):
        assert str(failure_of(400, echo)) == "The provider rejected the request (HTTP 400)."


def test_waits_are_read_in_every_notation():
    assert [seconds(text) for text in ("20", "1.5", "6m0s", "2m59.5s", "250ms", "soon", "")] == [
        *(20, 1.5, 360, 179.5, 0.25, None, None)
    ]
    later = time.time() + 1000
    assert seconds(formatdate(later, usegmt=True)) == pytest.approx(1000, abs=100)
    assert seconds(datetime.fromtimestamp(later, UTC).isoformat()) == pytest.approx(1000, abs=100)
    assert retry_after({}, '"retrydelay": "17s"') == 17
    assert retry_after({"retry-after-ms": "40", "retry-after": "1"}, "") == 0.04
