"""Where a drop is concentrated, among groups of rows that nobody named. A lead is a place to look, and never gates."""

from collections.abc import Iterator, Mapping
from dataclasses import dataclass
from itertools import chain, starmap
from typing import NamedTuple

import numpy as np
import pandas as pd

from judge_pipeline.analysis.comparison.wording import UNNAMED
from judge_pipeline.analysis.stats.intervals import Floats
from judge_pipeline.analysis.stats.paired import EPSILON, MIN_TASKS, Ints, Mask, sums, t_p_value

FALSE_LEADS = 0.02
"""The level of the whole search. Coarse scores make the test inexact, so this keeps false leads under 5%."""
MOST_LEADS = 3
MOST_VALUES = 100
"""Of a column, only so many of the commonest values are tried."""
FEW_NUMBERS = 10
"""A column with more distinct numbers is cut into ranges."""
QUANTILES = (0.1, 0.25, 0.5, 0.75, 0.9)
NEARLY_ALL = 0.8


@dataclass(frozen=True)
class Lead:
    name: str
    """Such as `language=de`, `an empty context` or `output length <= 12`."""
    members: Mask
    """Its rows, among those that were searched."""
    change: float
    other_change: float
    """The mean change in the rows that are in no lead so far."""
    also: tuple[tuple[str, float], ...]
    """Other groups that stand out and hold nearly all of these rows, with the share that each holds."""


class _Group(NamedTuple):
    column: str
    name: str
    rows: Mask


def find_leads(
    change: Floats,
    task: Ints,
    columns: Mapping[str, "pd.Series[str]"],
    facts: Mapping[str, Mask],
    measures: Mapping[str, Floats],
) -> list[Lead]:
    """The groups that fell further than the other rows, after Bonferroni's correction for all that were tried.

    The group that explains most comes first. Its rows are then set aside, so that the next is no echo of it.
    """

    def groups() -> Iterator[_Group]:
        """Made anew for each pass, since thousands of masks of a large run would not fit in memory."""
        found = chain(
            chain.from_iterable(starmap(_groups, columns.items())),
            (_Group(name, name, rows) for name, rows in facts.items()),
            chain.from_iterable(starmap(_ranges, measures.items())),
        )
        return (group for group in found if MIN_TASKS <= np.count_nonzero(group.rows) <= len(change) - MIN_TASKS)

    level = FALSE_LEADS / max(sum(1 for _ in groups()), 1)
    left, leads = np.ones(len(change), bool), list[Lead]()
    while len(leads) < MOST_LEADS:
        changes, tasks = change[left], task[left]
        tested = ((round(_strength(changes, tasks, group.rows[left], level), 9), group) for group in groups())
        strongest_first = sorted((each for each in tested if each[0]), key=lambda each: -each[0])
        standing_out = [group for _, group in strongest_first]
        if not standing_out:
            break
        best = standing_out[0]
        left &= ~best.rows
        means = float(change[best.rows].mean()), float(change[left].mean())
        leads.append(Lead(best.name, best.rows, *means, _also(best, standing_out)))
    return leads


def _also(best: _Group, standing_out: list[_Group]) -> tuple[tuple[str, float], ...]:
    """The two strongest, each of another column."""
    found: dict[str, tuple[str, float]] = {}
    for group in standing_out:
        if group.column != best.column and (share := float(group.rows[best.rows].mean())) >= NEARLY_ALL:
            found.setdefault(group.column, (group.name, share))
    return tuple(found.values())[:2]


def _groups(column: str, values: "pd.Series[str]") -> Iterator[_Group]:
    codes, names = pd.factorize(values)
    numbers = pd.to_numeric(pd.Series(names), errors="coerce").to_numpy(float)
    is_number = np.isfinite(numbers)
    if is_number.sum() > FEW_NUMBERS and (is_number | (names == "")).all():
        yield from _ranges(column, numbers[codes])
        tried = np.flatnonzero(~is_number)
    else:
        tried = np.argsort(-np.bincount(codes), kind="stable")[:MOST_VALUES]
    for code in tried.tolist():
        yield _Group(column, f"{column}={names[code] or UNNAMED}", codes == code)


def _ranges(column: str, figures: Floats) -> Iterator[_Group]:
    """A row whose figure is NaN is in none."""
    known = figures[~np.isnan(figures)]
    for cut in np.unique(np.quantile(known, QUANTILES, method="lower")) if len(known) else ():
        yield _Group(column, f"{column} <= {cut:.10g}", figures <= cut)
        yield _Group(column, f"{column} > {cut:.10g}", figures > cut)


def _strength(change: Floats, task: Ints, inside: Mask, level: float) -> float:
    """How much of the changes' spread the group explains, or 0 unless it fell, and fell further than the rest.

    Most rows often stay level while a few fall far, and a small group can catch or miss those by chance. So both
    the group and the rest are given the larger of their two spreads.
    """
    (mean, variance, tasks), (other_mean, other_variance, other_tasks) = (
        _mean_and_variance(change[rows], task[rows]) for rows in (inside, ~inside)
    )
    drop = min(other_mean, 0) - mean
    if min(tasks, other_tasks) < MIN_TASKS or drop <= EPSILON:
        return 0
    spread = max(variance * tasks, other_variance * other_tasks, EPSILON**2)
    error = np.sqrt(spread / tasks + spread / other_tasks)
    p = t_p_value(np.asarray(drop / error), np.asarray(tasks + other_tasks - 2.0)) / 2
    return float((other_mean - mean) ** 2 * inside.sum() * (~inside).mean()) if p < level else 0


def _mean_and_variance(change: Floats, task: Ints) -> tuple[float, float, int]:
    """The mean, its variance with tasks as clusters, and the number of tasks."""
    tasks = int(np.count_nonzero(np.bincount(task)))
    if tasks < 2:
        return 0, 0, tasks
    mean = float(change.mean())
    return mean, float((sums(task, change - mean) ** 2).sum()) / len(change) ** 2 * tasks / (tasks - 1), tasks
