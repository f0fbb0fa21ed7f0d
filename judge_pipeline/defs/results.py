"""The assets that say what a run came to."""

from collections.abc import Iterator
from typing import Any

import dagster as dg
import pandas as pd

from judge_pipeline import stages
from judge_pipeline.analysis.gate import gate
from judge_pipeline.defs.io_manager import IO_MANAGER
from judge_pipeline.defs.judged_rows import judged_rows
from judge_pipeline.defs.partitions import RUNS, check_per_run
from judge_pipeline.defs.session import Session
from judge_pipeline.engine.evaluation import Evaluation
from judge_pipeline.reports.frames import audit_frame, comparison_frame, summary_frame
from judge_pipeline.reports.markdown import to_markdown
from judge_pipeline.reports.publish import comparison_sections
from judge_pipeline.reports.sections.comparison import spoken
from judge_pipeline.reports.sections.reasons import moved_reasons, worst_rows_section
from judge_pipeline.reports.sections.summary import summary_section
from judge_pipeline.reports.sections.trust import audit_section

ERROR, WARN = dg.AssetCheckSeverity.ERROR, dg.AssetCheckSeverity.WARN


@dg.asset(partitions_def=RUNS, io_manager_key=IO_MANAGER, group_name="judge", kinds={"pandas"}, deps=[judged_rows])
def run_summary(context: dg.AssetExecutionContext, judge_session: dg.ResourceParam[Session]) -> dg.Output[pd.DataFrame]:
    """One row per model and metric: its mean with a 95% interval, and how many rows stand behind it."""
    with judge_session.step(context) as run:
        evaluation = judge_session.evaluation(run)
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
        if found := judge_session.evaluation(run).audit:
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
        # On the last asset, so that a run with failed rows still gets its summary, comparison and reports.
        check_per_run("all_rows_judged", "comparison", "No row failed or is still waiting."),
    ],
)
def comparison(
    context: dg.AssetExecutionContext, judge_session: dg.ResourceParam[Session]
) -> Iterator[dg.Output[pd.DataFrame] | dg.AssetCheckResult]:
    """One row for the run and one per slice: the change from the baseline, its interval and the verdict."""
    with judge_session.step(context) as run:
        evaluation = judge_session.evaluation(run)
        check = gate_check(evaluation)
        stages.conclude(evaluation, failed_its_gate=not check.passed and check.severity is ERROR)
        yield dg.Output(comparison_frame(evaluation.comparison), metadata=_verdict_metadata(evaluation))
        yield check
        yield dg.AssetCheckResult(check_name="all_rows_judged", passed=not run.shortfall, description=run.shortfall)


def gate_check(evaluation: Evaluation) -> dg.AssetCheckResult:
    gating = evaluation.options.fail_on_regression
    if evaluation.comparison:
        outcome = gate(evaluation.comparison, evaluation.options)
        passed, blocks, reason = outcome.passed, gating, outcome.reason
    elif unusable := evaluation.unusable_earlier:
        passed, blocks = False, gating
        reason = f"No baseline: the earlier run {unusable.id} is unfinished or failed. Resume it, or pin a run."
    else:
        passed, blocks, reason = not gating, False, "Nothing to compare with: this is a first run."
    return dg.AssetCheckResult(
        check_name="no_regression", passed=passed, severity=ERROR if blocks else WARN, description=reason
    )


def _verdict_metadata(evaluation: Evaluation) -> dict[str, Any]:
    found = evaluation.comparison
    if not found:
        return {"verdict": "no baseline"}
    reasons = moved_reasons(found, evaluation.store, evaluation.baseline_store)
    return {
        "verdict": spoken(found.verdict),
        "baseline": found.baseline_id,
        "judge": evaluation.run.judge.label,
        **_plotted({"change": found.change}),
        "comparison": dg.MetadataValue.md(to_markdown(*comparison_sections(evaluation, reasons))),
    }


def _plotted(figures: dict[str, Any]) -> dict[str, Any]:
    """The UI plots numbers across runs, and shows every digit."""
    return {name: round(value, 4) for name, value in figures.items() if value is not None}
