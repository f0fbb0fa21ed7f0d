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
NOISE = 0.25
"""The standard deviation assumed for a changed row's move, on the 0 to 1 scale, when its quality is the same."""
PRIOR_WEIGHT = 6
"""How many tasks that assumption counts for, beside the tasks that did change."""

_NORMAL_TASKS = 1000
"""From here Student's t is within 0.2% of the normal, and not worth the 0.2 s that importing SciPy takes."""
LARGEST_T = 2.45
"""Student's t for 95% at `PRIOR_WEIGHT` degrees of freedom, the fewest that `fell` can have, rounded up."""
_UNANIMOUS = 6
"""So many moves that all go down are significant by the sign test, however small they are."""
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
    margin = error * (Z if tasks >= _NORMAL_TASKS else t_quantile(tasks - 1))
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


def error_of_sum(scatter: Floats | float, tasks: Floats | float, size_squares: Floats | float, noise: float) -> Floats:
    """The standard error of the tasks' summed change, with their variance shrunk toward `noise`.

    `scatter` is the sum of their squared distances from the mean, and `size_squares` that of their squared numbers of
    rows, since the rows of one task are assumed to move as one.
    """
    return np.asarray(np.sqrt((tasks * scatter + PRIOR_WEIGHT * noise * size_squares) / (tasks - 1 + PRIOR_WEIGHT)))


def fell(totals: Floats, sizes: Floats, noise: float) -> bool:
    """Whether the changed tasks fell by more than noise explains: by a t test with a shrunk variance, or unanimously.

    Small drops beside a large one would dilute it, so that more harm could pass where less fails. The test is
    therefore also run without the mildest drop, without the two mildest, and so on, and any of these can fail.
    """
    if (totals < -EPSILON).sum() >= _UNANIMOUS and not (totals > EPSILON).any():
        return True
    order = np.lexsort((sizes, totals.round(12), totals < 0))  # gains and level tasks, then drops from the worst on
    totals, sizes = totals[order], sizes[order]
    tasks, total, size_squares = np.arange(1.0, len(totals) + 1), totals.cumsum(), (sizes**2).cumsum()
    mean = total / sizes.cumsum()
    scatter = (totals**2).cumsum() - 2 * mean * (totals * sizes).cumsum() + mean**2 * size_squares
    t = -total / error_of_sum(scatter.clip(min=0), tasks, size_squares, noise)
    freedom = tasks - 1 + PRIOR_WEIGHT
    # Student's t lies between Z and LARGEST_T, so only a close call has to import SciPy.
    if (t > np.where(freedom >= _NORMAL_TASKS, Z, LARGEST_T)).any():
        return True
    close = t > Z
    return bool(close.any() and (t[close] > t_quantile(freedom[close])).any())


def direction(change: float, significant: bool, min_effect: float) -> Conclusion:
    if not significant or abs(change) < max(min_effect - EPSILON, EPSILON):
        return Conclusion.NO_SIGNIFICANT_CHANGE
    return Conclusion.REGRESSION if change < 0 else Conclusion.IMPROVEMENT


def t_quantile(freedom: Floats | float, confidence: float = CONFIDENCE) -> Floats:
    """Student's t for a two-sided interval."""
    from scipy.special import stdtrit

    return np.asarray(stdtrit(freedom, (1 + confidence) / 2))


def t_p_value(t: Floats, freedom: Floats) -> Floats:
    """The two-sided p-value of Student's t."""
    from scipy.special import stdtr

    return np.asarray(2 * stdtr(freedom, -np.abs(t)))


def holm(p: Floats) -> Floats:
    order = np.argsort(p)
    adjusted = np.empty_like(p)
    adjusted[order] = np.maximum.accumulate(p[order] * np.arange(len(p), 0, -1)).clip(max=1)
    return adjusted
