"""Did the candidate get worse than the baseline? One answer for the CLI, the reports and the asset check."""

from collections import Counter
from collections.abc import Iterator
from dataclasses import replace

import numpy as np
import pandas as pd

from judge_pipeline.analysis.comparison.deleted import lost_must_pass
from judge_pipeline.analysis.comparison.full_run import weigh
from judge_pipeline.analysis.comparison.lost_items import lost_items
from judge_pipeline.analysis.comparison.pairing import Pairing, how_judging_differs, pair
from judge_pipeline.analysis.comparison.partial_run import METHOD, Look
from judge_pipeline.analysis.comparison.records import WORSE_IN_JSON, Comparison, Conclusion, Evidence
from judge_pipeline.analysis.comparison.wording import first_few
from judge_pipeline.settings import GateOptions
from judge_pipeline.store.records import JudgedRun, Run, Status

FEW_TASKS = 50
_ADDED_IDS = 10
_FEW_MOVED = 6
"""With fewer rows than this moving, all may fall by chance more often than the interval suggests."""


def compare(baseline: JudgedRun, candidate: JudgedRun, options: GateOptions) -> Comparison:
    pairing = pair(baseline, candidate, options.subject)
    if candidate.run.status is Status.STOPPED_EARLY and pairing.awaited.any():
        evidence = Look(pairing, options, candidate.run.settings.seed).evidence()
    else:
        evidence = weigh(pairing, options)
    passes = evidence.verdict in (Conclusion.NO_SIGNIFICANT_CHANGE, Conclusion.IMPROVEMENT)
    if passes and options.min_coverage and (unmarked := lost_must_pass(baseline, candidate)):
        reason = (
            f"The candidate lacks or no longer marks {len(unmarked):,} of the baseline's must_pass rows: "
            f"{first_few(unmarked)}. If that is meant, accept the run, or pass --min-coverage 0."
        )
        evidence = replace(evidence, verdict=Conclusion.INSUFFICIENT_DATA, reason=reason)
    differences, moved = how_judging_differs(baseline.run, candidate.run), _moved(pairing)
    answered_by, added_scores = _mismatched_models(pairing), pairing.added["measure"].dropna()
    if answered_by and baseline.run.judge.model == candidate.run.judge.model:
        models = first_few([f"{old} -> {new}" for old, new in answered_by])
        differences += (f"the model that answered ({models}) for {pairing.mismatched.sum():,} of the changed rows",)
    lost = lost_items(pairing)
    return Comparison(
        baseline_id=baseline.run.id,
        candidate_id=candidate.run.id,
        verdict=evidence.verdict,
        reason=evidence.reason,
        pairs=int(pairing.usable.sum()),
        tasks=pairing.tasks,
        baseline_mean=evidence.overall.baseline_mean,
        candidate_mean=evidence.overall.candidate_mean,
        change=evidence.overall.change,
        ci=evidence.ci,
        confidence=evidence.confidence,
        method=evidence.method,
        comparable=not differences,
        differences=differences,
        mismatched=int(pairing.mismatched.sum()),
        answered_by=answered_by,
        subject=pairing.subject,
        expected=pairing.expected,
        coverage=pairing.coverage,
        changed=int((pairing.usable & pairing.changed).sum()),
        regressed=int((moved["change"] < 0).sum()),
        improved=int((moved["change"] > 0).sum()),
        edited=int((pairing.old["task_hash"] != pairing.new["task_hash"]).sum()),
        added=len(pairing.added),
        added_ids=tuple(pairing.added["id"].drop_duplicates().head(_ADDED_IDS)),
        added_mean=float(added_scores.mean()) if len(added_scores) else None,
        removed=len(pairing.removed),
        failed=pairing.failed,
        pending=pairing.pending,
        slices=evidence.slices,
        notes=(*_notes(baseline.run, candidate.run, pairing, evidence), *pairing.notes),
        items_lost=len(lost),
        lost_items=tuple(lost[:WORSE_IN_JSON]),
        moved=moved,
    )


def _mismatched_models(pairing: Pairing) -> tuple[tuple[str, str], ...]:
    old, new = (rows["answered_by"][pairing.mismatched].tolist() for rows in (pairing.old, pairing.new))
    return tuple(models for models, _ in Counter(zip(old, new, strict=True)).most_common())


def _notes(old: Run, new: Run, pairing: Pairing, evidence: Evidence) -> Iterator[str]:
    if evidence.method == METHOD:
        yield (
            f"The candidate was stopped early, with {pairing.pending:,} of {len(pairing.task):,} rows unjudged. "
            f"The means and the {evidence.confidence:.0%} interval estimate what the full dataset would give."
        )
    elif new.status is Status.STOPPED_EARLY:
        yield "The candidate was stopped early, after every row that it shares with the baseline."
    elif evidence.verdict is not Conclusion.INSUFFICIENT_DATA and pairing.pending:
        yield f"{pairing.pending:,} rows have not been judged yet, and are left out."
    if evidence.ci and evidence.method != METHOD:
        moved = np.count_nonzero(pairing.overall.change)
        if pairing.tasks < FEW_TASKS:
            yield (
                f"Few pairs: with {pairing.tasks} independent pairs, fewer than {FEW_TASKS}, "
                "false alarms are more common and real changes are easily missed."
            )
        elif evidence.verdict is Conclusion.REGRESSION and moved < _FEW_MOVED:
            yield f"The verdict rests on only {moved} rows that moved."
    if pairing.rejudged:
        yield f"Unchanged rows keep the baseline's score; another judgment differed for {pairing.rejudged:,} of them."
    if old.settings.sample and new.rows > len(pairing.task):
        yield f"The baseline is a sample, so {new.rows - len(pairing.task):,} rows were not compared."
    if old.regressed and old.id != new.id:
        yield "The baseline had itself regressed."
    if old.id == new.id:
        yield "The run is compared with itself."
    if old.judge.endpoint != new.judge.endpoint:
        yield "The judge was reached at different endpoints. Make sure that both serve the same model."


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
