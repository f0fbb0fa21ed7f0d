"""Test each model, criterion, metric and category alone, since a loss in one can hide behind a gain in another."""

import math
from dataclasses import dataclass

import numpy as np
import pandas as pd

from judge_pipeline.analysis.comparison.measures import Measure
from judge_pipeline.analysis.comparison.pairing import Pairing
from judge_pipeline.analysis.comparison.records import Conclusion, Slice
from judge_pipeline.analysis.comparison.wording import UNNAMED
from judge_pipeline.analysis.stats.intervals import Floats
from judge_pipeline.analysis.stats.paired import (
    MIN_TASKS,
    PRIOR_WEIGHT,
    Ints,
    Mask,
    direction,
    holm,
    sums,
    t_p_value,
    t_quantile,
)

FAMILY_ERROR = 0.01
PRIOR_TASKS = 4
"""How many tasks' worth of the usual spread a slice is assumed to have on top of its own."""
_LISTED_IF_SMALL = 50


@dataclass(frozen=True)
class Cut:
    """The rows divided into named groups. A cell is the rows of one task within one group."""

    dimension: str
    names: list[str]
    measure: Measure
    group: Ints
    cell: Ints
    cell_group: Ints

    @classmethod
    def of(cls, dimension: str, names: list[str], measure: Measure, task: Ints, group: Ints | None = None) -> "Cut":
        if group is None:
            return cls(dimension, names, measure, np.zeros_like(task), task, np.zeros(task.max(initial=-1) + 1, int))
        cell, keys = pd.factorize(task * len(names) + group)
        return cls(dimension, names, measure, group, cell, keys % len(names))

    @property
    def rows(self) -> Floats:
        return np.bincount(self.group, minlength=len(self.names)).astype(float)

    @property
    def testable(self) -> Mask:
        """Groups with enough tasks, scored or not."""
        return np.bincount(self.cell_group, minlength=len(self.names)) >= MIN_TASKS

    def per_group(self, rows: Floats | Mask) -> Floats:
        return sums(self.group, rows, len(self.names))

    def per_cell(self, rows: Floats | Mask) -> Floats:
        return sums(self.cell, rows, len(self.cell_group))

    def over_cells(self, cells: Floats | Mask) -> Floats:
        return sums(self.cell_group, cells, len(self.names))

    def tasks(self, rows: Mask) -> Floats:
        return self.over_cells(self.per_cell(rows) > 0)

    def task_totals(self, rows: Mask) -> tuple[Floats, Floats]:
        """For each task that has any of these rows, their summed change and their number."""
        sizes = self.per_cell(rows)
        return self.per_cell(self.measure.change * rows)[sizes > 0], sizes[sizes > 0]

    def freedom(self, changed: Mask) -> Floats:
        """The degrees of freedom of each group's test. One with few changed tasks has those of the assumed spread."""
        return (self.tasks(changed) - 1).clip(min=PRIOR_TASKS)

    def scatter(self, rows: Mask) -> Floats:
        """For each group, the sum over its tasks of the squared distance from the group's mean."""
        change = self.measure.change * rows
        mean = self.per_group(change) / self.per_group(rows).clip(min=1)
        return self.over_cells((self.per_cell(change) - mean[self.cell_group] * self.per_cell(rows)) ** 2)


def whole(pairing: Pairing) -> Cut:
    return Cut.of("overall", [""], pairing.overall, pairing.task)


def cuts(pairing: Pairing) -> list[Cut]:
    """A dimension with one value is the whole, and is not tested twice."""
    found = []
    (old, old_names), (new, new_names) = pd.factorize(pairing.old_model), pd.factorize(pairing.new_model)
    model, keys = pd.factorize(old * len(new_names) + new)
    if len(keys) > 1:
        both = zip(old_names[keys // len(new_names)], new_names[keys % len(new_names)], strict=True)
        names = [" -> ".join(name or UNNAMED for name in dict.fromkeys(each)) for each in both]
        found.append(Cut.of("model", names, pairing.overall, pairing.task, model))
    several_criteria = sum(metric.form == "criterion" for metric in pairing.metrics) > 1
    for metric, measure in pairing.metrics.items():
        if metric.form != "criterion":
            name = f"no {metric.name}".replace("no no ", "any ") if metric.form == "findings" else metric.name
            found.append(Cut.of("metric", [name], measure, pairing.task))
        elif several_criteria:
            found.append(Cut.of("criterion", [metric.name], measure, pairing.task))
    for dimension, values in pairing.groupings.items():
        group, distinct = pd.factorize(values)
        if len(distinct) > 1 and not (dimension == "model" and len(keys) > 1):
            names = [name or UNNAMED for name in distinct.tolist()]
            found.append(Cut.of(dimension, names, pairing.overall, pairing.task, group))
    return found


def standard_error(cut: Cut, changed: Mask, scatter: Floats) -> Floats:
    """The standard error of each group's summed change, over its changed rows.

    Scores are coarse, so a few rows often move by the same amount and seem to have no spread at all. The variance
    is therefore pulled up, never down, toward that of the whole dimension or of a judge torn between two scores.
    The dimension's own variance is shrunk toward a judge's assumed noise, as that of the whole run is.
    """
    pairs, tasks = cut.per_group(changed), cut.tasks(changed).clip(min=1)
    samples = max(pairs.sum() / max(cut.tasks(changed).sum(), 1), 1)
    seen, assumed = (pairs * (tasks - 1) / tasks).sum(), PRIOR_WEIGHT * samples
    usual = max((scatter.sum() + assumed * samples * cut.measure.noise) / (seen + assumed), cut.measure.step**2 / 2)
    own = scatter * tasks / (tasks - 1).clip(min=1)
    pulled = (scatter * tasks + PRIOR_TASKS * usual * pairs) / (tasks - 1 + PRIOR_TASKS)
    error: Floats = np.sqrt(np.maximum(own, pulled))
    return error


def least_share(min_coverage: float) -> float:
    """The share of a slice's rows that must have a score. Low, so that a stray failure in a small one is borne."""
    return min_coverage / 2


def unseen(cut: Cut, usable: Mask, min_coverage: float) -> Mask:
    """Groups big enough to test, most of whose rows have no score."""
    return cut.testable & (cut.per_group(usable) < least_share(min_coverage) * cut.rows)


def tested_slices(all_cuts: list[Cut], pairing: Pairing, min_effect: float, min_coverage: float) -> tuple[Slice, ...]:
    """Test the changed rows of each slice that has enough tasks, Holm-corrected over the slices that have any."""
    if not all_cuts:
        return ()
    table = pd.concat(describe(cut, pairing.judged.astype(float)) for cut in all_cuts)
    tested = np.concatenate([cut.tasks(pairing.judged & cut.measure.known) for cut in all_cuts]) >= MIN_TASKS
    changed = [(cut, pairing.judged & cut.measure.changed & cut.measure.known) for cut in all_cuts]
    errors = np.concatenate([standard_error(cut, rows, cut.scatter(rows)) for cut, rows in changed])
    freedom = np.concatenate([cut.freedom(rows) for cut, rows in changed])[tested]
    change, error = table["change"].to_numpy()[tested], errors[tested] / table["pairs"].to_numpy()[tested]
    p, any_changed = np.ones(len(change)), error > 0
    p[any_changed] = holm(t_p_value(change[any_changed] / error[any_changed], freedom[any_changed]))
    margin, adjusted = np.full((2, len(table)), np.nan)
    margin[tested], adjusted[tested] = t_quantile(freedom) * error, p
    margin = np.maximum(margin, np.concatenate([_margin_over_tasks(cut, pairing.judged) for cut in all_cuts]))
    verdicts = np.array([Conclusion.INSUFFICIENT_DATA] * len(table), dtype=object)
    significant = (adjusted[tested] < FAMILY_ERROR).tolist()
    verdicts[tested] = [direction(each, sure, min_effect) for each, sure in zip(change, significant, strict=True)]
    thin = np.concatenate([unseen(cut, pairing.judged, min_coverage) for cut in all_cuts])
    verdicts[thin & (verdicts != Conclusion.REGRESSION)] = Conclusion.INSUFFICIENT_DATA
    return listed([table.assign(margin=margin, adjusted_p=adjusted, verdict=verdicts)], pairing.lowest)


def _margin_over_tasks(cut: Cut, judged: Mask) -> Floats:
    """Half of each group's interval if other tasks had been drawn. Unlike the test, it allows for how many changed."""
    rows = judged & cut.measure.known
    tasks = cut.tasks(rows).clip(min=2)
    error = np.sqrt(cut.scatter(rows) * tasks / (tasks - 1)) / cut.per_group(rows).clip(min=1)
    return np.asarray(t_quantile(tasks - 1) * error)


def describe(cut: Cut, weights: Floats) -> pd.DataFrame:
    """A row for each group, with its size and weighted means, and no test yet."""
    weights = weights * cut.measure.known
    total, measure = cut.per_group(weights), cut.measure
    before, after, change = (
        cut.per_group(np.where(weights > 0, values * weights, 0)) / np.where(total > 0, total, np.nan)
        for values in (measure.before, measure.after, measure.change)
    )
    return pd.DataFrame(
        {
            "dimension": cut.dimension,
            "name": cut.names,
            "pairs": cut.per_group(weights > 0).astype(int),
            "before": before,
            "after": after,
            "change": change,
            "margin": np.nan,
            "adjusted_p": np.nan,
            "verdict": Conclusion.INSUFFICIENT_DATA,
            "shown": cut.testable | (len(cut.names) <= _LISTED_IF_SMALL),
        }
    )


def listed(tables: list[pd.DataFrame], lowest: float) -> tuple[Slice, ...]:
    """Regressions first, then by change. Of a dimension with many values, those too small to test are left out."""
    rows = (row for table in tables for row in table[table["shown"]].to_numpy(object).tolist())
    slices = []
    for dimension, name, pairs, before, after, change, margin, p, verdict, _ in rows:
        if not pairs:
            before = after = change = None
        ci = None if math.isnan(p) else (max(change - margin, lowest - 1), min(change + margin, 1 - lowest))
        p = p if ci else None
        slices.append(Slice(dimension, name, pairs, before, after, change, ci, p, Conclusion(verdict)))
    return tuple(
        sorted(slices, key=lambda each: (each.verdict is not Conclusion.REGRESSION, each.change or 0, each.name))
    )
