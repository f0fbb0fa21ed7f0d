"""Did the candidate get worse than the baseline? One answer for the CLI, the reports and the asset check."""

import numpy as np
import pandas as pd

from judge_pipeline.analysis.findings import Comparison, Slice, Verdict
from judge_pipeline.analysis.paired_statistics import CONFIDENCE, EPSILON, MIN_TASKS, direction, interval
from judge_pipeline.analysis.pairing import Pairing, pair
from judge_pipeline.analysis.slices import Cut, cuts, tested_slices
from judge_pipeline.settings import GateOptions
from judge_pipeline.store.records import JudgedRun

__all__ = ["Comparison", "Slice", "Verdict", "compare"]


def compare(baseline: JudgedRun, candidate: JudgedRun, options: GateOptions) -> Comparison:
    pairing = pair(baseline, candidate, options.subject)
    usable, measure = pairing.usable, pairing.overall
    whole = Cut.of("", [""], measure, pairing.task)
    sizes = whole.per_cell(usable)
    pairs, tasks = int(usable.sum()), int((sizes > 0).sum())
    before, after, change = (
        float(each[usable].mean()) if pairs else None for each in (measure.before, measure.after, measure.change)
    )
    ci, method, verdict = None, "none", Verdict.INSUFFICIENT_DATA
    slices = tested_slices(cuts(pairing), usable, options.min_effect, options.min_coverage)
    coverage = pairs / max(pairing.expected, 1)
    if tasks >= MIN_TASKS and change is not None:
        ci, method = interval(whole.per_cell(measure.change)[sizes > 0], sizes[sizes > 0])
        verdict = direction(change, ci[1] < -EPSILON or ci[0] > EPSILON, options.min_effect)
    if any(each.verdict is Verdict.REGRESSION for each in slices):
        verdict = Verdict.REGRESSION
    if verdict is not Verdict.REGRESSION and coverage < options.min_coverage:
        verdict = Verdict.INSUFFICIENT_DATA
    differences = tuple(baseline.run.judge.differences(candidate.run.judge).values())
    moved = _moved(pairing)
    return Comparison(
        baseline_id=baseline.run.id,
        candidate_id=candidate.run.id,
        verdict=verdict,
        reason=f"The verdict is {verdict}.",
        pairs=pairs,
        tasks=tasks,
        baseline_mean=before,
        candidate_mean=after,
        change=change,
        ci=ci,
        confidence=CONFIDENCE,
        method=method,
        comparable=not differences,
        differences=differences,
        subject=pairing.subject,
        expected=pairing.expected,
        coverage=coverage,
        regressed=int((measure.change < 0).sum()),
        improved=int((measure.change > 0).sum()),
        edited=int((pairing.old["task_hash"] != pairing.new["task_hash"]).sum()),
        added=pairing.added,
        removed=pairing.removed,
        failed=int((~usable & ~pairing.awaited).sum()),
        pending=int(pairing.awaited.sum()),
        slices=slices,
        notes=pairing.notes,
        moved=moved,
    )


def _moved(pairing: Pairing) -> pd.DataFrame:
    measure = pairing.overall
    rows = pd.DataFrame(
        {
            "id": pairing.new["id"],
            "model": pairing.new_model,
            "category": pairing.category,
            "baseline_position": pairing.old["position"],
            "candidate_position": pairing.new["position"],
            "before": measure.before,
            "after": measure.after,
            "change": measure.change,
        }
    )
    moved = np.flatnonzero(measure.change)
    return rows.take(moved[np.argsort(measure.change[moved].round(9), kind="stable")]).reset_index(drop=True)
