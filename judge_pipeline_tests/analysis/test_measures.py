import pytest

import judge_pipeline as jp
from judge_pipeline_tests.support.criteria import answer_any, rows_of

RIGHT = {"name": "Right", "equals_reference": True}
SHORT = {"name": "Short", "max_words": 2}


def compared(before, after, criteria, **settings):
    jp.evaluate(before, criteria=criteria, experiment="e", run_name="v1")
    return jp.evaluate(
        after, criteria=criteria, experiment="e", run_name="v2", baseline="e/v1", **settings
    ).gate.comparison


@pytest.mark.parametrize("gained", [True, False])
@pytest.mark.parametrize(("output", "change"), [("Nope", 0), ("No, not at all", -0.4)])
@pytest.mark.parametrize("paired", [False, True])
def test_a_criterion_that_applies_in_only_one_run_does_not_move_the_mean(gained, output, change, paired):
    before, after = rows_of(["No"] * 50, reference="Yes"), rows_of([output] * 20 + ["No"] * 30, reference="Yes")
    for row in (before if gained else after)[:20]:
        row["reference"] = None
    for row in before + after if paired else ():
        row |= {"output_b": row.pop("response"), "output_a": "Yes"}
    found = compared(before, after, [RIGHT, SHORT])
    assert found.change == pytest.approx(change)
    assert found.verdict == ("regression" if change else "no_significant_change")


def test_an_answer_that_loses_its_claims_falls_as_its_overall_score_does(server):
    server.script = answer_any
    before, after = (rows_of([output] * 5, context="Fact one.") for output in ("Fact one.", "Unsure"))
    assert compared(before, after, ["Faithfulness", SHORT]).change == -0.5
