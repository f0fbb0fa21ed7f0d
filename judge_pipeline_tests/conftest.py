import os
import shutil
import socket
from pathlib import Path

import pytest
from hypothesis import settings

from judge_pipeline_tests.support import processes, services
from judge_pipeline_tests.support.judge_server import JudgeServer

settings.register_profile("quick", derandomize=True, deadline=None, max_examples=60, database=None)
settings.load_profile("quick")


@pytest.fixture(autouse=True)
def isolated(tmp_path, monkeypatch):
    """Each test runs in its own folder, with no judge, key or database of the developer's."""
    for name in list(os.environ):
        if name.startswith(("JUDGE_", "DAGSTER_", "OPENAI_", "GITHUB_")) or name.endswith("_API_KEY") or name == "CI":
            monkeypatch.delenv(name)
    monkeypatch.chdir(tmp_path)


@pytest.fixture
def server(isolated, monkeypatch):
    """The configured judge: a loopback server."""
    with JudgeServer() as running:
        for name, value in running.environment.items():
            monkeypatch.setenv(name, value)
        yield running


@pytest.fixture
def only_loopback(monkeypatch):
    """No other host can be looked up, and no proxy or provider's address of the developer's applies."""

    def look_up(host, *rest, resolve=socket.getaddrinfo, **named):
        assert host == "127.0.0.1"
        return resolve(host, *rest, **named)

    monkeypatch.setattr(socket, "getaddrinfo", look_up)
    for name in list(os.environ):
        if name.lower().endswith(("_proxy", "_base_url", "_api_base")) and not name.startswith("JUDGE_"):
            monkeypatch.delenv(name)


@pytest.fixture
def dagster_home(isolated, tmp_path, monkeypatch):
    """A fresh DAGSTER_HOME with the shipped dagster.yaml."""
    home = tmp_path / "dagster_home"
    home.mkdir()
    shutil.copy(Path(__file__).parents[1] / "dagster.yaml", home)
    monkeypatch.setenv("DAGSTER_HOME", str(home))
    return home


@pytest.fixture(scope="session")
def postgres():
    """Shared: a test that stops Postgres starts its own."""
    with services.postgres() as running:
        yield running


@pytest.fixture(scope="session")
def bouncer(postgres):
    with services.pgbouncer(postgres) as running:
        yield running


def pytest_addoption(parser):
    parser.addoption("--no-skips", action="store_true", help="Fail a test that would be skipped.")
    parser.addoption("--no-processes", action="store_true", help="Skip the tests that start a process.")


def pytest_configure(config):
    processes.allowed = not config.getoption("--no-processes")


@pytest.hookimpl(wrapper=True)
def pytest_runtest_makereport(item):
    report = yield
    if report.skipped and item.config.getoption("--no-skips"):
        report.outcome = "failed"
    return report
