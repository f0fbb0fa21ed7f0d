import json

import numpy as np
import pytest
from scipy import stats

from judge_pipeline.analysis.comparison.compare import compare
from judge_pipeline.analysis.comparison.wording import format_change
from judge_pipeline.analysis.stats.paired import LARGEST_T, NOISE, PRIOR_WEIGHT, fell
from judge_pipeline.settings import GateOptions
from judge_pipeline.store.records import JudgedRun
from judge_pipeline_tests.benchmarks.gate_simulation import CHANGED, changed_rows_rate
from judge_pipeline_tests.support.factories import gate, make_judged, revised

DEFAULT = GateOptions()
GOOD = make_judged([7 / 9] * 1000)


def ninths(*scores):
    return np.array(scores) / 9


@pytest.mark.parametrize("count", [1, 2, 3])
def test_wrecked_rows_are_a_regression_that_names_them(count):
    found = compare(GOOD, revised(GOOD, [0] * count), DEFAULT)
    assert (found.verdict, found.changed, found.ci[1]) == ("regression", count, 0)
    assert "although the interval of the mean over all rows reaches zero" in found.reason
    assert found.reason.endswith(f"Worse: {', '.join(['qa-1', 'qa-2', 'qa-3'][:count])}.")


@pytest.mark.parametrize("score", [6, 8])
def test_four_rows_that_move_one_point_are_noise_and_the_reason_says_so(score):
    found = compare(GOOD, revised(GOOD, ninths(score).repeat(4)), DEFAULT)
    assert found.verdict == "no_significant_change"
    assert "0.0004 (95% CI [" in found.reason
    assert "although its interval excludes zero: a judge's noise could move 4 changed rows this far" in found.reason


def test_small_drops_add_up_and_never_rescue_a_wreck():
    def regressed(*drops):
        return fell(-ninths(*drops), np.ones(len(drops)), NOISE**2)

    assert [regressed(*[1] * count) for count in range(1, 60)] == [False] * 5 + [True] * 54
    assert [regressed(-1, *[1] * count) for count in (6, 20)] == [False, True]
    assert all(regressed(7, *[1] * count) for count in range(60))
    assert not fell(np.zeros(0), np.zeros(0), NOISE**2)


def test_with_many_rows_the_test_is_students():
    changes = np.random.default_rng(0).normal(0, 0.25, 400)
    edge = changes - stats.ttest_1samp(changes, 0).confidence_interval().high
    assert [fell(edge + shift, np.ones(400), NOISE**2) for shift in (-0.001, 0.001)] == [True, False]
    assert pytest.approx(LARGEST_T - 0.005, abs=0.005) == stats.t.ppf(0.975, PRIOR_WEIGHT)


@pytest.mark.parametrize("changed", CHANGED)
def test_noise_in_few_rows_seldom_raises_an_alarm(changed):
    assert changed_rows_rate(changed, trials=1000) <= 0.035


def test_min_effect_is_about_the_mean_over_all_rows():
    found = compare(GOOD, revised(GOOD, [0] * 3), GateOptions(min_effect=0.01))
    assert found.verdict == "no_significant_change"
    assert "smaller than the --min-effect of 0.01" in found.reason


@pytest.mark.parametrize(("count", "verdict"), [(2, "no_significant_change"), (3, "regression")])
def test_on_a_pass_or_fail_scale_it_takes_three_rows(count, verdict):
    baseline = make_judged([1] * 100, criteria=[{"name": "Correctness", "scale": (0, 1)}])
    assert compare(baseline, revised(baseline, [0] * count), DEFAULT).verdict == verdict


@pytest.mark.parametrize(("score", "verdict"), [(5, "no_significant_change"), (0, "regression")])
def test_the_samples_of_one_task_count_as_one_changed_task(score, verdict):
    baseline = make_judged([7 / 9] * 400, columns={"task_hash": np.arange(400) // 20})
    assert compare(baseline, revised(baseline, ninths(score).repeat(20)), DEFAULT).verdict == verdict


@pytest.mark.parametrize(("scores", "verdict"), [([6 / 9] * 4, "no_significant_change"), ([0] * 3, "regression")])
def test_a_pairwise_subject_with_few_changed_outputs(scores, verdict):
    def run(side_b):
        columns = {"output_hash_b": side_b.rows["output_hash"]}
        return make_judged([0.5] * 1000, side_b.rows["overall_score"], columns=columns)

    assert compare(run(GOOD), run(revised(GOOD, scores)), DEFAULT).verdict == verdict


@pytest.mark.parametrize(
    ("change", "ci", "min_effect", "written"),
    [
        (-0.3148, (-0.5556, -0.0926), 0, ("-0.315", "[-0.556, -0.093]")),
        (-0.00044, (-0.00089, -0.00011), 0, ("-0.0004", "[-0.0009, -0.0001]")),
        (-0.02, (-0.04, 0.00002), 0, ("-0.02000", "[-0.04000, +0.00002]")),
        (-0.04996, None, 0.05, ("-0.04996", None)),
        (-1e-17, (0, 0), 0, ("+0.000", "[+0.000, +0.000]")),
    ],
)
def test_a_figure_gets_the_digits_that_its_verdict_needs(change, ci, min_effect, written):
    assert format_change(change, ci, min_effect) == written


def test_an_unchanged_row_keeps_the_baselines_score_whatever_a_fresh_judgment_said():
    noisy = np.concatenate([ninths(4).repeat(10), np.resize(ninths(5, 9), 990)])
    candidate = make_judged(noisy, columns={"output_hash": revised(GOOD, [0] * 10).rows["output_hash"]})
    found = compare(GOOD, candidate, DEFAULT)
    assert (found.verdict, found.regressed, found.improved) == ("regression", 10, 0)
    assert found.change == pytest.approx(-10 / 3 / 1000)
    assert any("another judgment differed for 990" in note for note in found.notes)


def test_an_unchanged_row_that_failed_stays_unscored():
    assert compare(GOOD, make_judged([None] * 30 + [7 / 9] * 970), DEFAULT).verdict == "insufficient_data"


def test_the_same_output_with_another_context_is_a_changed_row():
    baseline, candidate = (make_judged([score] * 20, columns={"content_hash": str(score)}) for score in (1, 0))
    assert compare(baseline, candidate, DEFAULT).verdict == "regression"


def test_a_changed_row_judged_by_another_model_never_passes():
    baseline = JudgedRun(GOOD.run, GOOD.rows.assign(answered_by=["strict"] * 999 + ["lenient"]))
    candidate = revised(baseline, [1] * 100, answered_by="lenient")
    found = compare(baseline, candidate, DEFAULT)
    assert (found.verdict, gate(found, DEFAULT).exit_code) == ("insufficient_data", 3)
    assert (found.mismatched, found.answered_by, found.models_alternate) == (100, (("strict", "lenient"),), False)
    assert json.loads(json.dumps(found.model_dump(mode="json"))) == found.model_dump(mode="json")
    allowed = GateOptions(allow_incomparable=True)
    assert gate(compare(baseline, candidate, allowed), allowed).passed


def test_unchanged_rows_may_have_been_judged_by_another_model():
    baseline = JudgedRun(GOOD.run, GOOD.rows.assign(answered_by="strict"))
    found = compare(baseline, revised(baseline, [1], answered_by=["strict"] + ["lenient"] * 999), DEFAULT)
    assert gate(found, DEFAULT).passed


def test_models_that_take_turns_are_told_from_a_model_that_was_replaced():
    baseline = make_judged([0.5] * 40, columns={"answered_by": list("ab") * 20})
    found = compare(baseline, revised(baseline, [0.5] * 40, answered_by=list("aabb") * 10), DEFAULT)
    assert (found.mismatched, found.models_alternate, found.comparable) == (20, True, False)
