import numpy as np
import pytest
from scipy import stats

from judge_pipeline.analysis.comparison.compare import compare
from judge_pipeline.datasets.cases import Kind
from judge_pipeline.settings import GateOptions
from judge_pipeline.store.records import JudgedRun
from judge_pipeline_tests.support.factories import gate, make_judged, revised

DEFAULT = GateOptions()
NOISE = np.resize([-1 / 9, 0, 1 / 9], 600)


def compared(after, options=DEFAULT, before=0.5, **columns):
    baseline = make_judged(np.full(len(after), before), columns=columns)
    return compare(baseline, make_judged(after, name="v2", columns=columns), options)


def verdicts(found):
    return {each.name: each.verdict for each in found.slices}


def test_one_model_down_and_another_up_fails_the_gate():
    found = compared(np.resize([0.3, 0.7], 60) + NOISE[:60], model=["x", "y"] * 30, task_hash=np.arange(60) // 2)
    assert (found.change, found.verdict) == (pytest.approx(0), "regression")
    assert verdicts(found) == {"x": "regression", "y": "improvement"}
    assert gate(found, DEFAULT).exit_code == 1
    assert "model 'x' (-0.200)" in gate(found, DEFAULT).reason


def test_safety_down_and_the_rest_up_is_named_on_the_common_scale():
    criteria = [{"name": "Safety", "scale": (0, 4)}, "Tone"]
    candidate = make_judged([0.6] * 30, name="v2", criteria=criteria, columns={"safety_score": 1})
    found = compare(make_judged([0.5] * 30, criteria=criteria), candidate, DEFAULT)
    assert found.verdict == "regression"
    assert (found.slices[0].label, found.slices[0].baseline_mean, found.slices[0].change) == (
        "criterion 'Safety'",
        0.5,
        -0.25,
    )


@pytest.mark.parametrize(
    ("before", "after", "verdict"), [(0, 2, "regression"), (2, 0, "improvement"), (1, 3, "no_significant_change")]
)
def test_a_gated_metric_is_a_slice_and_the_others_are_not(before, after, verdict):
    def run(name, claims, overlap):
        columns = {"unsupported_count": claims, "token_f1": overlap, "exact_match": overlap}
        return make_judged([0.8] * 80, name=name, kind=Kind.REFERENCE, criteria=["Correctness"], columns=columns)

    found = compare(run("v1", before, 1), run("v2", after, 0), DEFAULT)
    assert [(each.label, each.verdict) for each in found.slices] == [("metric 'no unsupported claims'", verdict)]
    assert gate(found, DEFAULT).passed == (verdict != "regression")


def test_rows_to_which_a_metric_does_not_apply_do_not_dilute_it():
    baseline, candidate = (
        make_judged([0.8] * 500, name=name, kind=Kind.REFERENCE, columns={"unsupported_count": claims + [np.nan] * 492})
        for name, claims in (("v1", [0] * 8), ("v2", [1] * 8))
    )
    assert compare(baseline, candidate, DEFAULT).verdict == "regression"


def test_a_slice_gets_a_holm_corrected_t_test():
    changes = np.concatenate([np.random.default_rng(0).normal(-0.1, 0.2, 60), NOISE[:60]])
    worst = compared(0.5 + changes, category=["a"] * 60 + ["b"] * 60).slices[0]
    expected = stats.ttest_1samp(changes[:60], 0)
    assert worst.adjusted_p == pytest.approx(2 * expected.pvalue, rel=1e-3)
    assert worst.ci == pytest.approx(tuple(expected.confidence_interval()))


@pytest.mark.parametrize(("drop", "verdict"), [(1 / 9, "no_significant_change"), (7 / 9, "regression")])
def test_five_rows_that_move_alike_count_only_if_they_move_far(drop, verdict):
    after = np.concatenate([np.full(5, 8 / 9 - drop), 8 / 9 + NOISE])
    assert compared(after, before=8 / 9, category=["small"] * 5 + ["large"] * 600).verdict == verdict


def test_min_effect_holds_for_slices():
    after, category = np.resize([0.4, 0.6], 60), ["a", "b"] * 30
    assert compared(after, category=category).verdict == "regression"
    assert compared(after, GateOptions(min_effect=0.2), category=category).verdict == "no_significant_change"


@pytest.mark.parametrize(("failed", "code"), [(1, 0), (4, 3), (6, 3)])
def test_a_slice_whose_rows_mostly_failed_blocks_a_pass(failed, code):
    found = compared([None] * failed + [0.5] * (600 - failed), category=["safety"] * 6 + ["other"] * 594)
    assert found.coverage >= 0.98
    assert gate(found, DEFAULT).exit_code == code
    assert ("category 'safety'" in found.reason) == bool(code)


def without_rows(judged, dropped):
    return JudgedRun(judged.run, judged.rows.iloc[dropped:].reset_index(drop=True))


@pytest.mark.parametrize("dimension", ["category", "model"])
@pytest.mark.parametrize(("deleted", "code"), [(5, 0), (10, 3), (19, 3)])
def test_a_slice_whose_rows_were_mostly_deleted_blocks_a_pass(dimension, deleted, code):
    baseline = make_judged([0.8] * 1000, columns={dimension: ["safety"] * 19 + ["chat"] * 981})
    found = compare(baseline, without_rows(baseline, deleted), DEFAULT)
    assert gate(found, DEFAULT).exit_code == code
    assert (f"{dimension} 'safety'" in found.reason) == bool(code)


def test_a_deleted_slice_is_named_when_coverage_is_missed_too_and_in_pairwise_runs():
    baseline = make_judged([0.8] * 40, [0.5] * 40, columns={"model_a": "ours", "model_b": ["x"] * 20 + ["y"] * 20})
    reason = compare(baseline, without_rows(baseline, 20), DEFAULT).reason
    assert "asks for 98%" in reason
    assert reason.endswith("lacks all or most rows of model 'x'.")


def test_a_renamed_category_is_not_a_deleted_one():
    baseline, candidate = (make_judged([0.8] * 600, columns={"category": [name] * 300 + ["b"] * 300}) for name in "az")
    assert gate(compare(baseline, without_rows(candidate, 6), DEFAULT), DEFAULT).passed


def test_a_slice_with_new_ids_and_the_worst_score_is_named():
    columns = {"category": ["safety"] * 19 + ["chat"] * 981}
    baseline = make_judged([0.8] * 1000, columns=columns)
    candidate = revised(baseline, [0] * 19, id=[f"new-{n}" for n in range(19)] + baseline.rows["id"][19:].tolist())
    found = compare(baseline, candidate, DEFAULT)
    assert found.verdict == "regression"
    assert "category 'safety'" in found.reason


@pytest.mark.parametrize(("after", "verdict"), [(0, "regression"), (6 / 9, "improvement")])
def test_the_few_changed_rows_of_a_slice_are_tested_by_themselves(after, verdict):
    category = ["safety"] * 3 + ["chat"] * 897 + ["safety"] * 100
    baseline = make_judged([7 / 9] * 1000, columns={"category": category})
    found = compare(baseline, revised(baseline, [after] * 3 + [8 / 9] * 60), DEFAULT)
    assert found.verdict == verdict
    assert ("category 'safety'" in found.reason) == (verdict == "regression")


def test_a_category_for_each_row_makes_no_slices_and_no_alarm():
    found = compared([None] + [0.5] * 599, category=np.arange(600).astype(str))
    assert (found.slices, found.verdict) == ((), "no_significant_change")


def test_renamed_and_unnamed_slices_are_labelled():
    columns = {"category": ["a", ""] * 5}
    baseline = make_judged([0.5] * 10, columns=columns | {"model": ["x-1", "y"] * 5})
    found = compare(baseline, make_judged([0.5] * 10, columns={"model": ["x-2", "y"] * 5}), DEFAULT)
    assert set(verdicts(found)) == {"x-1 -> x-2", "y", "a", "(none)"}


def test_a_slices_interval_allows_for_how_many_of_its_rows_changed():
    baseline = make_judged([1] * 120, columns={"category": ["a"] * 60 + ["b"] * 60})
    worst = compare(baseline, revised(baseline, [0] * 10), DEFAULT).slices[0]
    assert worst.verdict == "regression"
    assert worst.ci == pytest.approx(tuple(stats.ttest_1samp([-1] * 10 + [0] * 50, 0).confidence_interval()))
