"""A run's report, as a Markdown or HTML file or as the summary of a CI step."""

from pathlib import Path

from judge_pipeline.analysis.comparison.records import Conclusion
from judge_pipeline.engine.texts import RunTexts
from judge_pipeline.environment import variables
from judge_pipeline.errors import UserError
from judge_pipeline.files import REPORT_SUFFIXES, atomic_text, check_writable
from judge_pipeline.reports.contents import Report
from judge_pipeline.reports.markdown import to_markdown
from judge_pipeline.reports.paired import load_paired
from judge_pipeline.reports.sections.blocks import Section, Text
from judge_pipeline.reports.sections.comparison import comparison_section
from judge_pipeline.reports.sections.leads import leads_section, search
from judge_pipeline.reports.sections.reasons import moved_reasons, worst_rows_section
from judge_pipeline.reports.sections.setup import reproducibility_section, run_section
from judge_pipeline.reports.sections.summary import summary_section
from judge_pipeline.reports.sections.trust import audit_section
from judge_pipeline.store.store import Store


def write_report(
    path: str, report: Report, store: Store, baseline_store: Store | None = None, include_text: bool = False
) -> None:
    check_writable(path, REPORT_SUFFIXES)
    if Path(path).suffix.lower() == ".md":
        text = report_markdown(report, store, baseline_store, include_text)
    else:
        from judge_pipeline.reports.html.page import report_html  # only this format needs Jinja2

        text = report_html(report, store, baseline_store, include_text)
    with atomic_text(path) as file:
        file.write(text)


def report_markdown(
    report: Report, store: Store, baseline_store: Store | None = None, include_text: bool = False
) -> str:
    run, verdict = report.run, report.opening
    if report.comparison:
        reasons = moved_reasons(report.comparison, store, baseline_store, include_text, source=report.source)
        rows = comparison_section(report.comparison, reasons)
    else:
        rows = worst_rows_section(store.frames.judged(run, "scores"), store, include_text, report.source)
    sections = [
        Section(f"{verdict.title}: {report.name}", [*verdict.blocks, Text(f"Judged by {report.judge}.")]),
        _leads(report, store, baseline_store) if report.verdict.conclusion == Conclusion.REGRESSION else None,
        run_section(run),
        summary_section(run, report.summary),
        rows,
        audit_section(report.audit) if report.audit else None,
        reproducibility_section(run),
    ]
    return to_markdown(*filter(None, sections))


def _leads(report: Report, store: Store, baseline_store: Store | None) -> Section | None:
    pairing = load_paired(report, store, baseline_store).pairing
    return leads_section(search(pairing, RunTexts(report.run, store, report.source))) if pairing else None


def append_step_summary(markdown: str) -> None:
    """Outside GitHub Actions there is no such file, and nothing happens."""
    if path := variables().get("GITHUB_STEP_SUMMARY"):
        try:
            with open(path, "a", encoding="utf-8") as file:
                file.write(f"\n{markdown}")
        except OSError as error:
            raise UserError(f"Cannot write {path}: {error.strerror}. Correct or unset GITHUB_STEP_SUMMARY.") from None
