from importlib import import_module

import pytest

from judge_pipeline_tests.support.batches.running import QUICK, SERVERS


@pytest.fixture
def provider(request, isolated, only_loopback, monkeypatch):
    """The configured judge: a stand-in for OpenAI, or for the provider that the test is given."""
    module, name = SERVERS[getattr(request, "param", "openai")]
    for owner, constant, value in QUICK:
        monkeypatch.setattr(import_module(owner), constant, value)
    with getattr(import_module(f"judge_pipeline_tests.support.batches.{module}"), name)() as running:
        for variable, value in (running.environment | {"JUDGE_MODEL": running.judge}).items():
            monkeypatch.setenv(variable, value)
        yield running
    assert not running.faults
