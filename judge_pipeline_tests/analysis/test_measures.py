import itertools
import re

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


@jp.scorer
def polite(row):
    return "rude" not in row.output


@jp.scorer
def quick(row):
    return row["latency"] < 1000


def timed(version, wrecked=0, slow=0):
    """Every row's latency differs between versions. The first rows are the wrecked, and the last the slow."""
    rows = rows_of(["rude (worth 1)"] * wrecked + ["(worth 8)"] * (300 - wrecked))
    return [row | {"latency": version + 1000 * (n >= 300 - slow)} for n, row in enumerate(rows)]


@pytest.mark.parametrize("early_stop", [False, True])
@pytest.mark.parametrize(("function", "slow", "changed"), [(polite, 0, 3), (quick, 1, 300)])
def test_a_column_that_always_differs_does_not_hide_wrecked_outputs(server, function, slow, changed, early_stop):
    found = compared(timed(1, slow=slow), timed(2, wrecked=3), ["Helpfulness", function], early_stop=early_stop)
    assert (found.verdict, found.changed) == ("regression", changed)


@pytest.mark.parametrize(("slow", "verdict"), [(1, "no_significant_change"), (10, "regression")])
def test_a_function_that_reads_such_a_column_is_tested_on_every_row(slow, verdict):
    assert compared(timed(1), timed(2, slow=slow), [quick]).verdict == verdict


@pytest.mark.parametrize(("function", "slow"), [(polite, 0), (quick, 1)])
def test_such_a_column_does_not_let_a_judges_noise_in(server, function, slow):
    jp.evaluate(timed(1), criteria=["Helpfulness", function], experiment="e", run_name="v1")
    worths = itertools.cycle("1888")
    server.script = lambda call: re.sub(r"\b8\b", next(worths), call.verdict())
    settings = {"experiment": "e", "baseline": "e/v1", "no_reuse": True}
    result = jp.evaluate(timed(2, slow=slow), criteria=["Helpfulness", function], **settings)
    assert (result.rows["helpfulness_score"] == 1).sum() == 75
    assert (result.verdict, result.gate.comparison.regressed) == ("no_significant_change", slow)
