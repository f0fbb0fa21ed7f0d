"""Length-controlled win rates: how often each model would win if its output were as long as its opponent's.

As in AlpacaEval 2, each model's verdicts are fitted by a logistic regression on the gap in length, and the fit is read
where the gap is zero. Judges differ in how they respond to length, so the best of three shapes of gap is used.
"""

from typing import NamedTuple

import numpy as np
import pandas as pd

from judge_pipeline.analysis.stats.intervals import Codes, Estimate, Floats, Z

MIN_GAMES = 20
"""With fewer, a win rate and a taste for length cannot be told apart."""
PRIOR = 0.05
"""A slight pull of both coefficients toward zero, which keeps them finite for a model that always wins."""


class Fit(NamedTuple):
    """Each array has one entry for each model."""

    lead: Floats
    """The log odds of a win at equal length."""
    variance: Floats
    likelihood: Floats


def length_controlled_win_rates(
    models: Codes, shares: Floats, own_lengths: Floats, other_lengths: Floats, tasks: np.ndarray, size: int
) -> list[Estimate | None]:
    """One estimate for each of `size` models. Each array has an entry for each side of each judged pair."""
    games = np.bincount(models, minlength=size)
    cells = pd.factorize(pd.factorize(tasks)[0] * size + models)[0]

    def scaled(gaps: Floats) -> Floats:
        typical = np.sqrt(np.bincount(models, gaps**2, size) / np.maximum(games, 1))
        return np.asarray(gaps / np.maximum(typical, 1e-9)[models])

    difference = scaled(own_lengths - other_lengths)
    shapes = (difference, np.tanh(2 * difference), scaled(np.log1p(own_lengths) - np.log1p(other_lengths)))
    fits = [_fit(models, shares, gaps, cells, size) for gaps in shapes]
    estimates: list[Estimate | None] = []
    for model, count in enumerate(games.tolist()):
        best = max(fits, key=lambda fit: fit.likelihood[model])
        lead, margin = best.lead[model], Z * np.sqrt(best.variance[model])
        value, low, high = _chance(np.array([lead, lead - margin, lead + margin])).tolist()
        estimates.append(Estimate(value, (low, high), count) if count >= MIN_GAMES else None)
    return estimates


def _chance(log_odds: Floats) -> Floats:
    return 0.5 + 0.5 * np.tanh(log_odds / 2)


def _fit(models: Codes, shares: Floats, gaps: Floats, cells: Codes, size: int) -> Fit:
    """Newton's method, for all models at once. `cells` numbers the rows that share a model and a task."""

    def total(values: Floats) -> Floats:
        return np.bincount(models, values, size).astype(float)

    coefficients = np.zeros((size, 2))
    for _ in range(50):
        log_odds = coefficients[:, 0][models] + coefficients[:, 1][models] * gaps
        chances = _chance(log_odds)
        surprise, weights = shares - chances, chances * (1 - chances)
        across = total(weights * gaps)
        information = np.stack([total(weights), across, across, total(weights * gaps**2)], axis=1).reshape(size, 2, 2)
        inverse = np.linalg.inv(information + PRIOR * np.eye(2))
        gradient = np.stack([total(surprise), total(surprise * gaps)], axis=1) - PRIOR * coefficients
        step = (inverse @ gradient[:, :, None])[:, :, 0]
        coefficients += step / np.maximum(np.abs(step).max(axis=1, keepdims=True) / 2, 1)
        if np.abs(step).max(initial=0) < 1e-6:
            break
    # Rows of one task move together, so their pulls on the lead are added before they are squared.
    pulls = surprise * (inverse[:, 0, 0][models] + inverse[:, 0, 1][models] * gaps)
    clustered = total(pulls * np.bincount(cells, pulls)[cells])
    likelihood = total(shares * log_odds - np.logaddexp(0, log_odds))
    return Fit(coefficients[:, 0], np.maximum(clustered, inverse[:, 0, 0]), likelihood)
