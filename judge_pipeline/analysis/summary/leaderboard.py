"""Bradley-Terry ratings, which allow for how strong each model's opponents were."""

from dataclasses import dataclass

import numpy as np
import pandas as pd

from judge_pipeline.analysis.record import Record
from judge_pipeline.analysis.stats.intervals import Clusters, Codes, Floats

MIN_MODELS, MAX_MODELS = 3, 1000
AVERAGE_RATING = 1000
ELO_POINTS = 400 / np.log(10)
RESAMPLES = 1000
BLOCKS = 400
"""Beyond this many tasks they are resampled in random blocks, so that the cost does not grow with the rows."""


@dataclass(frozen=True)
class Rating:
    model: str
    rank: int
    """Within its group. Equal ratings share a rank."""
    rating: float
    """On the Elo scale: a group averages 1000, and a lead of 400 is odds of ten to one."""
    ci: tuple[float, float]
    games: int
    group: int
    """From 1, largest first. No chain of games links two groups, so their ratings cannot be compared."""
    unbeaten: bool
    """It won every game, so the data set no upper limit to its strength. Likewise `winless`, and the lower limit."""
    winless: bool


class Leaderboard(Record):
    ratings: tuple[Rating, ...]
    """By group, best first."""
    groups: int


def leaderboard(names: list[str], sides: Codes, points: Floats, tasks: np.ndarray) -> Leaderboard | None:
    """Rate the models of judged games. `sides` indexes `names` by side and game; `points` is side A's share."""
    played = np.bincount(sides.ravel(), minlength=len(names)) > 0
    size = int(played.sum())
    if not MIN_MODELS <= size <= MAX_MODELS:
        return None
    names = [name for name, kept in zip(names, played, strict=True) if kept]
    sides = (np.cumsum(played) - 1)[sides]
    a, b = sides
    wins = np.bincount(a * size + b, points, size**2) + np.bincount(b * size + a, 1 - points, size**2)
    won = wins.reshape(size, size).astype(float)
    games = won + won.T
    groups = _groups(games > 0)
    peers = groups[:, None] == groups
    centre = np.eye(size) - peers / peers.sum(axis=1)
    strengths, information = _fit(won, games)
    shocks = _resampled_gradients(sides, points, tasks, strengths)
    margins = ELO_POINTS * np.quantile(np.abs(centre @ np.linalg.solve(information, shocks)), 0.95, axis=1)
    ratings = (AVERAGE_RATING + ELO_POINTS * (centre @ strengths)).round(6)
    board = [
        Rating(
            model=names[model],
            rank=1 + int((ratings[peers[model]] > ratings[model]).sum()),
            rating=float(ratings[model]),
            ci=(float(ratings[model] - margins[model]), float(ratings[model] + margins[model])),
            games=round(games[model].sum()),
            group=int(groups[model]),
            unbeaten=not won[:, model].any(),
            winless=not won[model].any(),
        )
        for model in np.lexsort((-ratings, groups))
    ]
    return Leaderboard(ratings=tuple(board), groups=int(groups.max()))


def _chance(lead: Floats) -> Floats:
    return 0.5 + 0.5 * np.tanh(lead / 2)


def _groups(met: np.ndarray) -> Codes:
    """Number the groups of models that games link, from 1 for the largest."""
    from scipy.sparse.csgraph import connected_components  # slow to import, and few runs have a leaderboard

    first = connected_components(met, directed=False)[1]
    largest_first = np.argsort(-np.bincount(first), kind="stable")
    return np.asarray(np.argsort(largest_first)[first] + 1)


def _fit(won: Floats, games: Floats) -> tuple[Floats, Floats]:
    """Strengths in log odds, by Newton's method, and their information matrix.

    Each model is also given one tie with an average opponent, which keeps an unbeaten model's rating finite.
    """

    def likelihood(strengths: Floats) -> float:
        prior = (np.logaddexp(0, strengths) - strengths / 2).sum()
        return -float((won * np.logaddexp(0, strengths - strengths[:, None])).sum() + prior)

    strengths = np.zeros(len(won))
    for _ in range(100):
        chances, prior = _chance(strengths[:, None] - strengths), _chance(strengths)
        weights = games * chances * (1 - chances)
        information = np.diag(weights.sum(axis=1) + prior * (1 - prior) + 1e-9) - weights
        step = np.linalg.solve(information, (won - games * chances).sum(axis=1) + 0.5 - prior)
        if np.abs(step).max() < 1e-7:
            break
        while np.abs(step).max() > 0.1 and likelihood(strengths + step) < likelihood(strengths):
            step /= 2
        strengths = strengths + step
    return strengths, information


def _resampled_gradients(sides: Codes, points: Floats, tasks: np.ndarray, strengths: Floats) -> Floats:
    """The score bootstrap, by model and resample: each task's pull on the fit gets a random weight.

    One Newton step then stands in for each refit. A model's made-up tie counts as a task of its own, so that a short
    or one-sided record, which looks the same in every resample, still gets a wide interval.
    """
    random, size = np.random.default_rng(0), len(strengths)
    codes, distinct = pd.factorize(tasks, sort=True)
    count = min(len(distinct), BLOCKS)
    blocks = (random.permutation(len(distinct)) % count)[codes]
    surprise = points - _chance(strengths[sides[0]] - strengths[sides[1]])
    for_a, for_b = (np.bincount(side * count + blocks, surprise, size * count) for side in sides)
    clusters = Clusters(np.tile(codes, 2), sides.ravel(), size)
    pulls = (for_a - for_b).reshape(size, count)
    unseen = clusters.counts / clusters.tasks
    weights = random.standard_normal((count + size, RESAMPLES))
    return np.asarray(pulls @ weights[:count] + unseen[:, None] * weights[count:])
