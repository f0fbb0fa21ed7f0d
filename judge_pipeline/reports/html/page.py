"""Putting the page together. It carries its style, script and data, and its policy forbids any request."""

import base64
import hashlib
from collections.abc import Iterable
from dataclasses import replace
from importlib.resources import files
from urllib.parse import urlencode

import jinja2
from markupsafe import Markup

from judge_pipeline.analysis.comparison.records import Comparison, Conclusion
from judge_pipeline.analysis.comparison.wording import format_change
from judge_pipeline.engine.texts import RunTexts
from judge_pipeline.reports.contents import Report
from judge_pipeline.reports.html import charts
from judge_pipeline.reports.html.data import NO_TEXT, address_key, page_data
from judge_pipeline.reports.html.rows import gather_rows
from judge_pipeline.reports.html.trend import trend
from judge_pipeline.reports.paired import load_paired
from judge_pipeline.reports.sections import wording
from judge_pipeline.reports.sections.blocks import Listing, Mark, Plot, Section, Tone, and_more, as_text
from judge_pipeline.reports.sections.comparison import comparison_section
from judge_pipeline.reports.sections.leads import leads_section, search
from judge_pipeline.reports.sections.setup import reproducibility_section, run_section
from judge_pipeline.reports.sections.summary import ranking_section, summary_section
from judge_pipeline.reports.sections.trust import audit_section
from judge_pipeline.reports.terminal import plain
from judge_pipeline.store.store import Store

PACKAGE = "judge_pipeline.reports.html"
STYLES = ("page.css", "rows.css")
SCRIPTS = ("data", "view", "table", "diff", "text", "row", "export", "labels", "start")
TABLE_ROWS = 1_000
"""Of a table whose rows link to nothing."""


def report_html(report: Report, store: Store, baseline_store: Store | None, include_text: bool) -> str:
    run, found = report.run, report.comparison
    paired = load_paired(report, store, baseline_store)
    leads = search(paired.pairing, RunTexts(run, store, report.source)) if paired.pairing else []
    rows = gather_rows(report, paired, leads)
    style, script = _joined(STYLES), _joined(f"scripts/{name}.js" for name in SCRIPTS)
    comparison = found and comparison_section(found, all_slices=True)
    results, ranking = summary_section(run, report.summary), None if found else ranking_section(report.summary)
    return _template().render(
        report=report,
        first_screen=list(filter(None, [leads_section(leads), ranking])),
        whole=found and _whole(found),
        comparison=_without_listing(comparison) if comparison and paired.pairing else comparison,
        histograms=charts.histograms(paired.baseline, paired.judged),
        trend=trend(report, paired, store) if run.experiment else None,
        data=page_data(report, rows, paired.judged, (store, baseline_store or store), include_text),
        no_text="" if include_text else NO_TEXT,
        results=_without(ranking, results) if ranking else results,
        audit=report.audit and audit_section(report.audit, linked=True),
        set_up=[run_section(run), reproducibility_section(run)],
        style=Markup(style),
        script=Markup(script),
        policy=f"default-src 'none'; img-src data:; style-src '{_digest(style)}'; script-src '{_digest(script)}'",
    )


def _joined(names: Iterable[str]) -> str:
    return "\n".join((files(PACKAGE) / name).read_text("utf-8") for name in names)


def _rows_address(rows: tuple[str, str]) -> str:
    name, value = rows
    return "#" + urlencode({address_key(name): value})


def _without(ranking: Section, results: Section) -> Section:
    """The page opens on the ranking, and does not repeat it."""
    return replace(results, blocks=[block for block in results.blocks if block not in (ranking, *ranking.blocks)])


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
    environment.globals["rows_address"] = _rows_address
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
