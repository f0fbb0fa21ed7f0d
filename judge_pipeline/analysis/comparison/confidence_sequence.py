"""Bounds on a finite population's total that stay valid however often they are looked at.

This is the betting confidence sequence for sampling without replacement of Waudby-Smith and Ramdas. A gambler bets on
each drawn task being above the mean that a claimed total implies for the tasks still undrawn. If the claim is true,
the chance of ever multiplying the stake by 1/error is at most `error`. It assumes only a lowest possible value, so
rare, large harm that has not been drawn yet cannot fool it, as it does a bound built on the observed variance.
"""

import numpy as np

from judge_pipeline.analysis.comparison.slices import Cut
from judge_pipeline.analysis.stats.intervals import Floats
from judge_pipeline.analysis.stats.paired import EPSILON, Ints, Mask, sums

KNOWN = -1
"""The turn of a row that is not sampled, because its value was known from the start."""

_STAKES = (0.95, 0.6, 0.3, 0.12, 0.04)
"""Shares of the wealth put at risk. Bold ones find a large effect early, and timid ones a small effect late."""
_BISECTIONS = 24


class Total:
    """Each group's sum of `values` over all rows, of which those with a turn below `drawn` have been seen."""

    def __init__(self, cut: Cut, values: Floats, floors: Floats, turn: Ints, drawn: int) -> None:
        sampled, groups = turn != KNOWN, len(cut.names)
        self._certain = cut.per_group(np.where(turn < drawn, values, floors))
        cell_turn = np.full(len(cut.cell_group), KNOWN)
        cell_turn[cut.cell[sampled]] = turn[sampled]
        lowest = np.full(groups, np.inf)
        np.minimum.at(lowest, cut.cell_group[cell_turn != KNOWN], cut.per_cell(floors * sampled)[cell_turn != KNOWN])

        seen = np.flatnonzero((cell_turn != KNOWN) & (cell_turn < drawn))
        seen = seen[np.argsort(cut.cell_group[seen] * drawn + cell_turn[seen])]
        self._group = group = cut.cell_group[seen]
        first = np.searchsorted(group, group)
        draws = cut.per_cell(values * sampled)[seen]
        earlier = draws.cumsum() - draws
        self._before = cut.per_group(values * ~sampled)[group] + earlier - earlier[first]
        self._undrawn = cut.over_cells(cell_turn != KNOWN)[group] - (np.arange(len(seen)) - first)
        self._lowest = lowest[group]
        self._gain = (draws - self._lowest).clip(min=0)

    def exceeds(self, claim: Floats | float, error: float) -> Mask:
        """For each group, whether its total is shown to be above the claim."""
        claims = np.broadcast_to(claim, self._certain.shape)
        fair = ((claims[self._group] - self._before) / self._undrawn - self._lowest).clip(min=0)
        payoff = (self._gain + EPSILON) / (fair + EPSILON)
        wealth = [sums(self._group, np.log1p(stake * (payoff - 1)), len(claims)) for stake in _STAKES]
        won = np.logaddexp.reduce(wealth) > np.log(len(_STAKES) / error)
        return np.asarray(won | (self._certain > claims + EPSILON))

    def lower_bound(self, highest: float, error: float) -> float:
        """For a cut of one group."""
        low, high = float(self._certain[0]), highest
        for _ in range(_BISECTIONS):
            middle = (low + high) / 2
            low, high = (middle, high) if self.exceeds(middle, error)[0] else (low, middle)
        return low
