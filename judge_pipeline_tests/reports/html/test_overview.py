from dataclasses import replace
from datetime import UTC, datetime

import pytest

from judge_pipeline.reports.terminal import plain
from judge_pipeline.store.records import Status
from judge_pipeline_tests.reports.html.reading import count, ids, table
from judge_pipeline_tests.reports.scenarios import MARKUP, example, hidden_fall, marked_up_report, stored_report
from judge_pipeline_tests.reports.showcase import showcase
from judge_pipeline_tests.support.commands import llm_judge, write_jsonl
from judge_pipeline_tests.support.factories import make_judged, make_run


def test_markup_stays_text(visit, store):
    page = visit(marked_up_report(store))
    assert table(page)[0][1:3] == [f"{MARKUP}x", f"{MARKUP}1"]
    page.get_by_role("link", name=f"{MARKUP}0").click()
    assert MARKUP in page.text_content("#row .grades")
    assert (page.locator("img").count(), page.locator("script").count()) == (0, 2)
    for part in ("nav", "#comparison", "#results", "#audit"):
        assert plain(MARKUP) in page.text_content(part)
    assert "</script><img src=x" in page.text_content("#trend")


def test_the_first_screen_says_where_it_fell_and_links_to_those_rows(desk):
    lead = desk.get_by_role("link", name="40 rows with metadata.language=de changed by -0.556")
    assert "Of these, 100% have an empty context" in lead.inner_text()
    assert lead.bounding_box()["y"] < desk.viewport_size["height"]
    lead.click()
    assert (count(desk), ids(desk)[:2]) == (40, ["r4", "r9"])


def test_several_models_open_on_their_ranking(visit, store):
    page = visit(stored_report(store, None, make_judged([0.2, 0.9, 0.5] * 6, columns={"model": list("xyz") * 6})))
    assert page.locator("header tbody a").all_inner_texts() == ["y", "z", "x"]
    page.locator("header tbody a").first.click()
    assert {row[1] for row in table(page)} == {"y"}


def test_a_pairwise_trend_follows_the_model_when_it_changes_sides(store, visit, server):
    for name, own, side in (("v1", "tuned-1", "a"), ("v2", "tuned", "b"), ("v3", "tuned", "a")):
        other = "b" if side == "a" else "a"
        wins = {"v1": 1, "v2": 2, "v3": 3}[name]
        pairs = [
            {"id": n, "prompt": f"Task {n}", f"model_{side}": own, f"model_{other}": "base"}
            | {f"output_{side}": f"{name} (worth {9 if n < wins else 1})", f"output_{other}": "Base"}
            for n in range(4)
        ]
        llm_judge("batch", "--input", write_jsonl(f"{name}.jsonl", pairs), "--experiment", "pairs")
    llm_judge("experiments", "report", "pairs/v3", "--baseline", "pairs/v2", "--output", "pairs.html")
    page = visit("pairs.html")
    assert page.inner_text("#trend h2") == "Win rate of tuned over the experiment"
    assert [each.split()[1] for each in page.locator("#trend title").all_text_contents()] == ["0.250", "0.500", "0.750"]


def test_nightly_runs_can_be_told_apart(visit, store):
    for day in range(1, 20):
        store.runs.launch(
            make_run(f"nightly-2027-01-{day:02}", score=0.5, created_at=datetime(2026, 1, day, tzinfo=UTC))
        )
    page = visit(stored_report(store, None, make_judged([0.5], name="nightly-2027-01-20", score=0.5)))
    labels = page.locator("#trend text[dy='18']").all_text_contents()
    assert [label[-5:] for label in labels] == ["01-04", "01-08", "01-12", "01-16", "01-20"]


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
