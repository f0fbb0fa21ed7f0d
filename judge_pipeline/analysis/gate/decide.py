"""Deciding the verdict. A gate without evidence never passes."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass

from judge_pipeline.analysis.comparison.compare import compare
from judge_pipeline.analysis.comparison.records import Comparison, Conclusion
from judge_pipeline.analysis.comparison.slide import find_slide
from judge_pipeline.analysis.gate.hard_gates import minimum_checks, must_pass_checks
from judge_pipeline.analysis.gate.verdict import Check, Result, Verdict
from judge_pipeline.settings import GateOptions
from judge_pipeline.store.records import WAITING, JudgedRun, Run, Status

RESULTS = {Conclusion.REGRESSION: Result.FAILED, Conclusion.INSUFFICIENT_DATA: Result.UNKNOWN}
NO_BASELINE = "There is no baseline, so nothing here says whether this run is better or worse than another."


@dataclass(frozen=True)
class Baseline:
    judged: JudgedRun
    earlier: Callable[[], Sequence[JudgedRun]] = tuple
    """Loads the accepted runs before it, oldest first, in which to look for a slide."""
    moves: bool = False
    """It is simply the last accepted version, so small losses would add up unless a slide fails the gate."""


@dataclass(frozen=True)
class NoBaseline:
    reason: str = NO_BASELINE
    expected: bool = False
    """There should have been one, so the gate cannot pass."""
    label: str = "no baseline"


def decide(judged: JudgedRun, baseline: Baseline | NoBaseline, options: GateOptions) -> Verdict:
    if judged.run.status is Status.WAITING:
        checks = _relative(Result.UNKNOWN, WAITING, "There is no verdict yet."), _complete(judged.run)
        return Verdict(checks=checks, options=options.policy)
    others = (*minimum_checks(judged, options), *must_pass_checks(judged, options), _complete(judged.run))
    if isinstance(baseline, NoBaseline):
        result = Result.UNKNOWN if baseline.expected else Result.SKIPPED
        return Verdict(checks=(_relative(result, baseline.label, baseline.reason), *others), options=options.policy)
    comparison = compare(baseline.judged, judged, options)
    check, notes = comparison_check(comparison, options), []
    if not check.objects and comparison.comparable and (comparison.change or 0) < 0 and not comparison.pending:
        slide = find_slide([*baseline.earlier(), baseline.judged], judged, options)
        if slide and baseline.moves:
            check = _relative(Result.FAILED, "regression", slide.reason)
            comparison = comparison.model_copy(update={"verdict": Conclusion.REGRESSION, "reason": slide.reason})
        elif slide:
            notes.append(slide.reason)
    return Verdict(
        checks=(check, *others),
        baseline_id=comparison.baseline_id,
        comparison=comparison,
        notes=tuple(notes),
        options=options.policy,
    )


def comparison_check(comparison: Comparison, options: GateOptions) -> Check:
    """Comparability comes first: a drop under another judge is no evidence about the outputs."""
    if comparison.comparable or options.allow_incomparable:
        result = RESULTS.get(comparison.verdict, Result.PASSED)
        return _relative(result, comparison.verdict.replace("_", " "), comparison.reason)
    fix = "Judge both the same way, or pass --allow-incomparable."
    if comparison.mismatched and len(comparison.differences) == 1 and not comparison.models_alternate:
        fix = (
            "Judge the baseline afresh, as --no-reuse would, and gate again by its name, its pin or its new id: "
            f"`llm-judge experiments rejudge {comparison.baseline_id}`"
        )
    reason = f"The runs are not directly comparable, since they differ in {'; '.join(comparison.differences)}. {fix}"
    return _relative(Result.UNKNOWN, "not directly comparable", reason)


def _relative(result: Result, label: str, reason: str) -> Check:
    return Check(name="no regression", kind="baseline", result=result, label=label, reason=reason)


def _complete(run: Run) -> Check:
    result, reason = Result.PASSED, f"{run.ok:,} of {run.rows:,} rows are judged"
    if run.shortfall:
        result, reason = Result.UNKNOWN, run.shortfall
    elif run.status is Status.STOPPED_EARLY:
        result, reason = Result.SKIPPED, f"{reason}: the run was stopped early."
    else:
        reason += f", and {run.rows - run.ok:,} skipped as invalid." if run.ok < run.rows else "."
    label = "incomplete" if run.shortfall and run.status is not Status.WAITING else run.status.spoken
    return Check(name="run is complete", kind="complete", result=result, label=label, reason=reason)
