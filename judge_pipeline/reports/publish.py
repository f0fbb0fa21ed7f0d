"""Sending an evaluation where its readers are: the terminal, `--json`, report files, and CI."""

import contextlib
from typing import Any

from judge_pipeline.analysis.gate.verdict import Result, Verdict
from judge_pipeline.engine.evaluation import Evaluation
from judge_pipeline.environment import variables
from judge_pipeline.errors import UserError
from judge_pipeline.judges.questions import Usage
from judge_pipeline.reports.contents import Report
from judge_pipeline.reports.junit import write_junit
from judge_pipeline.reports.report import append_step_summary, report_markdown, write_report
from judge_pipeline.reports.sections.blocks import Section
from judge_pipeline.reports.sections.comparison import brief_comparison_section
from judge_pipeline.reports.sections.summary import brief_summary_section, summary_section
from judge_pipeline.reports.sections.trust import audit_section
from judge_pipeline.reports.sections.verdict import verdict_section


def report_of(evaluation: Evaluation, verdict: Verdict) -> Report:
    audit = None
    with contextlib.suppress(UserError):  # the audit's own step says why; the verdict must still be written
        audit = evaluation.audit
    return Report(evaluation.run, evaluation.summary, verdict, evaluation.baseline(verdict), audit, evaluation.source)


def publish(
    evaluation: Evaluation, verdict: Verdict, path: str | None, junit: str | None, include_text: bool = False
) -> None:
    """The report at `path`, the JUnit file and GitHub's step summary: whichever are asked for."""
    stores = evaluation.store, evaluation.stores.main() if verdict.baseline_id else None
    if path:
        write_report(path, report_of(evaluation, verdict), *stores, include_text)
    if junit:
        write_junit(junit, report_of(evaluation, verdict))
    if "GITHUB_STEP_SUMMARY" in variables():
        append_step_summary(report_markdown(report_of(evaluation, verdict), *stores))


def result_sections(evaluation: Evaluation, verdict: Verdict, spent: Usage | None = None) -> list[Section]:
    """What a launch prints. With a gate it is brief, and ends on the verdict. `spent` is this launch's share."""
    report, enforced = (
        report_of(evaluation, verdict),
        bool(verdict.exit_code(evaluation.run.settings.fail_on_regression)),
    )
    audits = [audit_section(report.audit)] if report.audit else []
    gated = any(check.result is not Result.SKIPPED and check.kind != "complete" for check in verdict.checks)
    if not gated:
        ending = [verdict_section(verdict, enforced)] if evaluation.run.follows or report.run.shortfall else []
        return [summary_section(report.run, report.summary, spent), *audits, *ending]
    compared = [brief_comparison_section(verdict, report.judge)] if verdict.comparison else []
    return [
        brief_summary_section(report.run, report.summary, spent),
        *audits,
        *compared,
        verdict_section(verdict, enforced),
    ]


def verdict_document(verdict: Verdict, exit_code: int) -> dict[str, Any]:
    """The keys that the verdict adds to `--json`."""
    gate = {"passed": verdict.passed, "exit_code": exit_code, "label": verdict.label, "reasons": verdict.reasons}
    return {"verdict": verdict.conclusion, "gate": gate | {"checks": verdict.checks, "notes": verdict.notes}}
