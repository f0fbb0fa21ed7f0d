"""Judges and providers as they really behave. Both HTTP providers pass the same tests."""

import asyncio
import json
import random
import socket
from collections import Counter
from pathlib import Path

import pytest
from aiohttp import web

from judge_pipeline.engine.judging import caller
from judge_pipeline.engine.pacing.in_flight_limit import FIRST_WAVE
from judge_pipeline_tests.support.commands import llm_judge, read_csv, write_jsonl, write_rows
from judge_pipeline_tests.support.judge_server import completion, error

KEY = "sk-verysecret1234567890"


@pytest.fixture(params=["openai_compatible", "openai"])
def judge(request, server, monkeypatch):
    """The server, reached directly and through litellm."""
    monkeypatch.setattr(caller, "FIRST_BACKOFF", 0.005)
    for name, value in {
        "JUDGE_PROVIDER": request.param,
        "JUDGE_MODEL": "judge",
        "JUDGE_OPENAI_API_KEY": f"{KEY}\n",
        "OPENAI_API_KEY": f"{KEY}\n",
        "OPENAI_BASE_URL": server.url,
    }.items():
        monkeypatch.setenv(name, value)
    return server


def batch(*flags, rows=1, code=0):
    write_rows("rows.jsonl", [7] * rows)
    return llm_judge("batch", "--input", "rows.jsonl", "--output", "out.csv", "--experiment", "e", *flags, code=code)


def only_row():
    [row] = read_csv("out.csv")
    return row


def test_a_plain_reply(judge):
    run_id = batch("--json").json["run_id"]
    [call] = judge.calls
    assert call.headers["Authorization"] == f"Bearer {KEY}"
    assert call.body["response_format"]["json_schema"]["schema"]["required"] == ["helpfulness"]
    assert (only_row()["helpfulness_score"], only_row()["input_tokens"], only_row()["cost"]) == ("7.0", "100", "")
    shown = llm_judge("experiments", "show", run_id, "--json").json
    assert shown["reported_models"] == ["judge-2027"]
    assert shown["sent"] == {"temperature": 0, "max_tokens": 1280, "response_format": "json_schema"}


def test_a_wrapped_reply_takes_one_call(judge):
    judge.script = lambda call: f'<think>{{"score": 1}}?</think>```json\n{call.verdict("Has `ticks`.")}\n```'
    batch()
    assert (len(judge.calls), only_row()["helpfulness_explanation"]) == (1, "Has `ticks`.")


def test_a_bad_score_is_asked_for_once_more_with_the_reason(judge):
    judge.script = lambda call: call.verdict().replace("7", "85") if call.number == 0 else None
    batch()
    assert "was 85, and must be an integer from 1 to 10" in judge.calls[1].prompt
    assert (only_row()["helpfulness_score"], only_row()["calls"], only_row()["input_tokens"]) == ("7.0", "2", "200")


def test_a_row_that_stays_bad_fails_and_is_not_reused(judge):
    judge.script = lambda call: call.verdict().replace("7", "NaN")
    batch(code=3)
    assert (len(judge.calls), only_row()["ok"], only_row()["overall_score"]) == (2, "False", "")
    judge.script = None
    Path("out.csv.checkpoint.jsonl").unlink()
    assert batch("--run-name", "other", "--json").json["calls"] == 1


def test_a_cut_reply_gets_more_room_once(judge):
    judge.script = lambda call: completion(call.verdict()[:20] if call.number else "", "length")
    batch(code=3)
    assert [call.body["max_tokens"] for call in judge.calls] == [1280, 5120]
    assert "truncated" in only_row()["error"]


def test_a_judge_that_always_needs_more_room_is_not_paid_twice_a_row(judge):
    judge.script = lambda call: completion("", "length") if call.body["max_tokens"] < 2000 else None
    batch("--workers", "1", rows=30)
    assert len(judge.calls) < 36


@pytest.mark.parametrize(
    ("response", "cause"),
    [
        (lambda: error(400, "Blocked", "content_filter"), "refused"),
        (lambda: completion(None, message={"refusal": "I cannot."}), "refused"),
        (lambda: completion("", "content_filter"), "refused"),
        (lambda: error(400, "This model's maximum context length is 10 tokens"), "context_exceeded"),
        (lambda: error(413, "Request too large", "rate_limit_exceeded"), "context_exceeded"),
    ],
)
def test_a_refused_or_oversized_row_fails_at_once_and_alone(judge, response, cause):
    judge.script = lambda call: response() if "Task 1\n" in call.prompt else None
    summary = batch("--json", rows=3, code=3).json
    assert (len(judge.calls), summary["ok"]) == (3, 2)
    assert [(group["cause"], group["ids"]) for group in summary["failures"]] == [(cause, ["r1"])]


def test_rejected_parameters_are_adapted_once_and_recorded(judge):
    def script(call):
        if "temperature" in call.body:
            return error(400, "Unsupported value: 'temperature' does not support 0 with this model.")
        if "max_tokens" in call.body:
            return error(400, "Unsupported parameter: 'max_tokens'. Use 'max_completion_tokens' instead.")
        return error(400, "response_format is not supported") if "response_format" in call.body else None

    judge.script = script
    run_id = batch("--workers", "1", "--json", rows=10).json["run_id"]
    assert len(judge.calls) <= 10 + 4 * 2
    sent = llm_judge("experiments", "show", run_id, "--json").json["sent"]
    assert sent == {"max_completion_tokens": 1280, "response_format": "prompt only"}


@pytest.mark.parametrize(
    ("response", "code", "words"),
    [
        (lambda: error(401, f"Incorrect API key provided: {KEY}"), 2, "rejected the API key"),
        (lambda: error(403), 2, "denied access"),
        (lambda: error(404, "No such thing", "model_not_found"), 2, "does not know this model"),
        (lambda: error(429, "You exceeded your current quota", "insufficient_quota"), 3, "out of credit or quota"),
        (lambda: error(429, "Limit on requests per day (RPD)"), 3, "out of credit or quota"),
        (lambda: error(429, "Slow down", headers={"retry-after": "7200"}), 3, "a wait of 120 minutes"),
    ],
)
def test_a_fault_that_every_row_would_meet_stops_the_first_wave(judge, response, code, words):
    judge.script = lambda call: response()
    result = batch(rows=100, code=code)
    assert result.err.count(words) == 1
    assert KEY not in result.text
    assert len(judge.calls) <= FIRST_WAVE
    judge.script = None
    assert batch("--resume", "--json", rows=100).json["ok"] == 100


def test_a_403_fails_only_its_row_once_the_key_has_worked(judge):
    judge.script = lambda call: error(403, "Blocked") if "Task 5\n" in call.prompt else None
    for flags in ((), ("--resume",)):
        assert batch("--workers", "1", "--json", *flags, rows=30, code=3).json["ok"] == 29


def test_a_judge_that_never_answers_stops_the_run_soon(server):
    server.script = lambda call: asyncio.sleep(60)
    assert "seems to be down" in batch("--timeout", "0.1", "--max-attempts", "3", rows=500, code=3).err
    assert len(server.calls) <= 2 * FIRST_WAVE


def test_an_unreachable_judge_stops_the_run(judge, monkeypatch):
    with socket.socket() as unused:
        unused.bind(("127.0.0.1", 0))
        for name in ("JUDGE_OPENAI_BASE_URL", "OPENAI_BASE_URL"):
            monkeypatch.setenv(name, f"http://127.0.0.1:{unused.getsockname()[1]}/v1")
        assert "Cannot connect" in batch(rows=100, code=2).err


def drop(call):
    call.transport.abort()
    return ""


@pytest.mark.parametrize(
    "fault",
    [
        lambda call: error(429, headers={"retry-after": "0.05"}),
        lambda call: error(500),
        lambda call: error(529),
        drop,
        lambda call: asyncio.sleep(60),
        lambda call: web.Response(text="<html>Gateway login</html>", content_type="text/html"),
        lambda call: web.json_response({"error": {"message": "Upstream fell over"}}),
    ],
    ids=["429", "500", "529", "dropped", "hang", "html", "error as 200"],
)
def test_passing_faults_are_outlasted(judge, fault):
    judge.script = lambda call: fault(call) if call.number in (0, 3) else None
    assert batch("--timeout", "2", "--json", rows=5).json["ok"] == 5


def test_retry_after_is_honoured_while_other_rows_go_on(judge):
    times = []

    def script(call):
        times.append((asyncio.get_running_loop().time(), "Task 0\n" in call.prompt))
        return error(429, headers={"retry-after": "1"}) if call.number == 0 else None

    judge.script = script
    batch("--workers", "1", rows=3)
    first, second = (when for when, is_first_row in times if is_first_row)
    assert second - first >= 1
    assert not times[1][1]


@pytest.mark.parametrize("status", [400, 500])
def test_an_echo_of_the_key_or_the_prompt_is_kept_nowhere(judge, status):
    write_jsonl("secret.jsonl", [{"prompt": "Xyzzyplugh?", "response": "Frobnitz"}])
    judge.script = lambda call: error(status, f"{call.headers['Authorization']} sent {call.prompt}")
    result = llm_judge("batch", "--input", "secret.jsonl", "--output", "out.csv", "--experiment", "e", code=3)
    Path("secret.jsonl").unlink()
    kept = result.text.encode() + b"".join(path.read_bytes() for path in Path().rglob("*") if path.is_file())
    assert f"HTTP {status}" in only_row()["error"]
    assert not [word for word in (KEY, "Xyzzyplugh", "Frobnitz") if word.encode() in kept]


def test_odd_characters_go_to_the_judge_and_come_back(judge):
    texts = ["a\u2028b\x85c", "nul \0", "{output} {{x}} {#", "cut \ud83d"]
    write_jsonl("odd.jsonl", [{"prompt": "Say it", "response": text} for text in texts])
    judge.script = lambda call: call.verdict(f"It said {''.join(texts)}")
    llm_judge("batch", "--input", "odd.jsonl", "--output", "out.jsonl", "--experiment", "e", "--report", "report.html")
    assert all(any(text.replace("\ud83d", "\ufffd") in call.prompt for call in judge.calls) for text in texts)
    assert [json.loads(line)["ok"] for line in Path("out.jsonl").read_text().splitlines()] == [True] * 4


def test_a_fifth_of_requests_failing_costs_almost_no_row(server, monkeypatch):
    monkeypatch.setattr(caller, "FIRST_BACKOFF", 0.005)
    chance, faults = random.Random(0), [lambda call: error(500), lambda call: error(503), lambda call: error(429), drop]
    server.script = lambda call: chance.choice(faults)(call) if chance.random() < 0.2 else None
    batch("--max-attempts", "3", rows=5000, code=3)
    assert 4900 < Counter(row["ok"] for row in read_csv("out.csv"))["True"] < 5000
    assert batch("--resume", "--json", rows=5000).json["ok"] == 5000
    assert batch("--no-reuse", "--json", rows=5000).json["ok"] >= 4995


def test_a_judge_that_is_down_is_not_asked_about_every_row(server, monkeypatch):
    monkeypatch.setattr(caller, "FIRST_BACKOFF", 0.005)
    server.script = lambda call: error(503)
    assert "seems to be down" in batch(rows=5000, code=3).err
    assert len(server.calls) < 2000


def test_ollama_is_told_not_to_cut_the_prompt(server, monkeypatch):
    def script(call):
        message = {"role": "assistant", "content": call.verdict()} if "messages" in call.body else {}
        return web.json_response({"model": "m", "message": message, "done": True, "prompt_eval_count": 9})

    monkeypatch.setenv("OLLAMA_API_BASE", server.url.removesuffix("/v1"))
    server.script = script
    batch("--provider", "ollama", "--model", "m")
    [body] = [call.body for call in server.calls if "messages" in call.body]
    assert (body["truncate"], body["shift"], body["options"]["num_ctx"]) == (False, False, 16384)


@pytest.mark.parametrize(
    ("text", "times", "tokens", "cut"),
    [
        ("word ", 10_000, 4096, True),
        ("word ", 40_000, 16_000, True),
        ("字", 40_000, 16_386, True),
        ("word ", 10_000, 0, True),
        ("word ", 2_700, 2_900, False),
        ("word ", 16_000, 16_300, False),
        ("слово ", 2_500, 2_900, False),
        ("x\n" + " " * 40, 900, 2_900, False),
    ],
)
def test_a_prompt_that_ollamas_v1_endpoint_cut_is_no_score_and_a_whole_one_is(server, text, times, tokens, cut):
    write_jsonl("long.jsonl", [{"prompt": "Sum up", "response": text * times}])
    server.script = lambda call: completion(call.verdict(), usage=(tokens, 20), system_fingerprint="fp_ollama")
    llm_judge("batch", "--input", "long.jsonl", "--output", "out.csv", code=3 if cut else 0)
    assert ("--provider ollama" in only_row()["error"], only_row()["overall_score"] == "") == (cut, cut)
