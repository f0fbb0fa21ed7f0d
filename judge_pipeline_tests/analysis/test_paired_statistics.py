import numpy as np
import pytest
from scipy import stats

from judge_pipeline.analysis.stats.paired import holm, interval


@pytest.mark.parametrize("count", [30, 400, 5000])
def test_the_bootstrap_agrees_with_scipy(count):
    changes = np.random.default_rng(count).exponential(0.2, count) - 0.25
    expected = stats.bootstrap((changes,), np.mean, n_resamples=4000, batch=200, method="percentile", random_state=1)
    ci, method = interval(changes, np.ones(count))
    assert method == "bootstrap"
    assert ci == pytest.approx(tuple(expected.confidence_interval), abs=0.2 * expected.standard_error)


def test_tasks_of_unequal_size_are_resampled_whole_as_scipy_does():
    random = np.random.default_rng(0)
    sizes = random.integers(1, 9, 80).astype(float)
    totals = sizes * random.normal(0.02 * sizes, 0.2)
    expected = stats.bootstrap(
        (totals, sizes), lambda a, b, axis: a.sum(axis) / b.sum(axis), paired=True, method="percentile", random_state=1
    )
    assert interval(totals, sizes)[0] == pytest.approx(
        tuple(expected.confidence_interval), abs=0.15 * expected.standard_error
    )


def test_above_5000_pairs_the_interval_is_the_normal_one():
    changes = np.random.default_rng(0).normal(0, 0.2, 5001)
    ci, method = interval(changes, np.ones(5001))
    assert method == "normal approximation"
    assert ci == pytest.approx(stats.norm.interval(0.95, changes.mean(), stats.sem(changes)))


def test_many_pairs_from_few_tasks_keep_a_wide_interval():
    means = np.random.default_rng(0).normal(0, 0.2, 10)
    ci, _ = interval(means * 600, np.full(10, 600.0))
    assert ci == pytest.approx(tuple(stats.ttest_1samp(means, 0).confidence_interval()))


def test_holm_steps_down_and_keeps_the_order():
    assert holm(np.array([0.04, 0.01, 0.03, 0.005, 0.9])) == pytest.approx([0.09, 0.04, 0.09, 0.025, 0.9])
