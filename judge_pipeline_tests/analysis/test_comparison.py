import json

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from judge_pipeline.analysis.comparison.compare import compare
from judge_pipeline.analysis.comparison.records import Conclusion
from judge_pipeline.errors import UserError
from judge_pipeline.settings import GateOptions
from judge_pipeline.store.records import JudgedRun
from judge_pipeline_tests.benchmarks.gate_simulation import SCENARIOS, regression_rate
from judge_pipeline_tests.support.factories import gate, make_judged

DEFAULT = GateOptions()
SCORE = st.integers(0, 9).map(lambda ninths: ninths / 9)


def compared(before, after, options=DEFAULT, **fields):
    return compare(make_judged(before, **fields), make_judged(after, name="v2", **fields), options)


def test_three_of_six_rows_falling_to_zero_is_a_regression():
    found = compared(np.array([6, 6, 5, 5, 5, 4]) / 9, np.array([0, 0, 0, 5, 5, 4]) / 9)
    figures = [found.baseline_mean, found.candidate_mean, found.change, *found.ci]
    assert [round(each, 3) for each in figures] == [0.574, 0.259, -0.315, -0.556, -0.093]
    assert (found.verdict, found.method, found.regressed, found.improved) == ("regression", "bootstrap", 3, 0)
    assert found.moved["id"].tolist() == ["qa-1", "qa-2", "qa-3"]
    assert found.notes[0].startswith("Few pairs: with 6 independent pairs")


def test_equal_scores_pass_even_when_rounding_differs():
    found = compared([0.1 + 0.2] * 60, [0.3] * 60)
    assert (found.verdict, found.change, found.ci, found.notes) == ("no_significant_change", 0, (0, 0), ())
    assert found.moved.empty


@pytest.mark.parametrize(
    ("after", "min_effect", "verdict"),
    [(0.4, 0.1, "regression"), (0.4, 0.11, "no_significant_change"), (0.6, 0.1, "improvement")],
)
def test_min_effect_is_the_smallest_change_that_counts(after, min_effect, verdict):
    assert compared([0.5] * 20, [after] * 20, GateOptions(min_effect=min_effect)).verdict == verdict


def test_many_samples_of_four_prompts_are_too_few_pairs():
    found = compared([0.9] * 100, [0.1] * 100, columns={"task_hash": np.arange(100) % 4})
    assert (found.verdict, found.pairs, found.tasks, found.ci) == ("insufficient_data", 100, 4, None)


def test_repeating_each_prompt_does_not_narrow_the_interval():
    after = np.random.default_rng(0).integers(0, 10, 40) / 9
    repeated = compared([0.5] * 200, after.repeat(5), columns={"task_hash": np.arange(40).repeat(5)})
    assert repeated.ci == pytest.approx(compared([0.5] * 40, after).ci)


def test_a_regression_that_rests_on_a_handful_of_rows_says_so():
    assert compared([1] * 100, [0] * 5 + [1] * 95).notes == ("The verdict rests on only 5 rows that moved.",)


def test_json_is_plain_and_holds_the_rows_that_moved_most():
    found = compared([0.5] * 101, np.linspace(0, 1, 101), columns={"category": ["a"] * 100 + ["b"]})
    document = found.model_dump(mode="json")
    assert json.loads(json.dumps(document, allow_nan=False)) == document
    assert [row["candidate_position"] for row in document["moved"]] == [*range(50), *range(91, 101)]
    assert (document["verdict"], document["pairs"], document["comparable"]) == ("no_significant_change", 101, True)
    assert [(each["name"], each["ci"] is None) for each in document["slices"]] == [("a", False), ("b", True)]


def test_a_pairwise_run_cannot_be_compared_with_a_graded_one():
    with pytest.raises(UserError, match="only with another pairwise run"):
        compare(make_judged([1] * 5), make_judged([1] * 5, [0] * 5), DEFAULT)


def test_only_the_columns_loaded_for_a_comparison_are_read():
    needed = ["position", "id", "category", "tags", "model", "task_hash", "output_hash", "ok", "cause", "reused"]
    needed.append("answered_by")
    runs = [make_judged([score] * 9, name=f"v{score}") for score in (1, 0)]
    bare = [JudgedRun(each.run, each.rows[[*needed, "overall_score", "helpfulness_score"]]) for each in runs]
    assert compare(*bare, DEFAULT).change == -1


@given(st.lists(st.tuples(SCORE, SCORE), min_size=5, max_size=30), st.randoms())
def test_row_order_changes_nothing_and_swapping_the_runs_negates_the_change(scores, random):
    baseline, candidate = (make_judged([row[side] for row in scores], name=f"v{side}") for side in (0, 1))
    order = random.sample(range(len(scores)), len(scores))
    shuffled = JudgedRun(baseline.run, baseline.rows.take(order).reset_index(drop=True))
    found, again = compare(baseline, candidate, DEFAULT), compare(shuffled, candidate, DEFAULT)
    assert (again.ci, again.verdict) == (found.ci, found.verdict)
    assert compare(candidate, baseline, DEFAULT).change == pytest.approx(-found.change)
    assert found.ci[0] - 1e-9 <= found.change <= found.ci[1] + 1e-9


@given(st.lists(st.tuples(SCORE | st.none(), SCORE | st.none(), st.sampled_from("ab")), max_size=25))
def test_any_mix_of_failures_gives_valid_json_and_passes_only_with_every_row(rows):
    before, after, category = ([row[index] for row in rows] for index in range(3))
    found = compared(before, after, columns={"category": np.array(category, dtype=str)}, criteria=["Safety", "Tone"])
    json.dumps(found.model_dump(mode="json"), allow_nan=False)
    assert found.pairs + found.failed == len(rows)
    assert not gate(found, DEFAULT).passed or found.pairs == len(rows) >= 5
    assert (gate(found, DEFAULT).exit_code == 1) == (found.verdict is Conclusion.REGRESSION)


@pytest.mark.slow
def test_repeated_prompts_raise_few_false_alarms_only_because_they_are_clustered():
    assert regression_rate(SCENARIOS["50 prompts x 5 samples"], trials=150) <= 0.05
    assert regression_rate(SCENARIOS["50 prompts x 5 samples, if taken as independent"], trials=100) > 0.05
