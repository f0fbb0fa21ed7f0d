"""Means with 95% intervals. Rows that share a task rise and fall together, so each task is one cluster."""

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
        """A figure on 0 to 1, put on `low` to `high`."""
        value, lower, upper = (low + each * (high - low) for each in (self.value, *self.ci))
        return Estimate(value, (lower, upper), self.count)


def as_json(name: str, estimate: Estimate | None, ci_key: str | None = None) -> dict[str, Any]:
    """A plain number or null under `name`, with its interval in a sibling key."""
    return {name: estimate and estimate.value, ci_key or f"{name}_ci": estimate and list(estimate.ci)}


def bounded(value: float, variance: float, tasks: float, count: int) -> Estimate:
    """Wilson's interval, extended to any mean of values in 0 to 1. `variance` is that of the mean.

    Each limit is tested with the variance that the rows would have if enough unseen ones lay at that end of the scale
    to move the mean there. So identical rows still give a wide interval, and many rows give the usual normal one.
    """
    value = min(max(value, 0.0), 1.0)
    spread, pull = variance * tasks, Z * Z / tasks

    def reach(room: float) -> float:
        if room < 1e-12:
            return room
        slope = pull * (room - spread / room)
        return min(room, float(slope + (slope**2 + 4 * (1 + pull) * pull * spread) ** 0.5) / (2 * (1 + pull)))

    return Estimate(value, (value - reach(value), min(value + reach(1 - value), 1.0)), count)


class Clusters:
    """Rows by task, and optionally by group (such as model). Built once, it serves every column of those rows."""

    def __init__(self, tasks: NDArray[Any], groups: Codes | None = None, size: int = 1) -> None:
        self._groups = np.zeros(len(tasks), dtype=np.intp) if groups is None else groups
        self._cells, keys = pd.factorize(pd.factorize(tasks)[0] * size + self._groups)
        self._cell_groups = keys % size
        self._cell_rows = np.bincount(self._cells)
        self.counts = np.bincount(self._groups, minlength=size)
        self._divisors = np.maximum(self.counts, 1)
        self.tasks = self._divisors**2 / np.maximum(self._per_group(self._cell_rows**2), 1)
        """Each group's effective number of tasks (Kish's): fewer than it has, if a few hold most of the rows."""

    def _per_group(self, cells: NDArray[Any]) -> Floats:
        return np.bincount(self._cell_groups, cells, len(self.counts)).astype(float)

    def moments(self, values: NDArray[Any]) -> tuple[Floats, Floats]:
        """Each group's mean, and the cluster-robust variance of that mean."""
        sums = np.bincount(self._cells, values)
        means = self._per_group(sums) / self._divisors
        residuals = sums - self._cell_rows * means[self._cell_groups]
        return means, self._per_group(residuals**2) / self._divisors**2

    def means(self, values: NDArray[Any]) -> list[Estimate | None]:
        """Each group's mean of values in 0 to 1; None for a group without rows."""
        columns = (each.tolist() for each in (*self.moments(values), self.tasks, self.counts))
        return [bounded(*group) if group[-1] else None for group in zip(*columns, strict=True)]


def mean(values: NDArray[Any], tasks: NDArray[Any]) -> Estimate | None:
    """The mean of values in 0 to 1; None without rows."""
    return Clusters(tasks).means(values)[0]


def standard_error(values: NDArray[Any], tasks: NDArray[Any]) -> tuple[float, float]:
    """The standard error of the mean of any values, and the effective number of tasks."""
    clusters = Clusters(tasks)
    return float(clusters.moments(values)[1][0] ** 0.5), float(clusters.tasks[0])
