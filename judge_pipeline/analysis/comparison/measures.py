"""What paired rows scored before and after, overall and on each metric."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np
import pandas as pd

from judge_pipeline.analysis.stats.intervals import Floats
from judge_pipeline.analysis.stats.paired import EPSILON, NOISE, Mask
from judge_pipeline.scorers.protocol import Metric
from judge_pipeline.scorers.registry import definitions_in
from judge_pipeline.store.records import PENDING, Run

OVERALL = Metric("overall_score", "overall", "mean")


@dataclass(frozen=True)
class Measure:
    """NaN where a row has no score."""

    before: Floats
    after: Floats
    changed: Mask
    """The rows in which something that it depends on differs. The others have the baseline's score on both sides."""
    step: float
    """The smallest move that the judge's scale allows."""
    sides: int = 1
    """Two where the measure is one score minus another."""

    @property
    def noise(self) -> float:
        """The variance assumed for a changed row's move. On a coarse scale, that of a judge torn between two scores."""
        return max(self.sides * NOISE**2, self.step**2 / 2)

    @cached_property
    def known(self) -> Mask:
        """Rows with a value in both runs. A metric may not apply to a row, such as one without a reference."""
        return ~np.isnan(self.before + self.after)

    @cached_property
    def change(self) -> Floats:
        """Zero where either score is missing."""
        change = self.after - self.before
        return np.where(np.abs(change) > EPSILON, change, 0.0)


@dataclass(frozen=True)
class Scored:
    """Some rows of a run."""

    run: Run
    rows: pd.DataFrame
    is_a: Mask | None
    """In pairwise runs, whether the subject is side A."""

    @cached_property
    def metrics(self) -> dict[str, Metric]:
        return {each.key: each for each in (OVERALL, *self.run.metrics)}

    @cached_property
    def ok(self) -> Mask:
        return self.rows["ok"].to_numpy(bool)

    def by_side(self, key: str) -> Floats:
        """A line of scores for each side, the subject's first, on 0 to 1 with 1 the best."""
        values = np.stack([self.rows[key + side].to_numpy(float) for side in self.run.kind.sides])
        values = values if self.is_a is None else np.where(self.is_a, values, values[::-1])
        return np.where(self.ok, self.metrics[key].goodness(values), np.nan)

    def in_overall(self, criterion: Metric) -> Floats:
        """A criterion's scores as the overall score counts them."""
        values = self.by_side(criterion.key)
        dodged = criterion.can_be_dodged and np.isnan(values) & ~np.isnan(self.by_side(OVERALL.key))
        return np.where(dodged, 0, values)

    def measured(self, key: str = OVERALL.key) -> Floats:
        return _lead(self.by_side(key))


def measure_both(old: Scored, new: Scored, edited: Mask, other_inputs: Mask) -> tuple[Measure, dict[Metric, Measure]]:
    """The overall measure, and that of each gated metric that both runs have.

    In `edited` rows the text or the judge differs. In those of `other_inputs` something else does, such as a column.
    """
    sides = len(new.run.kind.sides)
    readers = {each.name for each in definitions_in(new.run.judge) if each.columns_read != ()}
    metrics, changed = {}, edited
    for each in new.run.metrics:
        if each.gated and each.key in old.metrics:
            before, after, own = old.measured(each.key), new.measured(each.key), edited
            if each.name in readers:
                own = edited | _felt(other_inputs & ~edited, before, after, new)
            metrics[each] = Measure(before, _kept(before, after, own), own, _step(each), sides)
            changed = changed | own
    before, after = map(_lead, _overall(old, new, metrics, changed))
    weights = sum(each.weight for each in new.run.criteria)
    step = max(each.weight / weights * _step(each) for each in new.run.criteria)
    return Measure(before, _kept(before, after, changed), changed, step, sides), metrics


def _felt(rows: Mask, before: Floats, after: Floats, new: Scored) -> Mask:
    """All these rows if any of their scores moved, and else only those that have yet to be judged.

    A function is given every column, so its scores alone tell whether it uses those that differ. Counting only the
    rows that moved would make a regression of one chance flip in a thousand.
    """
    moved = (np.abs(after - before)[rows] > EPSILON).any()
    return rows if moved else rows & (new.rows["cause"] == PENDING).to_numpy(bool)


def _overall(old: Scored, new: Scored, metrics: dict[Metric, Measure], changed: Mask) -> tuple[Floats, Floats]:
    """The overall scores by side.

    They are worked out anew where a criterion applies in only one run, or keeps its score in a row that changed.
    """
    before, after = old.by_side(OVERALL.key), new.by_side(OVERALL.key)
    anew = np.zeros(before.shape, bool)
    old_total, new_total, weights = np.zeros((3, *before.shape))
    for criterion, measure in metrics.items():
        if criterion.form == "criterion":
            was, now = old.in_overall(criterion), new.in_overall(criterion)
            anew |= (np.isnan(was) != np.isnan(now)) | (changed & ~measure.changed)
            weight = criterion.weight * ~np.isnan(was + now)
            old_total += weight * np.nan_to_num(was)
            new_total += weight * np.nan_to_num(_kept(was, now, measure.changed))
            weights += weight
    anew &= old.ok & new.ok
    shared = np.where(weights > 0, weights, np.nan)
    return np.where(anew & (weights > 0), old_total / shared, before), np.where(anew, new_total / shared, after)


def _kept(before: Floats, after: Floats, changed: Mask) -> Floats:
    """An unchanged row keeps the baseline's score, unless the candidate has none for it."""
    return np.where(~changed & ~np.isnan(after), before, after)


def _lead(by_side: Floats) -> Floats:
    """The only score, or the subject's minus its opponent's."""
    return np.asarray(by_side[0] - by_side[1:].sum(axis=0))


def _step(metric: Metric) -> float:
    if metric.choices:
        return 1 / (len(metric.choices) - 1)
    return 0 if metric.form == "mean" or metric.continuous else 1 / (metric.high - metric.low)
