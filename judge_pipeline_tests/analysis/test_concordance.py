import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy import stats

from judge_pipeline.analysis.stats.kappa_and_ranks import kappa, spearman
from judge_pipeline_tests.benchmarks.audit_simulation import kappa_coverage, spearman_coverage


def of(measure, pairs):
    return measure(*np.array(pairs, dtype=float).T, np.arange(len(pairs)))


def test_kappa_of_a_worked_table():
    """They agree on 70% of rows, and would on 50% by chance."""
    assert of(kappa, [(1, 1)] * 20 + [(1, 0)] * 5 + [(0, 1)] * 10 + [(0, 0)] * 15).value == pytest.approx(0.4)


@pytest.mark.parametrize("measure", [kappa, spearman])
def test_perfect_agreement_on_few_rows_is_not_certain(measure):
    found = of(measure, [(1, 1), (0, 0)] * 4)
    assert (found.value, found.ci[1]) == (1, 1)
    assert found.ci[0] < 0.5


@pytest.mark.parametrize("measure", [kappa, spearman])
def test_one_constant_verdict_has_no_figure(measure):
    assert of(measure, [(1, 1)] * 5) is None


@given(st.lists(st.tuples(st.integers(0, 3), st.integers(0, 3)), max_size=30))
def test_figures_lie_in_their_intervals_and_spearman_matches_scipy(pairs):
    pairs = [(0, 1), (1, 0), *pairs]
    assert of(spearman, pairs).value == pytest.approx(stats.spearmanr(*zip(*pairs, strict=True)).statistic, abs=1e-9)
    for found in (of(kappa, pairs), of(spearman, pairs)):
        assert -1 <= found.ci[0] <= found.value <= found.ci[1] <= 1


@pytest.mark.parametrize("coverage", [kappa_coverage, spearman_coverage])
def test_intervals_hold_the_truth(coverage):
    assert 0.93 <= coverage(150, 1000) <= 0.98
