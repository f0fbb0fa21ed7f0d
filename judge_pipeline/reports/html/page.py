"""Putting the page together. It carries its style, script and data, and its policy forbids any request."""

import base64
import hashlib
from dataclasses import replace
from importlib.resources import files

import jinja2
from markupsafe import Markup

from judge_pipeline.analysis.comparison.records import Comparison, Conclusion
from judge_pipeline.analysis.comparison.wording import format_change
from judge_pipeline.reports.contents import Report
from judge_pipeline.reports.html import charts
from judge_pipeline.reports.html.rows import moved_table, scored_table
from judge_pipeline.reports.sections import wording
from judge_pipeline.reports.sections.blocks import Listing, Mark, Plot, Section, Tone, and_more, as_text
from judge_pipeline.reports.sections.comparison import comparison_section
from judge_pipeline.reports.sections.setup import reproducibility_section, run_section
from judge_pipeline.reports.sections.summary import summary_section
from judge_pipeline.reports.sections.trust import audit_section
from judge_pipeline.reports.terminal import plain
from judge_pipeline.store.store import Store

PACKAGE = "judge_pipeline.reports.html"
TABLE_ROWS = 1_000


def report_html(report: Report, store: Store, baseline_store: Store | None, include_text: bool) -> str:
    run, found = report.run, report.comparison
    judged = store.frames.judged(run, "scores")
    baseline = (baseline_store or store).frames.judged(report.baseline, "scores") if report.baseline else None
    style, script = ((files(PACKAGE) / name).read_text("utf-8") for name in ("page.css", "page.js"))
    comparison = found and comparison_section(found, all_slices=True)
    latest = replace(run, regressed=found.verdict is Conclusion.REGRESSION) if found else run
    return _template().render(
        report=report,
        whole=found and _whole(found),
        comparison=comparison and _without_listing(comparison),
        histograms=charts.histograms(baseline, judged),
        trend=charts.trend(latest, store.runs.all(run.experiment)) if run.experiment else None,
        rows=moved_table(found, store, baseline_store, include_text)
        if found
        else scored_table(judged, store, include_text),
        results=summary_section(run, report.summary),
        audit=report.audit and audit_section(report.audit),
        set_up=[run_section(run), reproducibility_section(run)],
        style=Markup(style),
        script=Markup(script),
        policy=f"default-src 'none'; img-src data:; style-src '{_digest(style)}'; script-src '{_digest(script)}'",
    )


def _template() -> jinja2.Template:
    environment = jinja2.Environment(
        loader=jinja2.PackageLoader(PACKAGE, "."),
        autoescape=True,
        undefined=jinja2.StrictUndefined,
        finalize=lambda value: plain(value) if type(value) is str else value,
        trim_blocks=True,
        lstrip_blocks=True,
    )
    environment.globals |= {"as_text": as_text, "and_more": and_more, "plot_axis": charts.plot_axis}
    environment.globals |= {"format_change": format_change, "wording": wording, "table_rows": TABLE_ROWS}
    environment.filters["kind"] = lambda block: type(block).__name__
    return environment.get_template("page.html")


def _whole(found: Comparison) -> Plot | None:
    """Red or green only if the mean itself earned the verdict, which a slice alone can also decide."""
    if found.change is None:
        return None
    fell = found.verdict is Conclusion.REGRESSION and found.ci and found.ci[1] < 0
    tone = Tone.BAD if fell else Tone.GOOD if found.verdict is Conclusion.IMPROVEMENT else Tone.PLAIN
    return Plot([Mark(found.change, found.ci, tone if found.comparable else Tone.PLAIN)], origin=0)


def _without_listing(section: Section) -> Section:
    """The page has a table of all the rows."""
    return replace(section, blocks=[block for block in section.blocks if not isinstance(block, Listing)])


def _digest(text: str) -> str:
    return "sha256-" + base64.b64encode(hashlib.sha256(text.encode()).digest()).decode()
