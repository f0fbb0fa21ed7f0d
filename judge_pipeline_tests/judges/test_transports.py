"""What each transport makes of a server's reply: its size, its token counts, and whether a failure may be billed."""

import asyncio
import gzip
import json
import socket
import tracemalloc

import pytest
from aiohttp import web

from judge_pipeline.datasets.cases import Case
from judge_pipeline.judges.failures import Cause, JudgeFailure
from judge_pipeline.judges.model import JudgeModel
from judge_pipeline.judges.providers.exchange import Request
from judge_pipeline.judges.providers.hosted.through_litellm import ThroughLiteLLM
from judge_pipeline.judges.providers.http_errors import LARGEST_REPLY
from judge_pipeline.judges.selection import open_provider
from judge_pipeline.settings import RunOptions
from judge_pipeline_tests.support.commands import llm_judge, read_csv, write_rows
from judge_pipeline_tests.support.conversations import DOT, DOT_URL
from judge_pipeline_tests.support.judge_server import completion, error

SENT_BY_LITELLM = "openai, sent by litellm"
MAIN = ["openai_compatible", "openai", SENT_BY_LITELLM, "anthropic", "gemini", "ollama"]
OTHERS = ["azure", "deepseek", "fireworks_ai", "groq", "hosted_vllm", "mistral", "openrouter", "together_ai", "xai"]
MODELS = {"openai": "gpt-4o", "gemini": "gemini-2.5-flash"}
BOMB = gzip.compress(bytes(60_000_000))
ANSWERS = {
    "anthropic": {
        "model": "m",
        "content": [{"type": "text", "text": "Hi"}],
        "stop_reason": "end_turn",
        "usage": {"input_tokens": 100, "output_tokens": 20},
    },
    "gemini": {
        "candidates": [{"content": {"role": "model", "parts": [{"text": "Hi"}]}, "finishReason": "STOP"}],
        "usageMetadata": {"promptTokenCount": 100, "candidatesTokenCount": 20, "totalTokenCount": 120},
    },
    "ollama": {"message": {"role": "assistant", "content": "Hi"}, "prompt_eval_count": 100, "eval_count": 20},
}


@pytest.fixture
def ask(server, only_loopback, monkeypatch):
    """One request through a provider. Returns its reply, or its failure."""

    def ask(name, url=server.url, timeout=30, image=None, by_litellm=False):
        by_litellm, name = by_litellm or name == SENT_BY_LITELLM, name.partition(",")[0]
        monkeypatch.setattr(ThroughLiteLLM, "only_translates", not by_litellm)
        url = url.removesuffix("/v1") if name == "ollama" else url
        monkeypatch.setenv("JUDGE_OPENAI_BASE_URL" if name == "openai_compatible" else f"{name.upper()}_BASE_URL", url)
        monkeypatch.setenv(f"{name.upper()}_API_KEY", "key")
        judge = JudgeModel(provider=name, model=MODELS.get(name, "m"), endpoint=url, temperature=0, max_tokens=100)
        provider = open_provider(judge, RunOptions(timeout=timeout))

        text, images = ("Xyzzy [image one]", {"one": image}) if image else ("Xyzzy", {})
        case = Case(0, "0", text, ("Plugh",), (), "", "ab" * 16, images=images)

        async def send():
            try:
                await provider.open()
                return await provider.send(Request("Rubric", text, 100, case), {"max_tokens": 100})
            except JudgeFailure as failure:
                return failure
            finally:
                await provider.close()

        return asyncio.run(send())

    return ask


def answer(name):
    return json.dumps(ANSWERS[name]).encode() if name in ANSWERS else completion("Hi").body


def sent(body, status=200, encoding="identity"):
    return web.Response(
        body=body, status=status, content_type="application/json", headers={"Content-Encoding": encoding}
    )


def endless(status=200):
    async def chunks():
        for _ in range(3000):  # 200 MB, so that a transport without a limit fails the test and not the machine
            yield b" " * 65536

    return web.Response(body=chunks(), status=status, content_type="application/json")


def drop(call):
    call.transport.abort()
    return ""


def break_off(call):
    call.transport.write(b"HTTP/1.1 200 OK\r\nContent-Length: 99\r\n\r\n{")
    call.transport.close()
    return ""


@pytest.mark.parametrize("name", MAIN + OTHERS)
def test_a_reply_may_fill_the_limit_once_decompressed_and_no_more(server, ask, name):
    server.script = lambda call: sent(gzip.compress(answer(name).ljust(LARGEST_REPLY), 1), encoding="gzip")
    reply = ask(name)
    assert (reply.text, reply.input_tokens, reply.output_tokens) == ("Hi", 100, 20)
    server.script = lambda call: sent(answer(name).ljust(LARGEST_REPLY + 1))
    assert ask(name).cause is Cause.TOO_LARGE


@pytest.mark.parametrize("name", MAIN)
@pytest.mark.parametrize(
    "response", [endless, lambda: endless(500), lambda: sent(BOMB, encoding="gzip")], ids=["reply", "error", "gzip"]
)
def test_a_huge_reply_fails_in_bounded_memory(server, ask, name, response):
    ask(name)  # imports what it needs
    server.script = lambda call: response()
    tracemalloc.start()
    try:
        failure = ask(name)
        peak = tracemalloc.get_traced_memory()[1]
    finally:
        tracemalloc.stop()
    assert (failure.cause, failure.maybe_billed, "4 MB" in str(failure)) == (Cause.TOO_LARGE, True, True)
    assert peak < 8 * LARGEST_REPLY


def test_a_huge_reply_fails_only_its_row_and_is_not_asked_for_again(server):
    server.script = lambda call: endless() if "Task 1\n" in call.prompt else None
    llm_judge("batch", "--input", write_rows("rows.jsonl", [7] * 3), "--output", "out.csv", code=3)
    assert ["4 MB" in row["error"] for row in read_csv("out.csv")] == [False, True, False]
    assert len(server.calls) == 3


@pytest.mark.parametrize("name", MAIN)
@pytest.mark.parametrize(
    ("script", "billed"),
    [
        (drop, True),
        (break_off, True),
        (lambda call: web.Response(text="<html>Log in</html>", content_type="text/html"), True),
        (lambda call: error(200), True),
        (lambda call: error(200, code="invalid_api_key"), True),
        (lambda call: sent(b"not gzip", encoding="gzip"), True),
        (lambda call: error(400), False),
        (lambda call: web.Response(status=422), False),
        (lambda call: error(429), False),
        (lambda call: error(500), False),
        (lambda call: error(504), False),
    ],
    ids=["dropped", "broken off", "html", "error as 200", "key as 200", "garbled", "400", "422", "429", "500", "504"],
)
def test_whether_a_failure_may_have_been_billed(server, ask, name, script, billed):
    server.script = script
    assert ask(name).maybe_billed is billed


@pytest.mark.parametrize("name", MAIN)
def test_a_timeout_may_have_been_billed_and_a_refused_connection_was_not(server, ask, name):
    server.script = lambda call: asyncio.sleep(60)
    failure = ask(name, timeout=0.1)
    assert (failure.cause, failure.maybe_billed) == (Cause.TIMEOUT, True)
    with socket.socket() as unused:
        unused.bind(("127.0.0.1", 0))
        failure = ask(name, f"http://127.0.0.1:{unused.getsockname()[1]}/v1")
    assert (failure.cause, failure.maybe_billed) == (Cause.UNREACHABLE, False)


def test_ollama_gets_no_request_but_the_chat(server, ask, monkeypatch):
    monkeypatch.setitem(MODELS, "ollama", "never-seen:1b")
    server.script = lambda call: sent(answer("ollama"))
    assert (ask("ollama").text, len(server.calls)) == ("Hi", 1)


@pytest.mark.parametrize("name", MAIN + OTHERS)
def test_judge_headers_are_sent_as_headers(server, ask, name, monkeypatch):
    monkeypatch.setenv("JUDGE_HEADERS", '{"X-Team": "ultramarine"}')
    server.script = lambda call: sent(answer(name))
    assert ask(name).text == "Hi"
    [call] = server.calls
    assert (call.headers["X-Team"], "ultramarine" in json.dumps(call.body)) == ("ultramarine", False)


@pytest.mark.parametrize("name", MAIN)
def test_the_proxy_variable_is_obeyed(server, ask, name, monkeypatch):
    monkeypatch.setenv("http_proxy", server.url.removesuffix("/v1"))
    server.script = lambda call: sent(answer(name))
    with socket.socket() as unused:
        unused.bind(("127.0.0.1", 0))
        assert ask(name, f"http://127.0.0.1:{unused.getsockname()[1]}/v1").text == "Hi"


@pytest.mark.parametrize("name", ["openai_compatible", "openai", SENT_BY_LITELLM])
@pytest.mark.parametrize(
    ("counts", "tokens", "priced"),
    [
        ({"completion_tokens": 20, "total_tokens": 120}, 20, True),
        ({"completion_tokens": 20}, 20, True),
        ({"completion_tokens": 20, "total_tokens": 5}, 20, True),
        ({"completion_tokens": 20, "total_tokens": 1020}, 920, False),
        ({"completion_tokens": 0, "total_tokens": 1020}, 920, False),
        ({"total_tokens": 1020}, 920, False),
        ({"completion_tokens": 0, "total_tokens": 100}, None, False),
        ({"completion_tokens": 0}, None, False),
        ({}, None, False),
        ({"prompt_tokens": 0, "completion_tokens": 20, "total_tokens": 120}, 20, False),
    ],
)
def test_reply_tokens_include_reasoning_and_are_never_free(server, ask, name, counts, tokens, priced):
    body = json.loads(answer(name)) | {"model": "gpt-4o", "usage": {"prompt_tokens": 100} | counts}
    server.script = lambda call: web.json_response(body)
    reply = ask(name)
    assert (reply.output_tokens, reply.cost is not None) == (tokens, priced and name == SENT_BY_LITELLM)


@pytest.mark.parametrize(("thoughts", "priced"), [({"thoughtsTokenCount": 900}, True), ({}, False)])
def test_geminis_thinking_is_counted_once(server, ask, thoughts, priced):
    usage = ANSWERS["gemini"]["usageMetadata"] | {"totalTokenCount": 1020} | thoughts
    server.script = lambda call: web.json_response(ANSWERS["gemini"] | {"usageMetadata": usage})
    assert ask("gemini").output_tokens == 920
    reply = ask("gemini", by_litellm=True)
    assert (reply.output_tokens, reply.cost is not None) == (920, priced)


@pytest.mark.parametrize("name", MAIN + OTHERS)
def test_an_image_is_sent_whole_or_not_at_all_and_is_never_downloaded(server, ask, name):
    server.script = lambda call: sent(answer(name))
    address = "https://127.0.0.1:9/door.png"
    embedded, remote = ask(name, image=DOT_URL), ask(name, image=address)
    bodies = [json.dumps(call.body) for call in server.calls]
    if name == "deepseek":
        assert (embedded.cause, remote.cause, bodies) == (Cause.IMAGES, Cause.IMAGES, [])
    elif name in ("gemini", "ollama"):
        assert (embedded.text, remote.cause, [DOT in body for body in bodies]) == ("Hi", Cause.IMAGE_URLS, [True])
    else:
        assert (embedded.text, remote.text, DOT in bodies[0], address in bodies[1]) == ("Hi", "Hi", True, True)


@pytest.mark.parametrize("name", ["openai_compatible", "openai"])
@pytest.mark.parametrize(
    ("status", "message", "cause"),
    [
        (400, "Invalid content type. image_url is only supported by certain models.", Cause.IMAGES),
        (500, "image input is not supported - hint: you may need to provide the mmproj", Cause.IMAGES),
        (400, "m is not a multimodal model", Cause.IMAGES),
        (404, "No endpoints found that support image input", Cause.IMAGES),
        (400, "This model does not support images.", Cause.IMAGES),
        (400, "You uploaded an unsupported image. Please make sure your image is valid.", Cause.REJECTED),
        (400, "Error while downloading https://127.0.0.1:9/door.png?sig=SECRET", Cause.REJECTED),
    ],
)
def test_a_judge_that_takes_no_images_is_told_from_one_bad_image(server, ask, name, status, message, cause):
    server.script = lambda call: error(status, message)
    failure = ask(name, image="https://127.0.0.1:9/door.png?sig=SECRET")
    assert failure.cause is cause
    assert "SECRET" not in str(failure)
