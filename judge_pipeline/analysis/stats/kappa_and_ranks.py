"""How closely two sets of verdicts or scores on the same rows match, whoever gave them."""

import numpy as np
import pandas as pd

from judge_pipeline.analysis.stats.intervals import Estimate, Floats, Z, bounded, spread_of

PASS_FAIL = {"pass": 1.0, "fail": 0.0}

Confusion = dict[str, dict[str, int]]


def passes(scores: Floats, mark: float) -> Floats:
    return (scores.round(9) >= mark).astype(float)


def confusion(first: Floats, second: Floats, classes: dict[str, float]) -> Confusion:
    """Row counts, by the first's verdict and then the second's."""
    return {
        row: {column: int(((first == one) & (second == other)).sum()) for column, other in classes.items()}
        for row, one in classes.items()
    }


def kappa(first: Floats, second: Floats, tasks: np.ndarray) -> Estimate | None:
    """Cohen's kappa; None if both only ever give one and the same verdict.

    The interval is taken on the scale of plain agreement, with kappa's delta-method variance, so that perfect
    agreement on a few rows is not reported as certain.
    """
    codes, classes = pd.factorize(np.concatenate([first, second]))
    if len(classes) < 2:
        return None
    ones, others = codes.reshape(2, -1)
    first_rates, second_rates = (np.bincount(each, minlength=len(classes)) / len(each) for each in (ones, others))
    same = ones == others
    observed, chance = float(same.mean()), float(first_rates @ second_rates)
    influence = same - (1 - observed) / (1 - chance) * (second_rates[ones] + first_rates[others])
    found = bounded(observed, spread_of(influence, tasks), len(same))
    value, low, high = (max((each - chance) / (1 - chance), -1.0) for each in (observed, *found.ci))
    return Estimate(value, (low, high), len(same))


def spearman(first: Floats, second: Floats, tasks: np.ndarray) -> Estimate | None:
    """The rank correlation; None if either side is constant.

    The interval is Fisher's, with the larger of Bonett and Wright's standard error and a cluster-robust one, which
    takes over when there are many ties or shared tasks.
    """
    count = len(first)
    ranks = [pd.Series(each.round(9)).rank().to_numpy() for each in (first, second)]
    if count < 2 or not all(np.ptp(each) for each in ranks):
        return None
    x, y = ((each - each.mean()) / each.std() for each in ranks)
    value = round(float(np.mean(x * y)), 12)
    spread = spread_of(x * y - value * (x**2 + y**2) / 2, tasks)
    if spread.tasks <= 3:
        return Estimate(value, (-1.0, 1.0), count)
    centre = float(np.clip(value, 1 / spread.tasks - 1, 1 - 1 / spread.tasks))
    robust = (spread.variance * spread.tasks / (spread.tasks - 3)) ** 0.5 / (1 - centre**2)
    margin = Z * max(robust, ((1 + centre**2 / 2) / (count - 3)) ** 0.5)
    low, high = np.tanh(np.arctanh(centre) + np.array([-margin, margin])).tolist()
    return Estimate(value, (min(low, value), max(high, value)), count)
