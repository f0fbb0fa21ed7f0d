"""A comparison: the change and its verdict, the rows that moved most, and each slice."""

from collections.abc import Iterator

from judge_pipeline.analysis.comparison.records import Comparison, Conclusion, Slice
from judge_pipeline.analysis.comparison.slices import FAMILY_ERROR
from judge_pipeline.analysis.gate import gate
from judge_pipeline.analysis.stats.paired import MIN_TASKS
from judge_pipeline.errors import ExitCode
from judge_pipeline.reports.sections.blocks import (
    Cell,
    Facts,
    Item,
    Listing,
    Mark,
    Pairs,
    Plot,
    Section,
    Table,
    Text,
    Tone,
)
from judge_pipeline.reports.sections.reasons import MovedReasons, most_moved
from judge_pipeline.reports.sections.wording import (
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
    Conclusion.REGRESSION: Tone.BAD,
    Conclusion.IMPROVEMENT: Tone.GOOD,
    Conclusion.NO_SIGNIFICANT_CHANGE: Tone.PLAIN,
    Conclusion.INSUFFICIENT_DATA: Tone.WARNING,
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


def spoken(verdict: Conclusion) -> str:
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
    several_models = any(each.dimension == "model" for each in comparison.slices)
    for row in most_moved(comparison).to_dict("records"):
        word, tone = ("worse ", Tone.BAD) if row["change"] < 0 else ("better", Tone.GOOD)
        name = row_name(row["id"], row["model"] if several_models else "")
        details = _before_and_after(*reasons.of(row)) if reasons else ()
        yield Item(Text(f"{word} {name}: {number(row['before'])} -> {number(row['after'])}", tone), details)


def _before_and_after(before: Pairs, after: Pairs) -> Pairs:
    """What did not change, such as the task, is said once."""
    details = [pair for pair in before if pair in after]
    for when, pairs, others in (("before", before, after), ("after", after, before)):
        details += [(f"{when}, {label}", text) for label, text in pairs if (label, text) not in others]
    return [(label, excerpt(text)) for label, text in details]


def _slices(comparison: Comparison) -> Section:
    def row(found: Slice) -> list[Cell]:
        name, p = f"{found.dimension}: {found.name}", found.adjusted_p
        verdict = Text(spoken(found.verdict), TONES[found.verdict])
        means = [number(found.baseline_mean), number(found.candidate_mean), number(found.change, CHANGE)]
        chance = MISSING if p is None else "<0.001" if p < 0.001 else f"{p:.3f}"
        return [name, f"{found.pairs:,}", *means, interval(found.ci, CHANGE), chance, verdict]

    slices = comparison.slices
    marks = [None if each.change is None else Mark(each.change, each.ci, TONES[each.verdict]) for each in slices]
    columns = ["slice", "pairs", "before", "after", "change", "95% CI", "Holm p", "verdict"]
    rules = []
    if any(each.adjusted_p is not None for each in slices):
        rules.append(
            f"Each interval is for its slice alone. A verdict needs a Holm-corrected p below {FAMILY_ERROR:g}."
        )
    if any(each.verdict is Conclusion.INSUFFICIENT_DATA for each in slices):
        rules.append(f"To be tested, a slice needs {MIN_TASKS} distinct tasks, and scores for enough of its rows.")
    table = Table(columns, [row(each) for each in slices], TABLE_ROWS, Plot(marks, origin=0))
    return Section("Slices", [table, *(Text(rule, Tone.QUIET) for rule in rules)])
