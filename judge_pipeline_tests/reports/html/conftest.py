import os
from pathlib import Path

import pytest

from judge_pipeline.reports.report import write_report
from judge_pipeline_tests.reports.html import experiment
from judge_pipeline_tests.support.browser import chromium
from judge_pipeline_tests.support.judge_server import JudgeServer


@pytest.fixture(scope="module")
def browser():
    """Not for the session: Playwright keeps an event loop running, beside which other tests cannot start theirs."""
    with chromium() as running:
        yield running


@pytest.fixture
def visit(browser, store):
    """Opens a report, or a file. The test fails if the page logs an error, opens a dialog or asks for anything."""
    page, events = browser.new_page(offline=True), []
    page.set_default_timeout(15_000)
    page.on("request", lambda request: request.is_navigation_request() or events.append(request.url))
    for event in ("console", "pageerror", "dialog"):
        page.on(event, lambda happened: events.append(str(happened)))

    def open_report(report):
        if not isinstance(report, str | Path):
            write_report("report.html", report, store)
            report = "report.html"
        page.goto(Path(report).resolve().as_uri())
        return page

    yield open_report
    page.close()
    assert events == []


@pytest.fixture(scope="session")
def desk_folder(tmp_path_factory):
    """Where `experiment.judge_both` ran, once for all tests."""
    folder = tmp_path_factory.mktemp("desk")
    with pytest.MonkeyPatch.context() as patch, JudgeServer(script=experiment.script) as server:
        patch.setattr(os, "environ", {"PATH": os.environ["PATH"], **server.environment})
        patch.chdir(folder)
        experiment.judge_both()
    return folder


@pytest.fixture
def desk(visit, desk_folder, monkeypatch):
    """That experiment's report, opened. Commands find its store."""
    monkeypatch.setenv("JUDGE_DB_PATH", str(desk_folder / ".llm_judge/experiments.db"))
    return visit(desk_folder / "report.html")
