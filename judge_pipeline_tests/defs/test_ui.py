"""The Dagster UI, in a real browser."""

import contextlib
import re
import time
import urllib.request
from pathlib import Path

import dagster as dg
from playwright.sync_api import expect

from judge_pipeline_tests.support.browser import chromium
from judge_pipeline_tests.support.commands import ROOT, llm_judge, started, wait_for, write_rows
from judge_pipeline_tests.support.services import spare_port

PATIENCE = 120_000
JOBS = "/locations/judge_pipeline/jobs"


def is_up(url):
    try:
        return urllib.request.urlopen(f"{url}/server_info").status == 200
    except OSError:
        return False


@contextlib.contextmanager
def opened_ui(env=None):
    port = spare_port()
    url = f"http://127.0.0.1:{port}"
    with (
        chromium() as browser,
        started("dagster", "dev", "-w", ROOT / "workspace.yaml", "-p", port, env=env, log="dev.log"),
    ):
        wait_for(lambda: is_up(url))
        page = browser.new_page(viewport={"width": 1440, "height": 1000}, base_url=url)
        page.set_default_timeout(PATIENCE)
        page.route(re.compile(r"^https?://(?!127\.0\.0\.1)"), lambda route: route.abort())
        yield page


def sees(page, text):
    expect(page.get_by_text(text).first).to_be_visible(timeout=PATIENCE)


def open_top_run(page):
    page.goto("/runs")
    page.locator('a[href^="/runs/"]').filter(has_text=re.compile(r"^[0-9a-f]{8}")).first.click()


def test_one_launch_is_one_run_that_can_be_terminated_and_resumed(instance, server):
    server.latency = 0.3
    config = f"{{input: {Path(write_rows('slow.jsonl', [7] * 300)).absolute()}, experiment: slow, workers: 2}}"
    with opened_ui() as page:
        page.goto(f"{JOBS}/evaluate_file/playground")
        sees(page, "fail_on_regression: false")
        page.locator(".CodeMirror").first.evaluate("(editor, text) => editor.CodeMirror.setValue(text)", config)
        sees(page, "All defaults expanded")
        page.get_by_role("button", name="Launch run").click()
        wait_for(lambda: server.answered > 4)

        open_top_run(page)
        page.get_by_role("button", name="Terminate").click()
        page.get_by_role("button", name=re.compile("Terminate 1 run")).click()
        wait_for(lambda: instance.get_runs()[0].status is dg.DagsterRunStatus.CANCELED)
        paid = len(server.calls)
        time.sleep(1)
        assert len(server.calls) == paid == llm_judge("experiments", "show", "slow/slow", "--json").json["ok"] < 300

        server.latency = 0
        open_top_run(page)
        page.get_by_role("button", name=re.compile("Re-execute all")).click()
        sees(page, "RUN_SUCCESS")
        sees(page, "slow/slow: gate: not applied (no baseline)")
    assert (len(server.calls), len(instance.get_runs())) == (300, 2)


def test_two_experiments_stand_side_by_side_with_what_ci_recorded(instance, server):
    for experiment, worths in (("chat", (9, 9, 2)), ("search", (4, 4, 8))):
        Path("watched", experiment).mkdir(parents=True)
        for number, worth in enumerate(worths):
            path = write_rows(f"{experiment}{number}.jsonl", [worth] * 12 + [7] * 28)
            baseline = ("--baseline", f"{experiment}/v{number - 1}") if number else ()
            llm_judge("batch", "--input", path, "--experiment", experiment, "--run-name", f"v{number}", *baseline)
    with opened_ui({"JUDGE_WATCH_DIR": str(Path("watched").absolute())}) as page:
        wait_for(lambda: instance.get_latest_materialization_event(dg.AssetKey(["search", "comparison"])))
        for experiment, verdict in (("search", "improvement"), ("chat", "regression")):
            page.goto(f"/assets/{experiment}/comparison")
            expect(page.locator("tr", has_text=re.compile("^verdict"))).to_contain_text(verdict, timeout=PATIENCE)
            page.get_by_role("button", name="Plots").click()
            expect(page.locator("canvas").first).to_be_visible(timeout=PATIENCE)
        page.goto("/assets/chat/comparison")
        page.get_by_text("Show Markdown").click()
        sees(page, "worse r11")

        page.goto(f"{JOBS}/judge_run")
        page.get_by_role("button", name="Materialize all").click()
        page.get_by_text("Select a partition or create one").click()
        page.get_by_text(re.compile("^chat-v2-")).filter(visible=True).last.click()
        page.get_by_text("Launch runs to materialize").click()
        page.get_by_role("button", name="Launch 1 run").click()
        wait_for(lambda: instance.get_runs_count(dg.RunsFilter(statuses=[dg.DagsterRunStatus.SUCCESS])))
