"""Faults that every row would meet stop the run at its start, and are named."""

import asyncio
import http.server
import importlib
import logging
import os
import ssl
import subprocess
import sys
import threading

import pytest

from judge_pipeline.engine.pacing.in_flight_limit import FIRST_WAVE
from judge_pipeline_tests.support.commands import llm_judge, write_jsonl
from judge_pipeline_tests.support.judge_server import error

BOTH = pytest.mark.parametrize("judge", ["openai_compatible", "openai"])


@BOTH
def test_a_rejection_of_every_row_stops_the_run_with_the_reason(server, batch, judge):
    server.script = lambda call: error(400, 'Your "team" may not use this deployment')
    assert 'Your "team" may not use this deployment' in batch(judge, rows=200, code=3).err
    assert len(server.calls) < 4 * FIRST_WAVE


def test_rejected_rows_at_the_start_of_a_file_do_not_keep_the_rest_from_being_judged(server, batch):
    server.script = lambda call: error(400) if any(f"Task {n}\n" in call.prompt for n in range(20)) else None
    assert "resuming tries all the rest" in batch("openai_compatible", rows=50, code=3).err
    assert batch("openai_compatible", "--resume", "--json", rows=50, code=3).json["ok"] == 30


def test_the_reason_lacks_only_the_words_that_every_row_has(server):
    tasks = [f"Xyzzy {word}" for word in ("region", "region", "blocked", "region blocked")]
    write_jsonl("rows.jsonl", [{"prompt": f"{task} {n}", "response": "Plugh"} for n, task in enumerate(tasks)])
    server.script = lambda call: error(400, "Your region is blocked near Xyzzy")
    said = llm_judge("batch", "--input", "rows.jsonl", "--output", "out.csv", code=3).text
    assert "Your region is blocked near *." in said
    assert "Xyzzy" not in said


def test_rejections_that_overtake_a_slow_answer_do_not_stop_the_run(server, batch):
    server.script = lambda call: asyncio.sleep(0.2) if "Task 0\n" in call.prompt else error(400)
    assert batch("openai_compatible", "--workers", "8", "--json", rows=20, code=3).json["ok"] == 1
    assert len(server.calls) == 20


@pytest.mark.parametrize("provider", ["openai", "anthropic", "gemini"])
def test_a_missing_key_is_named(server, batch, monkeypatch, provider):
    monkeypatch.setenv("ANTHROPIC_API_BASE", server.url)
    monkeypatch.setenv("GEMINI_API_BASE", server.url)
    monkeypatch.delenv("OPENAI_API_KEY")
    said = batch(provider, rows=20, code=2).err
    assert f"No API key is set. Check {provider.upper()}_API_KEY." in said
    assert not server.calls


def test_litellm_stays_silent_when_the_program_configures_its_logging(caplog):
    importlib.import_module("judge_pipeline.judges.providers.hosted.through_litellm")
    logger = logging.getLogger("LiteLLM")
    logger.disabled = False  # as `logging.config.dictConfig` leaves it, which Dagster calls
    logger.error("A prompt")
    assert not caplog.records


def test_a_missing_package_is_named(server, batch, monkeypatch):
    monkeypatch.setenv("VERTEXAI_API_BASE", server.url)
    for module in ("google.auth", "google.oauth2"):
        monkeypatch.setitem(sys.modules, module, None)
    assert "pip install google-auth" in batch("vertex_ai/gemini-2.5-flash", rows=20, code=2).err


@pytest.fixture
def self_signed():
    """The address of a server whose certificate nobody vouches for."""
    command = "openssl req -x509 -newkey ec -pkeyopt ec_paramgen_curve:P-256 -nodes -subj /CN=x -keyout key -out cert"
    subprocess.run(command.split(), check=True, capture_output=True)
    context = ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER)
    context.load_cert_chain("cert", "key")
    with http.server.HTTPServer(("127.0.0.1", 0), http.server.BaseHTTPRequestHandler) as server:
        server.socket = context.wrap_socket(server.socket, server_side=True)
        threading.Thread(target=server.serve_forever, args=(0.01,), daemon=True).start()
        yield f"https://127.0.0.1:{server.server_port}/v1"
        server.shutdown()


@BOTH
def test_an_untrusted_certificate_is_named(batch, monkeypatch, self_signed, judge):
    for name in ("JUDGE_OPENAI_BASE_URL", "OPENAI_API_BASE"):
        monkeypatch.setenv(name, self_signed)
    said = batch(judge, rows=20, code=2).err
    assert "certificate is not trusted" in said
    assert "SSL_CERT_FILE" in said


def test_a_hosted_judge_trusts_the_certificate_that_litellm_is_told_to(batch, monkeypatch, self_signed):
    monkeypatch.setenv("OPENAI_API_BASE", self_signed)
    monkeypatch.setenv("SSL_CERT_FILE", os.path.abspath("cert"))
    assert "IP address mismatch" in batch("openai", code=2).err  # which is checked only once it is trusted
