"""The verdict on a candidate that was not stopped early."""

import math

import numpy as np

from judge_pipeline.analysis.comparison.deleted import changes_the_baseline_lacks, deleted_slices, lapsed_criteria
from judge_pipeline.analysis.comparison.pairing import Pairing
from judge_pipeline.analysis.comparison.records import Conclusion, Evidence
from judge_pipeline.analysis.comparison.slices import Cut, cuts, describe, listed, tested_slices, unseen, whole
from judge_pipeline.analysis.comparison.wording import first_few, format_change
from judge_pipeline.analysis.stats.paired import CONFIDENCE, EPSILON, MIN_TASKS, direction, fell, interval
from judge_pipeline.settings import GateOptions


def weigh(pairing: Pairing, options: GateOptions) -> Evidence:
    """Decide the verdict. A regression on what did pair stands, and any other verdict needs enough of the rows."""
    everything, all_cuts = whole(pairing), cuts(pairing)
    overall = listed([describe(everything, pairing.usable.astype(float))], pairing.lowest)[0]
    slices = tested_slices(all_cuts, pairing, options.min_effect, options.min_coverage)
    if pairing.tasks < MIN_TASKS or overall.change is None:
        shared = f"; the {overall.pairs:,} rows that paired count once a task" if overall.pairs > pairing.tasks else ""
        reason = f"The gate needs {MIN_TASKS} independent pairs and has {pairing.tasks}{_losses(pairing)}{shared}."
        return Evidence(Conclusion.INSUFFICIENT_DATA, reason, overall, None, CONFIDENCE, "none", slices)

    ci, method = interval(*everything.task_totals(pairing.usable))
    totals, sizes = everything.task_totals(pairing.usable & pairing.changed)
    significant = fell(totals if overall.change < 0 else -totals, sizes, pairing.overall.noise)
    verdict = direction(overall.change, significant, options.min_effect)
    reason = _mean_reason(pairing, verdict, significant, overall.change, ci, options.min_effect)
    fallen = [
        f"{each.label} ({format_change(each.change, None, options.min_effect)[0]})"
        for each in slices
        if each.verdict is Conclusion.REGRESSION and each.change is not None
    ]
    if verdict is Conclusion.REGRESSION:
        reason += f" It also fell in {first_few(fallen)}." if fallen else ""
    elif fallen:
        verdict, reason = Conclusion.REGRESSION, f"The mean did not regress, but {first_few(fallen)} did."
    elif lacking := _lacking(pairing, all_cuts, options):
        verdict, reason = Conclusion.INSUFFICIENT_DATA, " ".join(lacking)
    return Evidence(verdict, reason, overall, ci, CONFIDENCE, method, slices)


def _mean_reason(
    pairing: Pairing, verdict: Conclusion, significant: bool, change: float, ci: tuple[float, float], min_effect: float
) -> str:
    """Explain the verdict on the mean, and why the interval suggests another where it does."""
    figures = "{} (95% CI {})".format(*format_change(change, ci, min_effect))
    excludes_zero = ci[1] < -EPSILON or ci[0] > EPSILON
    count = int((pairing.usable & pairing.changed).sum())
    changed = f"{count:,} changed row{'' if count == 1 else 's'}"
    if verdict is Conclusion.NO_SIGNIFICANT_CHANGE:
        if significant:
            return f"The change of {figures} is smaller than the --min-effect of {min_effect:g}."
        if excludes_zero:
            return (
                f"The change of {figures} is not significant, although its interval excludes zero: "
                f"a judge's noise could move {changed} this far."
            )
        return f"The change of {figures} is not significant."
    moved, rows = ("fell", f" Worse: {_worse(pairing)}.") if verdict is Conclusion.REGRESSION else ("rose", "")
    if excludes_zero:
        return f"The mean {moved} significantly, by {figures}.{rows}"
    return (
        f"The {changed} {moved} by more than a judge's noise explains, "
        f"although the interval of the mean over all rows reaches zero: {figures}.{rows}"
    )


def _worse(pairing: Pairing) -> str:
    """The ids of the rows that fell, worst first."""
    change = pairing.overall.change.round(9)
    rows = np.flatnonzero(change < 0)
    return first_few(pairing.new["id"].take(rows[np.argsort(change[rows], kind="stable")]).unique().tolist())


def _lacking(pairing: Pairing, all_cuts: list[Cut], options: GateOptions) -> list[str]:
    """A sentence for each kind of evidence that a pass needs and the runs lack."""
    sentences = []
    blind = [
        f"{cut.dimension} '{cut.names[group]}'"
        for cut in all_cuts
        for group in unseen(cut, pairing.judged, options.min_coverage).nonzero()[0]
    ]
    if pairing.coverage < options.min_coverage - EPSILON:
        share = math.floor(pairing.coverage * 1000 + EPSILON) / 10
        sentences.append(
            f"Only {pairing.judged.sum():,} of the baseline's {pairing.expected:,} rows ({share:g}%) have a score in "
            f"both runs, and --min-coverage asks for {options.min_coverage * 100:g}%{_losses(pairing)}."
        )
    elif blind:
        sentences.append(f"Most rows of {first_few(blind)} have no score in one of the runs.")
    if lacking := changes_the_baseline_lacks(pairing, options.min_coverage):
        changed = int(pairing.changed.sum())
        sentences.append(f"The baseline has no score for {lacking:,} of the {changed:,} changed rows. Resume it.")
    if deleted := deleted_slices(pairing, options.min_coverage):
        sentences.append(f"The candidate lacks all or most rows of {first_few(deleted)}.")
    if lapsed := lapsed_criteria(pairing, options.min_coverage):
        sentences.append(f"Most rows that {first_few(lapsed)} scored in the baseline have no such score now.")
    if pairing.mismatched.any() and not options.allow_incomparable:
        sentences.append(f"Another model judged the baseline in {pairing.mismatched.sum():,} of the changed rows.")
    return sentences


def _losses(pairing: Pairing) -> str:
    if len(pairing.removed) and not len(pairing.task):
        return ", since the runs have no row in common"
    counts = {
        "failed or skipped": pairing.failed,
        "not yet judged": pairing.pending,
        "missing from the candidate": len(pairing.removed),
    }
    lost = ", ".join(f"{count:,} {what}" for what, count in counts.items() if count)
    return f" ({lost})" if lost else ""
