from dataclasses import replace
from datetime import UTC, datetime
from pathlib import Path

import pytest

from judge_pipeline.reports.html import rows
from judge_pipeline.reports.report import write_report
from judge_pipeline.reports.terminal import plain
from judge_pipeline.store.records import Status
from judge_pipeline_tests.reports.scenarios import MARKUP, example, hidden_fall, marked_up_report, stored_report
from judge_pipeline_tests.reports.showcase import showcase
from judge_pipeline_tests.support.browser import chromium
from judge_pipeline_tests.support.factories import make_judged, make_run


@pytest.fixture(scope="module")
def browser():
    with chromium() as running:
        yield running


@pytest.fixture
def visit(browser, store):
    """Opens a report. The test fails if the page logs an error, opens a dialog or asks for anything."""
    page, events = browser.new_page(offline=True), []
    page.on("request", lambda request: request.is_navigation_request() or events.append(request.url))
    for event in ("console", "pageerror", "dialog"):
        page.on(event, lambda happened: events.append(str(happened)))

    def open_report(report):
        write_report("report.html", report, store)
        page.goto(Path("report.html").resolve().as_uri())
        return page

    yield open_report
    page.close()
    assert events == []


def table(page):
    return page.locator("#rows tbody tr").evaluate_all(
        "rows => rows.map(row => [...row.cells].map(c => c.textContent))"
    )


def ids(page):
    return [row[0] for row in table(page)]


def sort_by(page, name):
    page.get_by_role("button", name=name).click()


def test_moved_rows_show_both_explanations_side_by_side(visit, store):
    page = visit(stored_report(store, *example()))
    assert page.inner_text("h1") == "Regression"
    reasons = ["Helpfulness 7/10 As seen in v1.", "Helpfulness 1/10 As seen in v2."]
    assert table(page)[0] == ["qa-1", "0.667", "0.000", "-0.667", *reasons]
    left, right = (page.locator("td.reasons").nth(index).bounding_box() for index in (0, 1))
    assert left["y"] == right["y"] and left["x"] < right["x"]


def test_rows_sort_filter_and_turn_pages(visit, store):
    page = visit(stored_report(store, *hidden_fall()))
    assert page.inner_text("#count") == "1 to 10 of 60"
    sort_by(page, "change")
    assert table(page)[0][:5] == ["qa-31", "chat", "0.500", "0.800", "+0.300"]
    sort_by(page, "id")
    page.click("#next")
    assert ids(page) == [f"qa-{number}" for number in range(11, 21)]
    page.get_by_role("searchbox").fill("QA-3")
    assert page.inner_text("#count") == "1 to 10 of 11"
    page.get_by_label("category").select_option("safety")
    assert ids(page) == ["qa-3", "qa-30"]
    assert page.is_disabled("#next") and page.is_disabled("#previous")
    page.get_by_label("direction").select_option("Better")
    assert page.inner_text("#count") == "No row matches."
    page.get_by_label("category").select_option(index=0)
    page.get_by_role("searchbox").fill("seen in v2")
    assert page.inner_text("#count") == "1 to 10 of 30"


def test_a_large_run_keeps_the_extremes_and_says_what_it_left_out(visit, store, monkeypatch):
    monkeypatch.setattr(rows, "LISTED", 6)
    monkeypatch.setattr(rows, "EXPLAINED", 3)
    before = make_judged([0.5] * 9, columns={"helpfulness_explanation": list("abcdefghi")})
    page = visit(stored_report(store, before, make_judged([0.4, 0.9, 0, 0.1, 0.2, 0.3, 0.35, 0.45, 0.5], name="v2")))
    reasons = {row[0]: row[4].removeprefix("Helpfulness 5.5/10 ") for row in table(page)}
    absent = dict.fromkeys(("qa-5", "qa-6", "qa-7"), "Not in this page.")
    assert reasons == {"qa-3": "c", "qa-4": "d", **absent, "qa-2": "b"}
    assert "Of 8 rows, the page lists 6 and explains the 3 that moved most." in page.inner_text("#rows")


def test_a_pairwise_run_without_a_baseline_lists_its_weakest_rows(visit, store):
    page = visit(stored_report(store, None, make_judged([1, 1, None], [2 / 3, 0, None])))
    assert table(page)[0] == ["qa-2", "1.000", "0.000", "Helpfulness 10/10 vs 1/10 As seen in v1."]
    assert page.inner_text("#count") == "1 to 2 of 2"


def test_markup_stays_text(visit, store):
    page = visit(marked_up_report(store))
    assert page.locator("img").count() == 0
    assert page.locator("script").count() == 2
    assert table(page)[0][:3] == [f"{MARKUP}0", f"{MARKUP}x", f"{MARKUP}1"]
    assert table(page)[0][-1] == f"Helpfulness 1.9/10 {MARKUP}"
    for part in ("nav", "#comparison", "#results", "#audit"):
        assert plain(MARKUP) in page.text_content(part)
    assert "</script><img src=x" in page.text_content("#trend")


def test_plots_put_each_figure_where_it_belongs(visit, store):
    page = visit(stored_report(store, *hidden_fall()))

    def places(selector, attribute):
        return [float(each.get_attribute(attribute).rstrip("%")) for each in page.locator(selector).all()]

    assert places("header .interval.plain circle", "cx") == [50]
    assert places("#comparison .interval circle", "cx") == pytest.approx([100 / 14, 1300 / 14], abs=0.01)
    assert places(".histogram .other rect", "height") == [0] * 5 + [100] + [0] * 4
    assert places(".histogram .main rect", "height") == [0, 0, 50, 0, 0, 0, 0, 0, 50, 0]


def test_the_trend_holds_earlier_runs_of_the_same_judge(visit, store):
    others = {"partial": {"status": Status.INCOMPLETE}, "kinder": {"judge": {"model": "other"}}}
    for day, (name, fields) in enumerate(others.items(), 1):
        store.runs.launch(make_run(name, score=0.9, created_at=datetime(2026, 1, day, tzinfo=UTC), **fields))
    store.runs.launch(make_run("later", score=0.9, created_at=datetime(2028, 1, 1, tzinfo=UTC)))
    baseline, candidate = example(score=0.259)
    page = visit(stored_report(store, replace(baseline, run=replace(baseline.run, score=0.574)), candidate))
    points = [
        (each.get_attribute("class").split(), each.text_content().split()[1])
        for each in page.locator("#trend circle").all()
    ]
    assert points == [(["main", "partial"], "0.900"), (["main"], "0.574"), (["bad"], "0.259")]
    assert "Left out: 1 run judged another way." in page.inner_text("#trend")


def test_the_page_follows_the_colour_scheme_and_fits_a_phone(visit, store):
    page = visit(showcase(store))
    for scheme, light in (("light", True), ("dark", False)):
        page.emulate_media(color_scheme=scheme)
        colours = page.evaluate(
            "(({color, backgroundColor}) => [color, backgroundColor])(getComputedStyle(document.body))"
        )
        ink, paper = (int(colour[4:].split(",")[0]) for colour in colours)
        assert (paper - ink if light else ink - paper) > 200
    page.set_viewport_size({"width": 360, "height": 700})
    assert page.evaluate("document.documentElement.scrollWidth") == 360
