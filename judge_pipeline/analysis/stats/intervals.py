"""Means with 95% intervals. Rows that share a task rise and fall together, so each task is one cluster."""

import math
from dataclasses import dataclass
from typing import Any

import numpy as np
import pandas as pd
from numpy.typing import NDArray

Z = 1.959963984540054

Floats = NDArray[np.float64]
Codes = NDArray[np.intp]


@dataclass(frozen=True)
class Estimate:
    value: float
    ci: tuple[float, float]
    count: int
    """The rows behind it."""

    def rescaled(self, low: float, high: float) -> "Estimate":
        """A figure on 0 to 1, put on `low` to `high`, which may run downward."""
        value, *ends = (low + each * (high - low) for each in (self.value, *self.ci))
        return Estimate(value, (min(ends), max(ends)), self.count)

    def at_least(self, floor: float) -> "Estimate":
        return Estimate(max(self.value, floor), (max(self.ci[0], floor), max(self.ci[1], floor)), self.count)


@dataclass(frozen=True)
class Spread:
    """How a mean would vary if other tasks had been drawn."""

    variance: float
    skew: float
    """Its third moment over its variance: how fast the variance grows as the mean rises."""
    tasks: float
    """The effective number of tasks (Kish's): fewer than there are, if a few hold most of the rows."""


def bounded(value: float, spread: Spread, count: int) -> Estimate:
    """A score interval for a mean of values in 0 to 1.

    For wins and losses it is Wilson's. The less the values look like those, the closer it comes to Student's, with a
    correction for skew. It always leaves room for the share of rows that so many tasks could have missed altogether
    (Wilson's limit for no event) to lie at either end of the scale, so identical rows never look certain.
    """
    value = min(max(value, 0.0), 1.0)
    pull = Z**2 / spread.tasks
    binary = min(spread.variance * spread.tasks / max(value * (1 - value), 1e-12), 1)
    student = binary + (1 - binary) * (1 + 2 / spread.tasks) ** 2
    curve, lean = 1 + pull * binary, Z**2 * spread.skew / 2
    root = math.sqrt(lean**2 + curve * student * Z**2 * spread.variance)
    unseen = pull / (1 + pull)
    low = min(value + (lean - root) / curve, value * (1 - unseen))
    high = max(value + (lean + root) / curve, value + (1 - value) * unseen)
    return Estimate(value, (max(low, 0.0), min(high, 1.0)), count)


class Clusters:
    """Rows by task, and optionally by group (such as model). Built once, it serves every column of those rows."""

    def __init__(self, tasks: NDArray[Any], groups: Codes | None = None, size: int = 1) -> None:
        groups = np.zeros(len(tasks), dtype=np.intp) if groups is None else groups
        self._cells, keys = pd.factorize(pd.factorize(tasks)[0] * size + groups)
        self._cell_groups = keys % size
        self._cell_rows = np.bincount(self._cells)
        self.counts = np.bincount(groups, minlength=size)
        self._divisors = np.maximum(self.counts, 1)
        self.tasks = self._divisors**2 / np.maximum(self._per_group(self._cell_rows**2), 1)

    def _per_group(self, cells: NDArray[Any]) -> Floats:
        return np.bincount(self._cell_groups, cells, len(self.counts)).astype(float)

    def moments(self, values: NDArray[Any]) -> list[tuple[float, Spread]]:
        """Each group's mean of any values, and its cluster-robust spread."""
        sums = np.bincount(self._cells, values)
        means = self._per_group(sums) / self._divisors
        residuals = sums - self._cell_rows * means[self._cell_groups]
        squares = residuals**2
        second, third = self._per_group(squares), self._per_group(squares * residuals)
        columns = (means, second / self._divisors**2, third / np.maximum(second, 1e-30) / self._divisors, self.tasks)
        return [(value, Spread(*rest)) for value, *rest in np.column_stack(columns).tolist()]

    def means(self, values: NDArray[Any]) -> list[Estimate | None]:
        """Each group's mean of values in 0 to 1; None for a group without rows."""
        groups = zip(self.moments(values), self.counts.tolist(), strict=True)
        return [bounded(value, spread, count) if count else None for (value, spread), count in groups]


def mean(values: NDArray[Any], tasks: NDArray[Any]) -> Estimate | None:
    """The mean of values in 0 to 1; None without rows."""
    return Clusters(tasks).means(values)[0]


def spread_of(values: NDArray[Any], tasks: NDArray[Any]) -> Spread:
    return Clusters(tasks).moments(values)[0][1]
