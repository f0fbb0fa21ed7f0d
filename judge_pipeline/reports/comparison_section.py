"""A comparison: the change and its verdict, the rows that moved most, and each slice."""

from collections.abc import Iterator

import pandas as pd

from judge_pipeline.analysis.findings import Comparison, Slice, Verdict
from judge_pipeline.analysis.gate import gate
from judge_pipeline.errors import ExitCode
from judge_pipeline.reports.blocks import Cell, Facts, Item, Listing, Mark, Plot, Section, Table, Text, Tone
from judge_pipeline.reports.reasons import MovedReasons, most_moved
from judge_pipeline.reports.wording import (
    CHANGE,
    MISSING,
    TABLE_ROWS,
    counted,
    excerpt,
    interval,
    number,
    row_name,
    tally,
)
from judge_pipeline.settings import GateOptions

CAVEAT = "These are judge-scored differences, so they include the judge's own noise and bias."
TONES = {
    Verdict.REGRESSION: Tone.BAD,
    Verdict.IMPROVEMENT: Tone.GOOD,
    Verdict.NO_SIGNIFICANT_CHANGE: Tone.PLAIN,
    Verdict.INSUFFICIENT_DATA: Tone.WARNING,
}
GATE_WORDS = {
    ExitCode.OK: Text("passed", Tone.GOOD),
    ExitCode.REGRESSION: Text("failed", Tone.BAD),
    ExitCode.INCOMPLETE: Text("not passed, for want of evidence", Tone.WARNING),
}


def comparison_section(
    comparison: Comparison, options: GateOptions, reasons: MovedReasons | None = None, judge: str = ""
) -> Section:
    """`judge` is the label of the judge, or of both, which a comparison does not carry."""
    subject = comparison.subject and f"{comparison.subject}, measured as its score minus its opponent's"
    differences = "; ".join(comparison.differences)
    outcome = [
        ("judge", judge),
        ("subject", subject),
        ("pairs", _pairs(comparison)),
        ("not directly comparable", differences and Text(f"the runs differ in {differences}", Tone.WARNING)),
        ("mean", mean_change(comparison)),
        ("verdict", Text(spoken(comparison.verdict).upper(), TONES[comparison.verdict])),
        ("rows regressed", f"{comparison.regressed:,}; rows improved: {comparison.improved:,}"),
    ]
    gated = GATE_WORDS[gate(comparison, options).exit_code]
    return Section(
        f"Comparison of {comparison.baseline_id} -> {comparison.candidate_id}",
        [
            Facts(outcome),
            Listing(list(_moved(comparison, reasons))),
            _slices(comparison) if comparison.slices else None,
            *(Text(note, Tone.WARNING) for note in (*comparison.notes, *(reasons.notes if reasons else ()))),
            Facts([("gate", gated)]) if options.fail_on_regression else None,
            Text(CAVEAT, Tone.QUIET),
        ],
    )


def spoken(verdict: Verdict) -> str:
    return verdict.replace("_", " ")


def mean_change(found: Comparison | Slice) -> str:
    if found.change is None:
        return "none, since no row has a score in both runs"
    means = f"{number(found.baseline_mean)} -> {number(found.candidate_mean)}"
    if not found.ci:
        detail = "no interval"
    elif isinstance(found, Slice):
        detail = f"95% CI {interval(found.ci, CHANGE)}"
    else:
        detail = f"{found.confidence:.0%} CI {interval(found.ci, CHANGE)}, {found.method}"
    return f"{means} (change {found.change:{CHANGE}}, {detail})"


def _pairs(found: Comparison) -> str:
    shared = f", on {counted(found.tasks, 'task')}" if found.tasks != found.pairs else ""
    others = tally(
        {
            "with an edited task": found.edited,
            "added": found.added,
            "removed": found.removed,
            "failed or skipped": found.failed,
            "not yet judged": found.pending,
        }
    )
    return f"{found.pairs:,} of {found.expected:,}{shared}" + (f" ({others})" if others else "")


def _moved(comparison: Comparison, reasons: MovedReasons | None) -> Iterator[Item]:
    rows: pd.DataFrame = most_moved(comparison)
    several_models = any(each.dimension == "model" for each in comparison.slices)
    for row in rows.to_dict("records"):
        word, tone = ("worse ", Tone.BAD) if row["change"] < 0 else ("better", Tone.GOOD)
        name = row_name(row["id"], row["model"] if several_models else "")
        details = []
        if reasons:
            for when, found in zip(("before", "after"), reasons.of(row), strict=True):
                details += [(f"{when}, {label}", excerpt(text)) for label, text in found]
        yield Item(Text(f"{word} {name}: {number(row['before'])} -> {number(row['after'])}", tone), details)


def _slices(comparison: Comparison) -> Section:
    def row(name: str, found: Comparison | Slice, p: float | None, verdict: Cell) -> list[Cell]:
        means = [number(found.baseline_mean), number(found.candidate_mean), number(found.change, CHANGE)]
        chance = MISSING if p is None else "<0.001" if p < 0.001 else f"{p:.3f}"
        return [name, f"{found.pairs:,}", *means, interval(found.ci, CHANGE), chance, verdict]

    slices = comparison.slices
    rows = [
        row(f"{each.dimension} {each.name}", each, each.adjusted_p, Text(spoken(each.verdict), TONES[each.verdict]))
        for each in slices
    ]
    marks = [None if each.change is None else Mark(each.change, each.ci, TONES[each.verdict]) for each in slices]
    columns = ["slice", "pairs", "before", "after", "change", "95% CI", "Holm p", "verdict"]
    return Section("Slices", [Table(columns, rows, TABLE_ROWS, Plot(marks, origin=0))])
