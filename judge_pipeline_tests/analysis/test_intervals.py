import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy import stats

from judge_pipeline.analysis.stats.intervals import Clusters, Z, mean

ROWS = st.lists(st.tuples(st.floats(0, 1), st.integers(0, 6)), min_size=1, max_size=40)


def of(values):
    return mean(np.array(values, dtype=float), np.arange(len(values)))


@pytest.mark.parametrize(("wins", "rows"), [(0, 1), (5, 5), (3, 10), (95, 100)])
def test_wins_and_losses_get_wilsons_interval(wins, rows):
    expected = stats.binomtest(wins, rows).proportion_ci(method="wilson")
    assert of([1] * wins + [0] * (rows - wins)).ci == pytest.approx(tuple(expected))


def test_identical_rows_leave_room_for_unseen_ones():
    seen = 10 / (10 + Z**2)
    assert of([0.7] * 10).ci == pytest.approx((0.7 * seen, 1 - 0.3 * seen))


def test_many_rows_get_the_usual_interval():
    values = np.random.default_rng(0).beta(4, 2, 50_000)
    margin = Z * stats.sem(values)
    assert np.array(of(values).ci) - values.mean() == pytest.approx([-margin, margin], rel=0.03)


def test_no_rows_give_no_estimate():
    assert of([]) is None


@given(ROWS)
def test_the_interval_holds_the_mean_within_the_scale(rows):
    values, tasks = map(np.array, zip(*rows, strict=True))
    found = mean(values, tasks)
    assert found.value == pytest.approx(values.mean())
    assert 0 <= found.ci[0] <= found.value <= found.ci[1] <= 1
    assert found.ci[1] - found.ci[0] > 0.05


@given(ROWS)
def test_repeating_each_task_adds_no_evidence(rows):
    values, tasks = map(np.array, zip(*rows, strict=True))
    assert mean(np.tile(values, 5), np.tile(tasks, 5)).ci == pytest.approx(mean(values, tasks).ci, abs=1e-6)


@given(ROWS)
def test_groups_match_their_rows_taken_alone(rows):
    values, tasks = map(np.array, zip(*rows, strict=True))
    groups = np.arange(len(rows)) % 3
    for group, found in enumerate(Clusters(tasks, groups, 4).means(values)):
        assert found == mean(values[groups == group], tasks[groups == group])
