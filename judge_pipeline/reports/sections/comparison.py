"""A comparison: the change and its verdict, the rows that moved most, and each slice."""

from collections.abc import Iterator

from judge_pipeline.analysis.comparison.records import Comparison, Conclusion, Slice
from judge_pipeline.analysis.comparison.slices import FAMILY_ERROR
from judge_pipeline.analysis.comparison.wording import first_few, format_change
from judge_pipeline.analysis.gate.verdict import Verdict
from judge_pipeline.analysis.stats.paired import MIN_TASKS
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
    and_more,
)
from judge_pipeline.reports.sections.filters import BETTER_ON, WORSE_ON
from judge_pipeline.reports.sections.reasons import LISTED, MovedReasons, most_moved
from judge_pipeline.reports.sections.wording import (
    CHANGE,
    MISSING,
    TABLE_ROWS,
    counted,
    excerpt,
    number,
    row_name,
    tally,
)

CAVEAT = "These are judge-scored differences, so they include the judge's own noise and bias."
TONES = {
    Conclusion.REGRESSION: Tone.BAD,
    Conclusion.IMPROVEMENT: Tone.GOOD,
    Conclusion.NO_SIGNIFICANT_CHANGE: Tone.PLAIN,
    Conclusion.INSUFFICIENT_DATA: Tone.WARNING,
}
WHERE = "An HTML report lists them all."


def comparison_section(
    comparison: Comparison, reasons: MovedReasons | None = None, all_slices: bool = False
) -> Section:
    """For a report, which has already given the verdict and its reasons."""
    facts = [("subject", _subject(comparison)), ("pairs", _pairs(comparison)), ("added rows", _added(comparison))]
    return Section(
        f"Comparison of {comparison.baseline_id} -> {comparison.candidate_id}",
        [
            Facts([*facts, *_outcome(comparison)]),
            Listing(list(_moved(comparison, reasons, reasons.count if reasons else LISTED))),
            *_slices(comparison, all_slices),
            *(Text(note, Tone.WARNING) for note in (*comparison.notes, *(reasons.notes if reasons else ()))),
            Text(CAVEAT, Tone.QUIET),
        ],
    )


def brief_comparison_section(verdict: Verdict, judge: str) -> Section:
    """For a terminal. `judge` is the label of the judge, or of both. A pass gets one row and one line of notes."""
    found = verdict.comparison
    assert found
    subject = _subject(found)
    pairs = "; ".join(filter(None, [f"pairs: {_pairs(found)}", subject and f"subject: {subject}"]))
    notes = [f"Added rows: {added}." for added in [_added(found)] if added] + [*verdict.notes, *found.notes]
    slices = _slices(found, all_slices=False)
    if verdict.passed and slices:
        risen = [f"{each.label} ({each.change:{CHANGE}})" for each in _moved_slices(found)]
        notes.insert(0, f"Slices: {first_few(risen) or 'none'} moved, of {len(found.slices):,}.")
    return Section(
        f"Comparison with {found.baseline_id}, as scored by {judge}; {pairs}",
        [
            Facts(_outcome(found)),
            Listing(list(_moved(found, None, 1 if verdict.passed else LISTED, brief=verdict.passed))),
            *([] if verdict.passed else slices),
            *(Text(note, Tone.QUIET) for note in ([" ".join(notes)] if verdict.passed and notes else notes)),
        ],
    )


def _outcome(found: Comparison) -> list[tuple[str, Cell | None]]:
    differences = "; ".join(found.differences)
    return [
        ("not directly comparable", differences and Text(f"the runs differ in {differences}", Tone.WARNING)),
        ("mean", mean_change(found)),
        ("verdict", Text(spoken(found.verdict).upper(), TONES[found.verdict])),
        ("rows regressed", f"{found.regressed:,}; rows improved: {found.improved:,}"),
        ("rubric items lost", _lost_items(found)),
    ]


def _lost_items(found: Comparison) -> str:
    several_models = any(each.dimension == "model" for each in found.slices)
    named = [
        f"item {each.item} ({each.points:+g}) of {row_name(each.id, each.model if several_models else '')}"
        for each in found.lost_items[:LISTED]
    ]
    more = found.items_lost - len(named)
    return ", ".join(named) + (f" and {more:,} more; the result files list each row's items" if more else "")


def _subject(found: Comparison) -> str | None:
    return found.subject and f"{found.subject}, measured as its score minus its opponent's"


def _added(found: Comparison) -> str | None:
    if not found.added:
        return None
    named = found.added_ids[:3]
    more = f" and {found.added - len(named):,} more" if found.added > len(named) else ""
    return f"{', '.join(named)}{more}, with a mean of {number(found.added_mean)}"


def spoken(verdict: Conclusion) -> str:
    return verdict.replace("_", " ")


def mean_change(found: Comparison | Slice) -> str:
    if found.change is None:
        return "none, since no row has a score in both runs"
    change, bounds = format_change(found.change, found.ci)
    form = f"z.{len(change.partition('.')[2])}f"
    means = f"{number(found.baseline_mean, form)} -> {number(found.candidate_mean, form)}"
    if not bounds:
        detail = "no interval"
    elif isinstance(found, Slice):
        detail = f"95% CI {bounds}"
    else:
        detail = f"{found.confidence:.0%} CI {bounds}, {found.method}"
    return f"{means} (change {change}, {detail})"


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


def _moved(comparison: Comparison, reasons: MovedReasons | None, count: int, brief: bool = False) -> Iterator[Item]:
    """So many rows each way, or if `brief` in all, and how many more there are."""
    several_models = any(each.dimension == "model" for each in comparison.slices)
    rows = most_moved(comparison, count).to_dict("records")[: count if brief else None]
    for row in rows:
        word, tone = ("worse ", Tone.BAD) if row["change"] < 0 else ("better", Tone.GOOD)
        name = row_name(row["id"], row["model"] if several_models else "")
        details = _before_and_after(*reasons.of(row)) if reasons else ()
        yield Item(Text(f"{word} {name}: {number(row['before'])} -> {number(row['after'])}", tone), details)
    if more := comparison.regressed + comparison.improved - len(rows):
        yield Item(and_more(more, WHERE))


def _before_and_after(before: Pairs, after: Pairs) -> Pairs:
    """What did not change, such as the task, is said once."""
    details = [pair for pair in before if pair in after]
    for when, pairs, others in (("before", before, after), ("after", after, before)):
        details += [(f"{when}, {label}", text) for label, text in pairs if (label, text) not in others]
    return [(label, excerpt(text)) for label, text in details]


def _moved_slices(comparison: Comparison) -> list[Slice]:
    return [each for each in comparison.slices if each.verdict in (Conclusion.REGRESSION, Conclusion.IMPROVEMENT)]


def _rows_of(found: Slice) -> tuple[str, str]:
    """A criterion's or a metric's slice has every row, so it links to those that moved its way."""
    if found.dimension in ("criterion", "metric"):
        return BETTER_ON if (found.change or 0) > 0 else WORSE_ON, found.name
    return found.dimension, found.name


def _slices(comparison: Comparison, all_slices: bool) -> list[Section | Text]:
    """A table of the slices that moved, or of all, and a count of the rest."""

    def row(found: Slice) -> list[Cell]:
        name, p = Text(f"{found.dimension}: {found.name}", rows=_rows_of(found)), found.adjusted_p
        verdict = Text(spoken(found.verdict), TONES[found.verdict])
        change, bounds = (MISSING, None) if found.change is None else format_change(found.change, found.ci)
        means = [number(found.baseline_mean), number(found.candidate_mean), change]
        chance = MISSING if p is None else "<0.001" if p < 0.001 else f"{p:.3f}"
        return [name, f"{found.pairs:,}", *means, bounds or MISSING, chance, verdict]

    slices = comparison.slices if all_slices else _moved_slices(comparison)
    rest = len(comparison.slices) - len(slices)
    others = (
        [Text(f"{counted(rest, 'other slice' if slices else 'slice')} did not move significantly. {WHERE}", Tone.QUIET)]
        if rest
        else []
    )
    if not slices:
        return [*others]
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
    return [Section("Slices", [table, *others, *(Text(rule, Tone.QUIET) for rule in rules if all_slices)])]
