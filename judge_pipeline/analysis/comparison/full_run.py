"""The verdict on a candidate that was not stopped early."""

import math

from judge_pipeline.analysis.comparison.pairing import Pairing
from judge_pipeline.analysis.comparison.records import Conclusion, Evidence, Slice
from judge_pipeline.analysis.comparison.slices import cuts, describe, listed, tested_slices, unseen, whole
from judge_pipeline.analysis.stats.paired import CONFIDENCE, EPSILON, MIN_TASKS, direction, interval
from judge_pipeline.settings import GateOptions

_NAMED = 3


def weigh(pairing: Pairing, options: GateOptions) -> Evidence:
    """A regression on what did pair stands. Any other verdict needs enough of the rows."""
    usable, everything, all_cuts = pairing.usable, whole(pairing), cuts(pairing)
    overall = listed([describe(everything, usable.astype(float))], pairing.lowest)[0]
    slices = tested_slices(all_cuts, pairing, options.min_effect, options.min_coverage)
    if pairing.tasks < MIN_TASKS or overall.change is None:
        shared = f"; the {overall.pairs:,} rows that paired count once a task" if overall.pairs > pairing.tasks else ""
        reason = f"The gate needs {MIN_TASKS} independent pairs and has {pairing.tasks}{_losses(pairing)}{shared}."
        return Evidence(Conclusion.INSUFFICIENT_DATA, reason, overall, None, CONFIDENCE, "none", slices)

    sizes = everything.per_cell(usable)
    ci, method = interval(everything.per_cell(pairing.overall.change)[sizes > 0], sizes[sizes > 0])
    significant = ci[1] < -EPSILON or ci[0] > EPSILON
    verdict = direction(overall.change, significant, options.min_effect)
    fallen = [each for each in slices if each.verdict is Conclusion.REGRESSION]
    blind = [
        f"{cut.dimension} '{cut.names[group]}'"
        for cut in all_cuts
        for group in unseen(cut, usable, options.min_coverage).nonzero()[0]
    ]
    figures = f"{overall.change:+.3f} (95% CI [{ci[0]:+.3f}, {ci[1]:+.3f}])"
    if verdict is Conclusion.REGRESSION:
        reason = f"The mean fell significantly, by {figures}" + (f", as did {_fallen(fallen)}." if fallen else ".")
    elif fallen:
        verdict, reason = Conclusion.REGRESSION, f"The mean did not fall significantly, but {_fallen(fallen)} did."
    elif pairing.coverage < options.min_coverage - EPSILON:
        share = math.floor(pairing.coverage * 1000 + EPSILON) / 10
        verdict = Conclusion.INSUFFICIENT_DATA
        reason = (
            f"Only {overall.pairs:,} of the baseline's {pairing.expected:,} rows ({share:g}%) have a score in both "
            f"runs, and --min-coverage asks for {options.min_coverage * 100:g}%{_losses(pairing)}."
        )
    elif blind:
        verdict, reason = Conclusion.INSUFFICIENT_DATA, f"Most rows of {_some(blind)} have no score in one of the runs."
    elif verdict is Conclusion.IMPROVEMENT:
        reason = f"The mean rose significantly, by {figures}."
    elif significant:
        reason = f"The change of {figures} is smaller than the --min-effect of {options.min_effect:g}."
    else:
        reason = f"The change of {figures} is not significant."
    return Evidence(verdict, reason, overall, ci, CONFIDENCE, method, slices)


def _losses(pairing: Pairing) -> str:
    if pairing.removed and not len(pairing.task):
        return ", since the runs have no row in common"
    counts = {
        "failed or skipped": pairing.failed,
        "not yet judged": pairing.pending,
        "missing from the candidate": pairing.removed,
    }
    lost = ", ".join(f"{count:,} {what}" for what, count in counts.items() if count)
    return f" ({lost})" if lost else ""


def _fallen(slices: list[Slice]) -> str:
    return _some([f"{each.label} ({each.change:+.3f})" for each in slices])


def _some(names: list[str]) -> str:
    return ", ".join(names[:_NAMED]) + (f" and {len(names) - _NAMED:,} more" if len(names) > _NAMED else "")
