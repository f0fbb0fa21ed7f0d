"""Where requests go, by which proxy, and with which headers."""

import json
import os
import socket
from pathlib import Path
from unittest import mock

import pytest

from judge_pipeline_tests.support.judge_server import error

BOTH = pytest.mark.parametrize("judge", ["openai_compatible", "openai"])


@pytest.fixture
def nowhere():
    """A loopback address that refuses connections."""
    with socket.socket() as unused:
        unused.bind(("127.0.0.1", 0))
        yield f"http://127.0.0.1:{unused.getsockname()[1]}/v1"


@pytest.mark.parametrize(
    ("provider", "called", "passed_over"),
    [
        ("groq", "GROQ_BASE_URL", None),
        ("groq", "GROQ_API_BASE", "GROQ_BASE_URL"),
        ("mistral", "MISTRAL_API_BASE", None),
        ("mistral", "MISTRAL_AZURE_API_BASE", "MISTRAL_API_BASE"),
        ("openai", "OPENAI_BASE_URL", "OPENAI_API_BASE"),
    ],
)
def test_the_recorded_address_is_the_one_called(server, batch, monkeypatch, nowhere, provider, called, passed_over):
    monkeypatch.delenv("GROQ_API_BASE")
    monkeypatch.setenv(called, server.url)
    if passed_over:
        monkeypatch.setenv(passed_over, nowhere)
    server.script = lambda call: error(400)
    batch(provider, code=3)
    header = json.loads(Path("out.csv.checkpoint.jsonl").read_text().splitlines()[0])
    assert (header["judge"]["endpoint"], len(server.calls)) == (server.url, 1)


@BOTH
def test_a_proxy_in_dot_env_is_used(server, batch, monkeypatch, nowhere, judge):
    for name in ("JUDGE_OPENAI_BASE_URL", "OPENAI_API_BASE"):
        monkeypatch.setenv(name, nowhere)
    proxy = f"HTTP_PROXY={server.url.removesuffix('/v1')}\n"
    with mock.patch.dict(os.environ):  # .env is exported for litellm
        Path(".env").write_text(proxy + "NO_PROXY=127.0.0.1\n")
        assert "Cannot connect" in batch(judge, code=2).err
    with mock.patch.dict(os.environ):
        Path(".env").write_text(proxy)
        assert batch(judge, "--json").json["ok"] == len(server.calls) == 1


@BOTH
def test_headers_are_kept_nowhere_and_change_no_run(server, batch, monkeypatch, judge):
    run_id = batch(judge, "--dry-run", "--json", "--experiment", "e", rows=5).json["run_id"]
    monkeypatch.setenv("JUDGE_HEADERS", '{"Authorization": "Token ultramarine"}')
    server.script = lambda call: error(400, f"Who is {call.headers['Authorization'].split()[1]}?")
    said = batch(judge, "--experiment", "e", rows=5, code=3).text
    assert server.calls[0].headers.getall("Authorization") == ["Token ultramarine"]
    server.script = None
    assert batch(judge, "--json", "--experiment", "e", "--report", "r.html", rows=5).json["run_id"] == run_id
    kept = said.encode() + b"".join(path.read_bytes() for path in Path().rglob("*") if path.is_file())
    assert b"ultramarine" not in kept


@pytest.mark.parametrize("value", ["X: hush", '["hush"]', '{"X": 1}', '{"X": "hush\\nY: 1"}', '{"X Y": "hush"}'])
def test_bad_headers_are_refused_without_being_shown(server, batch, monkeypatch, value):
    monkeypatch.setenv("JUDGE_HEADERS", value)
    said = batch("openai_compatible", code=2).text
    assert ("JUDGE_HEADERS must be a JSON object" in said, "hush" in said, server.calls) == (True, False, [])
