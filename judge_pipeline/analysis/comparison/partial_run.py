"""What the rows judged so far prove about the gate's outcome on the full dataset."""

from functools import cached_property
from statistics import NormalDist

import numpy as np
import pandas as pd

from judge_pipeline.analysis.comparison.confidence_sequence import KNOWN, Total
from judge_pipeline.analysis.comparison.deleted import changes_the_baseline_lacks, deleted_slices, lapsed_criteria
from judge_pipeline.analysis.comparison.pairing import Pairing
from judge_pipeline.analysis.comparison.records import Conclusion, Evidence
from judge_pipeline.analysis.comparison.slices import (
    FAMILY_ERROR,
    Cut,
    cuts,
    describe,
    least_share,
    listed,
    standard_error,
    whole,
)
from judge_pipeline.analysis.stats.intervals import Floats, Z
from judge_pipeline.analysis.stats.paired import EPSILON, LARGEST_T, MIN_TASKS, Ints, Mask, error_of_sum, t_quantile
from judge_pipeline.settings import GateOptions
from judge_pipeline.store.records import SKIPPED

METHOD = "early stopping"
ERROR = 0.005
"""For a wrong pass, for a wrong regression of the whole, and for a wrong regression of any slice."""

_UNSEEN_EXTREMES = 3
"""Tasks with the largest possible change that are imagined among those seen, to overstate the spread."""


def turns(pairing: Pairing, seed: int) -> Ints:
    """Each row's task's place in the seeded random order. It is the same before, during and after the judging."""
    new = pairing.new
    content = [new[column] for column in new if str(column).startswith(("task_hash", "output_hash"))]
    # A copy of an identical row in the same run is marked as reused too, but only once that row is drawn.
    free = new["reused"].groupby(content, sort=False).transform("all") if new["reused"].any() else new["reused"]
    sampled = ~(free | (new["cause"] == SKIPPED)).to_numpy(bool) & ~np.isnan(pairing.overall.before)
    task, hashes = pd.factorize(pairing.task_hash[sampled])
    salt = np.random.default_rng(seed).integers(2**63)
    turn = np.full(len(new), KNOWN)
    turn[sampled] = pd.util.hash_array(hashes ^ salt).argsort().argsort()[task]
    return turn


class Look:
    """Only the unbroken start of the order counts, so that neither quick replies nor a resume can bias it."""

    def __init__(self, pairing: Pairing, options: GateOptions, seed: int) -> None:
        self._pairing, self._options = pairing, options
        self._turn = turns(pairing, seed)
        self._sampled = int(self._turn.max(initial=KNOWN)) + 1
        self._drawn = int(self._turn[pairing.awaited].min(initial=self._sampled))
        self._unseen = self._turn >= self._drawn
        self._scored = pairing.usable & ~self._unseen
        self._possible = self._scored | self._unseen
        self._finished = self._scored & ~np.isin(pairing.task, pairing.task[self._unseen])
        self._whole, self._cuts = whole(pairing), cuts(pairing)

    def outcome(self) -> Conclusion | None:
        """`regression`, a verdict that passes, or None while either is still possible."""
        if self._whole.tasks(self._scored)[0] < MIN_TASKS:
            return None
        if self._regressed or any(each.any() for each in self._regressed_slices):
            return Conclusion.REGRESSION
        if self._barred:
            return None
        needed = self._options.min_coverage * self._pairing.expected
        if not self._cleared(self._whole, Z, np.array([needed]))[0]:
            return None
        if not all(self._cleared_slices(cut).all() for cut in self._cuts):
            return None
        improved = self._gain(self._whole).exceeds(self._clear_change(self._whole, LARGEST_T), ERROR)[0]
        return Conclusion.IMPROVEMENT if improved else Conclusion.NO_SIGNIFICANT_CHANGE

    def evidence(self) -> Evidence:
        """Estimates for the full dataset, in which each drawn task stands for its share of the undrawn."""
        weights = np.where(self._scored & (self._turn != KNOWN), self._sampled / max(self._drawn, 1), self._scored)
        overall, rows = describe(self._whole, weights), float(weights.sum())
        ci = None
        if rows:
            change, most = float(overall["change"].iloc[0]), 1 - self._pairing.lowest
            low = self._gain(self._whole).lower_bound(most * len(weights), ERROR) / rows
            high = -self._loss(self._whole).lower_bound(most * len(weights), ERROR) / rows
            ci = (max(min(low, change), -most), min(max(high, change), most))
        tables = []
        for cut, regressed in zip(self._cuts, self._regressed_slices, strict=True):
            cleared = self._cleared_slices(cut) & cut.testable
            verdicts = [Conclusion.REGRESSION, Conclusion.NO_SIGNIFICANT_CHANGE]
            chosen = np.select([regressed, cleared], verdicts, Conclusion.INSUFFICIENT_DATA)
            tables.append(describe(cut, weights).assign(verdict=chosen))
        outcome, slices = self.outcome(), listed(tables, self._pairing.lowest)
        fallen = [each.label for each in slices if each.verdict is Conclusion.REGRESSION]
        if outcome is None:
            reason = (
                "The candidate was stopped early, and its rows do not settle the gate against this baseline "
                "with these options: resume it."
            )
        elif outcome is Conclusion.REGRESSION:
            where = "overall" if self._regressed else f"in {fallen[0]}"
            reason = f"The rows judged before the early stop show that the full dataset regresses {where}."
        else:
            reason = "The rows judged before the early stop show that neither the full dataset nor a slice regresses."
        verdict = outcome or Conclusion.INSUFFICIENT_DATA
        return Evidence(verdict, reason, listed([overall], self._pairing.lowest)[0], ci, 1 - 2 * ERROR, METHOD, slices)

    @cached_property
    def _barred(self) -> bool:
        """Whether the full run may fail to pass whatever its scores: for want of evidence, or for another model."""
        pairing, min_coverage = self._pairing, self._options.min_coverage
        if any(lacks(pairing, min_coverage) for lacks in (deleted_slices, lapsed_criteria, changes_the_baseline_lacks)):
            return True
        changed = self._changed_in(self._whole)
        models = {*pairing.old["answered_by"][changed].unique()}
        models |= {*pairing.new["answered_by"][changed & self._scored].unique()}
        return len(models - {""}) > 1 and not self._options.allow_incomparable

    @cached_property
    def _regressed(self) -> bool:
        return bool(self._loss(self._whole).exceeds(self._clear_change(self._whole, LARGEST_T), ERROR)[0])

    @cached_property
    def _regressed_slices(self) -> list[Mask]:
        count = max(sum(int(cut.testable.sum()) for cut in self._cuts), 1)
        found = []
        for cut in self._cuts:
            t = t_quantile(cut.freedom(self._changed_in(cut) & ~np.isnan(cut.measure.before)), 1 - FAMILY_ERROR / count)
            regressed = self._loss(cut).exceeds(self._clear_change(cut, t), ERROR / count)
            found.append(regressed & (cut.tasks(self._scored) >= MIN_TASKS))
        return found

    def _changed_in(self, cut: Cut) -> Mask:
        return self._possible & cut.measure.changed

    def _cleared_slices(self, cut: Cut) -> Mask:
        """A wrong pass needs one truly regressed slice to be cleared, so the error is not split among them."""
        needed = least_share(self._options.min_coverage) * cut.rows
        return self._cleared(cut, -NormalDist().inv_cdf(FAMILY_ERROR / 2), needed) | ~cut.testable

    def _cleared(self, cut: Cut, errors: float, needed: Floats) -> Mask:
        """Groups that will have the `needed` rows scored, and no drop that is both significant and big enough."""
        known = self._finished & self._changed_in(cut)
        if cut is self._whole:
            # The full run may leave any drop out of the spread, and needs no spread at all if no task rose.
            totals = cut.per_cell(cut.measure.change)[cut.cell]
            known &= totals >= 0
            spread = self._spread(cut, cut.scatter(known), known) * (totals[known] > EPSILON).any()
        else:
            applies = self._changed_in(cut) & ~np.isnan(cut.measure.before)
            spread = self._spread(cut, cut.scatter(known & cut.measure.known), applies)
        smallest_drop = self._options.min_effect * np.maximum(needed, cut.per_group(self._scored))
        harmless = self._gain(cut).exceeds(-np.maximum(errors * spread, smallest_drop), ERROR)
        if not harmless.any():
            return harmless
        scored = Total(cut, self._scored.astype(float), np.zeros(len(self._turn)), self._turn, self._drawn)
        return harmless & scored.exceeds(needed - 2 * EPSILON, ERROR)

    def _clear_change(self, cut: Cut, errors: Floats | float) -> Floats:
        """A summed change beyond which the full run is sure to call it."""
        squares = cut.per_cell(cut.measure.change * self._scored) ** 2
        drawn = self._scored & (self._turn != KNOWN)
        undrawn = cut.tasks(self._unseen)
        extreme = (cut.per_group(self._unseen) / undrawn.clip(min=1) * (1 - self._pairing.lowest)) ** 2
        drawn_squares = cut.over_cells(squares * (cut.per_cell(drawn) > 0))
        typical = (drawn_squares + _UNSEEN_EXTREMES * extreme) / (cut.tasks(drawn) + _UNSEEN_EXTREMES)
        spread = self._spread(cut, cut.over_cells(squares) + undrawn * typical, self._changed_in(cut))
        return np.maximum(errors * spread, self._options.min_effect * cut.per_group(self._possible))

    def _spread(self, cut: Cut, scatter: Floats, changed: Mask) -> Floats:
        """The standard error that the full run would give each group's summed change."""
        if cut is not self._whole:
            return standard_error(cut, changed, scatter)
        size_squares = cut.over_cells(cut.per_cell(changed) ** 2)
        return error_of_sum(scatter, cut.tasks(changed), size_squares, cut.measure.noise)

    def _gain(self, cut: Cut) -> Total:
        """A failed row counts as the worst score, so that it never helps a pass."""
        worst = np.nan_to_num(self._pairing.lowest - cut.measure.before)
        return Total(cut, np.where(self._scored, cut.measure.change, worst), worst, self._turn, self._drawn)

    def _loss(self, cut: Cut) -> Total:
        best = np.nan_to_num(1 - cut.measure.before)
        return Total(cut, -cut.measure.change * self._scored, -best, self._turn, self._drawn)
