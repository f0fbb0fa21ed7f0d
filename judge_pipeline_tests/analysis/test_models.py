"""Length-controlled win rates, paired differences and breakdowns."""

import json

import numpy as np
import pytest
from scipy import stats

from judge_pipeline_tests.benchmarks.length_control_simulation import PADDINGS, TASTES, simulate
from judge_pipeline_tests.support.factories import make_judged, summary_of


@pytest.mark.parametrize("padding", PADDINGS)
@pytest.mark.parametrize("taste", TASTES)
def test_padding_wins_the_raw_rate_and_not_the_controlled_one(taste, padding):
    raw, controlled = zip(*(simulate(taste, padding, seed) for seed in range(20)), strict=True)
    assert np.mean(raw) > 0.65
    assert np.median([abs(each.value - 0.5) for each in controlled]) < 0.03
    assert sum(each.ci[0] < 0.5 < each.ci[1] for each in controlled) >= 16


def test_real_merit_survives_the_control():
    _, controlled = simulate("the ratio", "every answer", seed=0, pairs=5000, lead=np.log(7 / 3))
    assert controlled.value == pytest.approx(0.7, abs=0.03)


def test_the_controlled_rate_of_equal_lengths_is_the_raw_one_and_a_clean_sweep_is_not_certain():
    models = summary_of(make_judged([0.9] * 30 + [0.1] * 10, [0.5] * 40)).models
    assert models["A"].length_controlled_win_rate.value == pytest.approx(0.75, abs=0.005)
    assert models["B"].length_controlled_win_rate.value == pytest.approx(0.25, abs=0.005)
    sweep = summary_of(make_judged([0.9] * 30, [0.5] * 30)).models["A"].length_controlled_win_rate
    assert sweep.ci[0] < 0.9 < sweep.value
    assert summary_of(make_judged([0.9] * 5, [0.5] * 5)).models["A"].length_controlled_win_rate is None


@pytest.mark.parametrize("ids", [list(range(40)) * 2, list(range(80))], ids=["shared ids", "own ids"])
def test_a_paired_difference_is_students_and_sees_what_the_models_own_intervals_hide(ids):
    random = np.random.default_rng(0)
    worse = random.uniform(0.1, 0.8, 40)
    better = worse + random.normal(0.06, 0.1, 40).clip(-0.1, 0.2)
    columns = {"model": ["old"] * 40 + ["new"] * 40, "id": list(map(str, ids)), "task_hash": list(range(40)) * 2}
    summary = summary_of(make_judged([*worse, *better], columns=columns))
    (found,) = summary.differences
    assert (found.model, found.other, found.tasks) == ("new", "old", 40)
    assert found.difference.ci == pytest.approx(tuple(stats.ttest_rel(better, worse).confidence_interval()), abs=0.004)
    assert found.difference.ci[0] > 0
    assert summary.models["new"].ci[0] < summary.models["old"].ci[1]


def test_breakdowns_by_category_and_by_any_column():
    tags = [json.dumps({"tier": tier}) for tier in ("gold", "gold", "gold", "", "gold", "gold")]
    columns = {"model": list("xxxyyy"), "category": list("abbabb"), "tags": tags}
    summary = summary_of(make_judged([1, 0.5, 0.25, 0, 0.5, None], columns=columns))
    found = {
        (each.dimension, value, model): (cell.mean.value, cell.scored)
        for each in summary.breakdowns
        for value, cells in each.slices.items()
        for model, cell in cells.items()
    }
    assert found == {
        ("category", "a", "x"): (1, 1),
        ("category", "a", "y"): (0, 1),
        ("category", "b", "x"): (0.375, 2),
        ("category", "b", "y"): (0.5, 1),
        ("tier", "gold", "x"): (pytest.approx(1.75 / 3), 3),
        ("tier", "gold", "y"): (0.5, 1),
        ("tier", "(none)", "y"): (0, 1),
    }
