"""Intervals and tests for a mean of paired differences.

Rows that share a task move together, so the unit is the task: its summed difference and its number of rows.
"""

import math

import numpy as np
from numpy.typing import NDArray

from judge_pipeline.analysis.comparison.records import Conclusion
from judge_pipeline.analysis.stats.intervals import Floats, Z

Ints = NDArray[np.int64]
Mask = NDArray[np.bool_]

MIN_TASKS = 5
CONFIDENCE = 0.95
BOOTSTRAP_PAIRS = 5000
EPSILON = 1e-9
"""Smaller differences are rounding error."""

_SEED = 0
_MOST_RESAMPLES = 10_000
_MOST_DRAWS = 15_000_000
_DRAWS_IN_CACHE = 100_000


def sums(group: Ints, values: Floats | Mask, groups: int = 0) -> Floats:
    return np.bincount(group, values, groups).astype(float)


def interval(totals: Floats, sizes: Floats) -> tuple[tuple[float, float], str]:
    """The interval for the mean over rows, and the name of its method."""
    pairs, tasks = sizes.sum(), len(sizes)
    if pairs <= BOOTSTRAP_PAIRS:
        return _bootstrap(totals, sizes), "bootstrap"
    mean = totals.sum() / pairs
    error = math.sqrt(((totals - mean * sizes) ** 2).sum() * tasks / (tasks - 1)) / pairs
    margin = t_quantile(np.array(tasks - 1.0)) * error
    return (float(mean - margin), float(mean + margin)), "normal approximation"


def _bootstrap(totals: Floats, sizes: Floats) -> tuple[float, float]:
    # Sorted, so that the order of a file's rows cannot move the interval. Complex, so that one look-up draws both.
    tasks = np.sort(totals.round(12) + 1j * sizes)
    count = len(tasks)
    resamples = min(_MOST_RESAMPLES, _MOST_DRAWS // count)
    block = min(resamples, _DRAWS_IN_CACHE // count)
    random = np.random.default_rng(_SEED)
    drawn = np.concatenate(
        [tasks.take(random.integers(count, size=(block, count))).sum(axis=1) for _ in range(0, resamples, block)]
    )
    low, high = np.quantile(drawn.real / drawn.imag, [(1 - CONFIDENCE) / 2, (1 + CONFIDENCE) / 2]).round(12) + 0.0
    return float(low), float(high)


def direction(change: float, significant: bool, min_effect: float) -> Conclusion:
    if not significant or abs(change) < max(min_effect - EPSILON, EPSILON):
        return Conclusion.NO_SIGNIFICANT_CHANGE
    return Conclusion.REGRESSION if change < 0 else Conclusion.IMPROVEMENT


# Importing scipy.special takes longer than comparing 100,000 rows, hence the two series below.


def t_quantile(freedom: Floats) -> Floats:
    """Student's t for a 95% interval, by the Cornish-Fisher expansion."""
    first, second = (Z**3 + Z) / 4, (5 * Z**5 + 16 * Z**3 + 3 * Z) / 96
    third = (3 * Z**7 + 19 * Z**5 + 17 * Z**3 - 15 * Z) / 384
    return Z + (first + (second + third / freedom) / freedom) / freedom


def t_p_value(t: Floats, freedom: Floats) -> Floats:
    """The two-sided p-value of Student's t, by Hill's transformation to a normal deviate."""
    y, b = (freedom - 0.5) * np.log1p(t**2 / freedom), 48 * (freedom - 0.5) ** 2
    z = (((((-0.4 * y - 3.3) * y - 24) * y - 85.5) / (0.8 * y**2 + 100 + b) + y + 3) / b + 1) * np.sqrt(y)
    return np.array([math.erfc(each) for each in z / math.sqrt(2)])


def holm(p: Floats) -> Floats:
    order = np.argsort(p)
    adjusted = np.empty_like(p)
    adjusted[order] = np.maximum.accumulate(p[order] * np.arange(len(p), 0, -1)).clip(max=1)
    return adjusted
