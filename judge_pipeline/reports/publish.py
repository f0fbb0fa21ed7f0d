"""Sending an evaluation where its readers are: the terminal, report files, and CI."""

import contextlib

from judge_pipeline.engine.evaluation import Evaluation
from judge_pipeline.environment import variables
from judge_pipeline.errors import UserError
from judge_pipeline.reports.contents import Report, judges
from judge_pipeline.reports.junit import write_junit
from judge_pipeline.reports.report import append_step_summary, report_markdown, write_report
from judge_pipeline.reports.sections.blocks import Section
from judge_pipeline.reports.sections.comparison import comparison_section
from judge_pipeline.reports.sections.reasons import MovedReasons
from judge_pipeline.reports.sections.summary import summary_section
from judge_pipeline.reports.sections.trust import audit_section


def report_of(evaluation: Evaluation) -> Report:
    audit = None
    with contextlib.suppress(UserError):  # the audit's own step says why; the verdict must still be written
        audit = evaluation.audit
    run, baseline = evaluation.run, evaluation.baseline
    first_run = not (baseline or evaluation.unusable_earlier)
    return Report(run, evaluation.summary, evaluation.comparison, baseline, audit, evaluation.options, first_run)


def publish(evaluation: Evaluation, path: str | None = None, include_text: bool = False) -> None:
    """The report at `path`, the JUnit file and GitHub's step summary: whichever are asked for."""
    stores = evaluation.store, evaluation.baseline_store
    if path:
        write_report(path, report_of(evaluation), *stores, include_text)
    if evaluation.options.junit:
        write_junit(evaluation.options.junit, report_of(evaluation))
    if "GITHUB_STEP_SUMMARY" in variables():
        append_step_summary(report_markdown(report_of(evaluation), *stores))


def comparison_sections(evaluation: Evaluation, reasons: MovedReasons | None = None) -> list[Section]:
    if not (evaluation.comparison and evaluation.baseline):
        return []
    label = judges(evaluation.baseline, evaluation.run)
    return [comparison_section(evaluation.comparison, evaluation.options, reasons, label)]


def result_sections(evaluation: Evaluation) -> list[Section]:
    report = report_of(evaluation)
    audits = [audit_section(report.audit)] if report.audit else []
    return [summary_section(report.run, report.summary), *audits, *comparison_sections(evaluation)]
