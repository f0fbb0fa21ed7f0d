"""The Dagster UI, in a real browser."""

import re
import urllib.request

import dagster as dg
from playwright.sync_api import expect

from judge_pipeline_tests.support.browser import chromium
from judge_pipeline_tests.support.commands import EVALUATE_FILE, ROOT, run, started, wait_for, write_config
from judge_pipeline_tests.support.services import spare_port

PATIENCE = 120_000


def is_up(url):
    try:
        return urllib.request.urlopen(f"{url}/server_info").status == 200
    except OSError:
        return False


def test_a_newcomer_evaluates_a_sample_resumes_it_and_reads_the_verdict(dagster_home):
    port = spare_port()
    url = f"http://127.0.0.1:{port}"
    with (
        chromium() as browser,
        started("dagster", "dev", "-w", ROOT / "workspace.yaml", "-p", port, log="dev.log"),
    ):
        wait_for(lambda: is_up(url))
        page = browser.new_page(viewport={"width": 1440, "height": 1000})
        page.set_default_timeout(PATIENCE)
        page.route(re.compile(r"^https?://(?!127\.0\.0\.1)"), lambda route: route.abort())

        def sees(text):
            expect(page.get_by_text(text).first).to_be_visible(timeout=PATIENCE)

        page.goto(f"{url}/locations/judge_pipeline/jobs/evaluate_sample/playground")
        sees("Record the run under this experiment.")
        page.get_by_role("button", name="Launch run").click()
        sees("RUN_SUCCESS")

        worse = ROOT / "docs/examples/general_qa_v2.jsonl"
        run(*EVALUATE_FILE, write_config(input=str(worse), provider="mock", experiment="samples", run_name="v2"))
        page.goto(f"{url}/assets/run_summary")
        sees("18 of 18 judged")
        sees("worst rows")
        page.get_by_role("button", name="Plots").click()
        expect(page.locator("canvas").first).to_be_visible(timeout=PATIENCE)

        page.goto(f"{url}/assets/comparison")
        expect(page.locator("tr", has_text="verdict")).to_contain_text("regression", timeout=PATIENCE)
        page.get_by_text("Show Markdown").click()
        sees("rows regressed")

        page.goto(f"{url}/locations/judge_pipeline/jobs/judge_run")
        page.get_by_role("button", name="Materialize all").click()
        page.get_by_text("Select a partition or create one").click()
        page.get_by_text(re.compile("^samples-v2-")).filter(visible=True).last.click()
        page.get_by_text("Launch runs to materialize").click()
        page.get_by_role("button", name="Launch 1 run").click()
        with dg.DagsterInstance.get() as instance:
            done = dg.RunsFilter(job_name="judge_run", statuses=[dg.DagsterRunStatus.SUCCESS])
            wait_for(lambda: instance.get_runs_count(done) == 3)
