"""The assets that say what a run came to."""

from collections.abc import Iterator
from typing import Any

import dagster as dg
import pandas as pd

from judge_pipeline import stages
from judge_pipeline.analysis.comparison.records import WORSE_IN_JSON
from judge_pipeline.analysis.gate.verdict import Result, Verdict
from judge_pipeline.defs.io_manager import IO_MANAGER
from judge_pipeline.defs.judged_rows import judged_rows
from judge_pipeline.defs.partitions import RUNS, check_per_run
from judge_pipeline.defs.session import Session
from judge_pipeline.engine.evaluation import Evaluation
from judge_pipeline.reports.frames import audit_frame, comparison_frame, summary_frame
from judge_pipeline.reports.markdown import to_markdown
from judge_pipeline.reports.sections.comparison import comparison_section
from judge_pipeline.reports.sections.reasons import moved_reasons, worst_rows_section
from judge_pipeline.reports.sections.summary import summary_section
from judge_pipeline.reports.sections.trust import audit_section

ERROR, WARN = dg.AssetCheckSeverity.ERROR, dg.AssetCheckSeverity.WARN


@dg.asset(partitions_def=RUNS, io_manager_key=IO_MANAGER, group_name="judge", kinds={"pandas"}, deps=[judged_rows])
def run_summary(context: dg.AssetExecutionContext, judge_session: dg.ResourceParam[Session]) -> dg.Output[pd.DataFrame]:
    """One row per model and metric: its mean with a 95% interval, and how many rows stand behind it."""
    with judge_session.step(context) as run:
        evaluation = Evaluation(judge_session.stores, run)
        summary = evaluation.summary
        metadata: dict[str, Any] = {"judge": run.judge.label}
        metadata["summary"] = dg.MetadataValue.md(to_markdown(summary_section(run, summary)))
        metadata["worst rows"] = dg.MetadataValue.md(to_markdown(worst_rows_section(evaluation.rows, evaluation.store)))
    figures = {"score": run.score, "calls": summary.calls, "reused": summary.reused, "cost": summary.cost}
    return dg.Output(summary_frame(summary), metadata=metadata | _plotted(figures))


@dg.asset(
    partitions_def=RUNS,
    io_manager_key=IO_MANAGER,
    group_name="judge",
    kinds={"pandas"},
    deps=[judged_rows],
    output_required=False,
)
def audit(
    context: dg.AssetExecutionContext, judge_session: dg.ResourceParam[Session]
) -> Iterator[dg.Output[pd.DataFrame]]:
    """One row per measure of agreement between the judge and people's labels. Only for runs with `labels`."""
    with judge_session.step(context) as run:
        if found := Evaluation(judge_session.stores, run).audit:
            frame = audit_frame(found)
            figures = _plotted(dict(zip(frame["metric"], frame["value"], strict=True)))
            yield dg.Output(frame, metadata={"audit": dg.MetadataValue.md(to_markdown(audit_section(found)))} | figures)


@dg.asset(
    partitions_def=RUNS,
    io_manager_key=IO_MANAGER,
    group_name="judge",
    kinds={"pandas"},
    deps=[run_summary],
    check_specs=[
        check_per_run("no_regression", "comparison", "The gate. It fails the run only with fail_on_regression."),
        check_per_run("hard_gates", "comparison", "Every model meets min_score, and every must_pass row passes."),
        # On the last asset, so that a run with failed rows still gets its summary, comparison and reports.
        check_per_run("all_rows_judged", "comparison", "No row failed or is still waiting."),
    ],
)
def comparison(
    context: dg.AssetExecutionContext, judge_session: dg.ResourceParam[Session]
) -> Iterator[dg.Output[pd.DataFrame] | dg.AssetCheckResult]:
    """One row for the run and one per slice: the change from the baseline, its interval and the verdict."""
    with judge_session.step(context) as run:
        evaluation = Evaluation(judge_session.stores, run)
        verdict = stages.conclude(evaluation)
        yield dg.Output(comparison_frame(verdict.comparison), metadata=_verdict_metadata(evaluation, verdict))
        yield from _checks(verdict, run.settings.fail_on_regression)


def _checks(verdict: Verdict, gating: bool) -> Iterator[dg.AssetCheckResult]:
    for name, kind in (("no_regression", "baseline"), ("hard_gates", "hard"), ("all_rows_judged", "complete")):
        own = [check for check in verdict.checks if check.kind == kind]
        unused_gate = gating and kind == "baseline" and own[0].result is Result.SKIPPED
        yield dg.AssetCheckResult(
            check_name=name,
            passed=not (unused_gate or any(check.objects for check in own)),
            severity=ERROR if any(check.kind == kind for check in verdict.objections(gating)) else WARN,
            description=" ".join(check.reason for check in own) or "There are none.",
        )


def _verdict_metadata(evaluation: Evaluation, verdict: Verdict) -> dict[str, Any]:
    metadata = {"verdict": verdict.label, "reason": " ".join(verdict.reasons), "judge": evaluation.run.judge.label}
    if not (found := verdict.comparison):
        return metadata
    reasons = moved_reasons(found, evaluation.store, evaluation.stores.main(), count=WORSE_IN_JSON)
    details = dg.MetadataValue.md(to_markdown(comparison_section(found, reasons)))
    return metadata | {"baseline": found.baseline_id, **_plotted({"change": found.change}), "comparison": details}


def _plotted(figures: dict[str, Any]) -> dict[str, Any]:
    """The UI plots numbers across runs, and shows every digit."""
    return {name: round(value, 4) for name, value in figures.items() if value is not None}
