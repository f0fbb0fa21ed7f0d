from judge_pipeline.reports.html import data, details
from judge_pipeline_tests.reports.html.experiment import HEBREW, HOSTILE, LONG
from judge_pipeline_tests.reports.html.reading import count, exported, ids, panes, show, table
from judge_pipeline_tests.reports.scenarios import stored_report
from judge_pipeline_tests.support.commands import llm_judge, write_rows
from judge_pipeline_tests.support.criteria import answer_any, judged, rows_of
from judge_pipeline_tests.support.factories import make_judged


def open_row(page, row_id):
    page.get_by_role("searchbox").fill(row_id)
    page.get_by_role("link", name=row_id, exact=True).click()


def test_each_filter_finds_its_rows(desk):
    assert count(desk) == 201
    found = {"failed": ["r6"], "added": ["new"], "removed": ["old"], "missed must_pass": ["r4"]}
    for mark, expected in (found | {"better": ["r21", "r71", "r121", "r171"]}).items():
        show(desk, mark)
        assert ids(desk) == expected
    show(desk, "worse")
    assert count(desk) == 42
    show(desk, "failed")
    assert "filter" in table(desk)[0][-1]


def test_a_large_run_lists_its_failed_rows_and_searches_them_all(visit, store):
    reasons = ["A zebra." if n % 10 == 3 else "Plain." for n in range(20_000)]
    scores = [None if n % 100 == 50 else 0.5 for n in range(20_000)]
    page = visit(stored_report(store, None, make_judged(scores, columns={"helpfulness_explanation": reasons})))
    for words, expected in (("ZEBRA", 2000), ("helpfulness", 0), ("failed", 0), ("5.5/10", 0), (".*", 0), ("", 20_000)):
        page.get_by_role("searchbox").fill(words)
        assert count(page) == expected
    show(page, "failed")
    assert (count(page), page.inner_text("#limit")) == (200, "")


def test_past_the_limit_each_kind_of_row_gets_room_and_the_count_says_so(visit, store, monkeypatch):
    monkeypatch.setattr(data, "LISTED", 6)
    monkeypatch.setattr(data, "WHOLE", 3)
    after = make_judged([0.4, 0.9, 0, 0.1, 0.2, 0.3, 0.35, 0.45, None], name="v2")
    page = visit(stored_report(store, make_judged([0.5] * 9), after))
    whole = [name for name, row in zip(ids(page), table(page), strict=True) if "limit" not in row[-1]]
    assert (whole, count(page)) == (["qa-3", "qa-2", "qa-9"], 6)
    assert page.inner_text("#limit").startswith("Of 9 rows, the page lists 6 and holds the reasons and text of 3.")


def test_text_that_does_not_fit_is_left_out_by_the_row(visit, server, monkeypatch):
    monkeypatch.setattr(details, "TEXT_ROOM", 100)
    llm_judge("benchmark", write_rows("rows.jsonl", [9, 8, 7, 6, 5, 4, 3, 2]), "--report", "r.html", "--include-text")
    page = visit("r.html")
    assert "the reasons and text of 4." in page.inner_text("#limit")
    open_row(page, "r7")
    assert panes(page)["Output"] == "Answer 7 (worth 2)"


def test_the_view_is_in_the_address_down_to_one_row(desk):
    def view():
        controls = desk.input_value("#search"), desk.get_by_label("category").input_value()
        return *controls, desk.locator("#marks [aria-pressed=true]").get_attribute("value"), ids(desk)

    first = view()
    show(desk, "worse")
    worse = view()
    desk.get_by_role("searchbox").press_sequentially("order 1")
    searched = view()
    desk.get_by_label("category").select_option(HOSTILE)
    desk.get_by_role("button", name="id", exact=True).click()
    last = view()
    assert last == ("order 1", HOSTILE, "worse", ["r14", "r104", "r119", "r134", "r149", "r164", "r179", "r194"])
    desk.get_by_role("link", name="r119").click()
    address = desk.url
    desk.goto("about:blank")
    desk.goto(address)
    assert (desk.inner_text("#row-title"), view()) == ("r119", last)
    desk.go_back()
    for steps, expected in ((2, last), (2, searched), (1, worse), (1, first)):
        for _ in range(steps):
            desk.go_back()
        assert view() == expected
    desk.get_by_role("link", name="Audit").click()
    assert "#" not in desk.url


def test_the_view_exports_as_csv_in_which_no_text_is_a_formula(desk):
    show(desk, "worse")
    rows = {row["id"]: row for row in exported(desk)}
    assert (len(rows), rows["r4"]["change"], rows["r14"]["category"]) == (42, "-0.5556", f"'{HOSTILE}")
    assert rows["r0"]["output before"] == f"{LONG} ends well (worth 8)"
    desk.get_by_role("button", name="Clear filters").click()
    desk.get_by_role("searchbox").fill("onerror")
    [hostile] = [row for row in exported(desk) if "HYPERLINK" in row["id"]]
    assert (hostile["id"], hostile["task"]) == (f"'{HOSTILE}", f"'{HOSTILE}")
    assert HOSTILE in hostile["reasons after"]


def test_a_row_opens_whole_with_the_kept_output_of_an_overwritten_baseline(desk):
    open_row(desk, "r0")
    assert panes(desk) == {
        "Task": "How long do I have for a refund of order 0?",
        "Context": "Refunds are open for thirty days.",
        "Reference": "Thirty days.",
        "Output, before": f"{LONG} ends well (worth 8)",
        "Output, after": f"{LONG} ends badly (worth 4)",
    }
    assert [desk.locator(tag).all_inner_texts() for tag in ("del", "ins")] == [["well", "8"], ["badly", "4"]]
    assert desk.locator(".grades tr", has_text="Correctness").locator("b").all_inner_texts() == ["8/10", "4/10"]


def test_a_trace_opens_as_turns_and_hostile_text_as_text(desk):
    open_row(desk, "r3")
    after = desk.locator(".pane", has_text="Output, after")
    assert after.locator(".turn > b").all_inner_texts() == ["assistant", "tool", "assistant"]
    steps = [each.strip() for each in after.locator(".step").all_inner_texts()]
    assert steps == ['[tool call 1] find_order({"order": "A17"})', "[tool result 1] Error: timed out"]
    desk.keyboard.press("Escape")
    desk.get_by_role("searchbox").fill("")
    desk.get_by_role("button", name="id", exact=True).click()
    desk.locator("#table tbody a", has_text="HYPERLINK").click()
    assert (panes(desk)["Task"], desk.inner_text("#row-title"), desk.locator("img").count()) == (HOSTILE, HOSTILE, 0)


def test_rubric_items_stand_before_and_after_even_when_reordered(visit, server):
    server.script = answer_any
    items = [{"criterion": "ambulance", "points": 10}, {"criterion": "leeches", "points": -8}]
    judged(rows_of(["ambulance"], rubric=items), [], experiment="e", run_name="v1", keep_text=True)
    second = {"experiment": "e", "run_name": "v2", "baseline": "e/v1", "report": "r.html", "include_text": True}
    judged(rows_of(["leeches"], rubric=items[::-1]), [], **second)
    page = visit("r.html")
    open_row(page, "r0")
    cells = page.locator(".grades", has_text="rubric item").locator("td").all_text_contents()
    assert cells == ["Rubric, item 1 (-8)leeches", "not met", "met", "Rubric, item 2 (+10)ambulance", "met", "not met"]


def test_pairs_whose_verdict_depends_on_the_order_have_a_filter(visit, store):
    orders = {"winner_original": list("AAB"), "winner_swapped": list("ABB")}
    page = visit(stored_report(store, None, make_judged([1, 0.5, 0], [0, 0.5, 1], orders)))
    show(page, "order-dependent")
    page.get_by_role("link", name="qa-2").click()
    assert count(page) == 1
    assert "tie (A in the original order, B when swapped)" in page.inner_text("#row")


def test_a_page_without_text_says_how_to_get_it(desk, visit):
    llm_judge("experiments", "report", "desk/v2", "--output", "plain.html")
    page = visit("plain.html")
    assert "thirty days" not in page.content().lower()
    assert "--include-text" in page.inner_text("#rows")
    assert page.get_by_role("button", name="Label rows").is_hidden()


def test_every_disagreement_with_a_label_opens_whole(desk):
    desk.get_by_role("link", name="Read the 42 disagreements").click()
    assert count(desk) == 42
    desk.get_by_role("link", name="r4", exact=True).click()
    assert "Labelled pass, and the judge said fail." in desk.inner_text("#row")
    assert panes(desk)["Output, after"].startswith("I could not find")


def test_each_of_many_slices_links_to_its_rows(visit, store):
    columns = {"category": [f"topic {n // 5}" for n in range(5100)]}
    after = make_judged([0.4] * 5100, columns=columns, name="v2")
    page = visit(stored_report(store, make_judged([0.5] * 5100, columns=columns), after))
    assert page.locator("#comparison a.rows").count() == 1020
    page.locator("a.rows", has_text="topic 1019").dispatch_event("click")
    assert ids(page) == [f"qa-{n}" for n in range(5096, 5101)]
    assert page.locator("select[aria-label=category]").input_value() == "topic 1019"


def test_the_keyboard_keeps_its_place_and_headers_stay_in_view(desk):
    desk.get_by_role("link", name="criterion: Correctness").click()
    desk.focus("#next")
    for _ in range(4):
        desk.keyboard.press("Enter")
    assert (desk.inner_text("#count"), desk.evaluate("document.activeElement.id")) == ("41 to 42 of 42", "next")
    desk.locator("#table tbody a").first.press("Enter")
    desk.keyboard.press("ArrowLeft")
    opened = desk.inner_text("#row-title")
    desk.keyboard.press("Escape")
    assert desk.evaluate("document.activeElement.textContent") == opened == ids(desk)[-1]
    header, bar = (desk.locator(part).first.bounding_box() for part in ("#table th", "nav"))
    assert desk.locator("#table").bounding_box()["y"] < 0
    assert abs(header["y"] - bar["height"]) < 1


def test_on_a_phone_nothing_is_off_screen_and_hebrew_runs_from_the_right(desk):
    desk.set_viewport_size({"width": 390, "height": 800})
    edge = "parts => Math.max(...parts.map(part => part.getBoundingClientRect().right))"
    assert desk.locator("#comparison td, #rows *").evaluate_all(edge) <= 390
    desk.get_by_role("searchbox").fill("מאפסים router")
    desk.get_by_role("link", name="r1").click()
    assert desk.locator("#row *").evaluate_all(edge) <= 390
    lefts = """(text, starts) => starts.map(start => {
        const range = new Range();
        range.setStart(text.firstChild, start);
        range.setEnd(text.firstChild, start + 1);
        return range.getBoundingClientRect().left;
    })"""
    starts = [0, HEBREW.index("Router"), len(HEBREW) - 1]
    first, latin, last = desk.locator("#row .text .prose").first.evaluate(lefts, starts)
    assert first > latin > last
