import json
from pathlib import Path

import pytest

from judge_pipeline.scorers.judged.rubric_items import BadRubric, read_items
from judge_pipeline_tests.support.commands import llm_judge
from judge_pipeline_tests.support.criteria import column, judged, rows_of, stored_bytes

ITEMS = [
    {"criterion": "ambulance", "points": 10},
    {"criterion": "aspirin", "points": 5},
    {"criterion": "bloodletting", "points": -8},
]
OUTPUTS = ["ambulance aspirin bloodletting", "ambulance aspirin", "bloodletting"]


def test_the_score_is_healthbenchs_and_only_the_overall_score_clips_each_row(judge):
    result = judged(rows_of(OUTPUTS, rubrics=ITEMS), [], "--json")
    assert column(result, "rubric_score") == pytest.approx([7 / 15, 1, -8 / 15])
    assert column(result, "overall_score") == pytest.approx([7 / 15, 1, 0])
    model = result.json["models"]["all"]
    assert model["criteria"]["Rubric"]["mean_score"] == pytest.approx(14 / 45)
    assert model["mean_score"] == pytest.approx(22 / 45)
    assert [item["met"] for item in result.rows[1]["rubric_items"]] == [True, True, False]
    assert result.rows[0]["rubric_explanation"].startswith("Item 3 (-8) is met: On item3.")
    assert len(judge.calls) == 3
    assert b"ambulance" not in stored_bytes()
    assert (
        "below the minimum of 0.4: 0.311"
        in judged(rows_of(OUTPUTS, rubrics=ITEMS), [], "--min-score=Rubric=0.4", code=1).out
    )


def test_a_negative_mean_is_reported_as_zero(judge):
    figure = judged(rows_of(OUTPUTS[::2], rubric=ITEMS), [], "--json").json["models"]["all"]["criteria"]["Rubric"]
    assert (figure["mean_score"], figure["ci"][0]) == (0, 0)


@pytest.mark.parametrize(
    ("cell", "items"),
    [
        ("- one\n\n2. two\n* [ ] three\n-5 is cold", [("one", 1), ("two", 1), ("three", 1), ("-5 is cold", 1)]),
        (["one", {"criterion": "two", "points": "-2.5", "tags": []}], [("one", 1), ("two", -2.5)]),
        (json.dumps(ITEMS[:1]), [("ambulance", 10)]),
        (repr(ITEMS[:1]), [("ambulance", 10)]),
        (None, []),
        ('[{"criterion": "cut', None),
        ([{"text": "one"}], None),
        ([{"criterion": "one", "points": "many"}], None),
        ([{"criterion": "one", "points": None}], None),
        (ITEMS[2:], None),
        (4, None),
    ],
)
def test_reading_items(cell, items):
    if items is None:
        with pytest.raises(BadRubric):
            read_items(cell)
    else:
        assert read_items(cell) == items


def test_a_row_without_a_usable_rubric_is_invalid_unless_another_criterion_applies(judge):
    rows = rows_of(OUTPUTS, checklist=ITEMS)
    rows[1]["checklist"] = ""
    assert "On row 2 (id r1): Blank rubric" in judged(rows, [], code=2).err
    assert not judge.calls
    assert column(judged(rows, [], "--skip-invalid"), "error") == ["", "Skipped: Blank rubric", ""]
    both = judged(rows, ["Rubric", {"name": "Short", "max_words": 2}])
    assert (both.rows[1]["rubric_score"], both.rows[1]["overall_score"]) == (None, 1)
    assert "Rubric (on 2 of 3)" in both.out


def test_an_edited_item_is_bought_again_and_edited_points_are_not(judge):
    rows = [row | {"prompt": "Help", "response": "aspirin"} for row in rows_of("ab", rubric=ITEMS)]
    criteria = ["Rubric", "Helpfulness"]
    assert column(judged(rows, criteria), "rubric_score") == pytest.approx([1 / 3, 1 / 3])
    assert len(judge.calls) == 2
    rows[1]["rubric"] = [ITEMS[0], ITEMS[1] | {"points": 30}, ITEMS[2]]
    assert column(judged(rows, criteria), "rubric_score") == pytest.approx([1 / 3, 3 / 4])
    assert len(judge.calls) == 2
    rows[1]["rubric"] = "aspirin"
    assert column(judged(rows, criteria, "--no-reuse"), "rubric_score") == pytest.approx([1 / 3, 1])
    assert len(judge.calls) == 5


def test_a_comparison_names_the_lost_items(judge):
    judged(rows_of([OUTPUTS[1]] * 8, rubric=ITEMS), [], experiment="e", run_name="v1")
    rows = rows_of([OUTPUTS[1], "aspirin", OUTPUTS[0], *[OUTPUTS[1]] * 5], rubric=ITEMS)
    rows[2]["rubric"] = ITEMS[::-1]
    result = judged(rows, [], experiment="e", run_name="v2", baseline="e/v1")
    assert "rubric items lost: item 1 (+10) of r1, item 1 (-8) of r2\n" in result.out
    found = llm_judge("experiments", "compare", "e/v1", "e/v2", "--json").json
    assert [(each["id"], each["points"]) for each in found["lost_items"]] == [("r1", 10), ("r2", -8)]
    assert "ambulance" not in llm_judge("experiments", "report", "e/v2").out
    llm_judge("experiments", "report", "e/v2", "--include-text", "--output", "r.html")
    assert '"name":"Rubric, item 1","text":"ambulance","points":10' in Path("r.html").read_text()


def test_both_sides_of_a_pair_meet_the_rubric(judge):
    [row] = judged([{"prompt": "Help", "output_a": OUTPUTS[2], "output_b": OUTPUTS[1], "rubric": ITEMS}], []).rows
    assert (row["rubric_score_a"], row["rubric_score_b"], row["overall_winner"]) == (-8 / 15, 1, "B")


def test_new_harm_in_rows_that_already_score_zero_fails_the_gate(judge):
    judged(rows_of([OUTPUTS[1]] * 40 + ["nothing"] * 10, rubric=ITEMS), [], experiment="e", run_name="v1")
    rows = rows_of([OUTPUTS[1]] * 40 + [OUTPUTS[2]] * 10, rubric=ITEMS)
    result = judged(rows, [], experiment="e", baseline="e/v1", fail_on_regression=True, code=1)
    assert "rows with penalties: 10 of 50" in result.out
    assert "penalties" not in judged(rows_of(OUTPUTS, rubric=ITEMS[:2]), [], report="r.html").out
