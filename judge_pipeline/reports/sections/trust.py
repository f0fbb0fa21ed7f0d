"""How far the judge can be trusted: against people's labels, and against another run."""

from judge_pipeline.analysis.audit.against_labels import Audit, ByOrder, Disagreement
from judge_pipeline.analysis.audit.between_runs import Agreement, Gap
from judge_pipeline.analysis.audit.contest import Contest, Flip
from judge_pipeline.analysis.audit.corrected_estimate import Corrected
from judge_pipeline.analysis.stats.kappa_and_ranks import Confusion
from judge_pipeline.datasets.text import some_of
from judge_pipeline.reports.sections.blocks import Facts, Item, Listing, Section, Table, Text, Tone, and_more
from judge_pipeline.reports.sections.filters import DISAGREES, SHOW
from judge_pipeline.reports.sections.wording import (
    CHANGE,
    SCORE,
    SHARE,
    TABLE_ROWS,
    counted,
    estimate,
    estimate_cell,
    excerpt,
    interval,
    number,
    row_name,
    tally,
)

LISTED = 10
POINTS = "+z.1%"
KAPPA = "z.4f"
NO_KAPPA = "undefined, since both always give the same verdict"
NO_SPEARMAN = "undefined, since one side never varies"


def audit_section(audit: Audit, linked: bool = False) -> Section:
    """If `linked`, a link to the rows takes the place of the list of disagreements."""
    ranked = audit.pass_mark is not None or not audit.confusion
    facts = [
        ("judge", audit.judge),
        ("labelled", f"{audit.labelled:,} of {audit.rows:,} rows"),
        ("pass mark", None if audit.pass_mark is None else f"an overall score of {audit.pass_mark:g}"),
        ("accuracy", estimate(audit.accuracy, SHARE)),
        ("Cohen's kappa", audit.confusion and (estimate(audit.kappa, KAPPA) or NO_KAPPA)),
        ("Spearman correlation", (estimate(audit.spearman) or NO_SPEARMAN) if ranked else None),
        ("best pass mark", _best_mark(audit)),
    ]
    return Section(
        f"Audit of {audit.run_id}",
        [
            Facts([(key, value or None) for key, value in facts]),
            *(Text(warning, Tone.WARNING) for warning in audit.warnings),
            _confusion(audit.confusion, "people", "judge") if audit.confusion else None,
            _by_order(audit.by_order) if audit.by_order else None,
            _corrected(audit.corrected),
            _disagreements(audit.disagreements, linked) if audit.disagreements else None,
            _contest(audit.against, audit) if audit.against else None,
        ],
    )


def agreement_section(agreement: Agreement) -> Section:
    verdict = "same winner" if agreement.pairwise else f"same side of the pass mark ({agreement.pass_mark:g})"
    measure = "side A's win rate" if agreement.pairwise else "mean score"
    alone = tally({"only in the first": agreement.only_first, "only in the second": agreement.only_second})
    facts = [
        ("first judge", agreement.first_judge),
        ("second judge", agreement.second_judge),
        (
            "cost a row",
            f"first {_row_cost(agreement.first_cost_per_row)}; second {_row_cost(agreement.second_cost_per_row)}",
        ),
        ("rows", f"{agreement.rows:,} judged in both" + (f" ({alone})" if alone else "")),
        (verdict, estimate(agreement.agreement, SHARE)),
        ("Cohen's kappa", estimate(agreement.kappa, KAPPA) or NO_KAPPA),
        ("Spearman correlation", estimate(agreement.spearman) or NO_SPEARMAN),
        (f"{measure}, second minus first", estimate(agreement.difference, CHANGE)),
        ("mean absolute difference", estimate(agreement.absolute_difference)),
    ]
    gaps = Listing([_gap(each, agreement.pairwise) for each in agreement.differ_most])
    return Section(
        f"Agreement of {agreement.first} and {agreement.second}",
        [
            Facts(facts),
            *(Text(warning, Tone.WARNING) for warning in agreement.warnings),
            _confusion(agreement.confusion, "first", "second"),
            Section("Rows that differ most", [gaps]) if gaps.items else None,
        ],
    )


def _row_cost(cost: float | None) -> str:
    return "unknown (no price, or all reused)" if cost is None else f"${cost:.6f}"


def _gap(found: Gap, pairwise: bool) -> Item:
    form, second = CHANGE if pairwise else SCORE, "second, with A and B exchanged" if found.swapped else "second"
    reasons = [(f"first, {name}", text) for name, text in found.first_reasons.items()]
    reasons += [(f"{second}, {name}", text) for name, text in found.second_reasons.items()]
    figures = f"{'lead of A, ' if pairwise else ''}first {found.first:{form}}, second {found.second:{form}}"
    return Item(
        f"{row_name(found.id, *found.models)}: {figures}", [(name, excerpt(text)) for name, text in reasons if text]
    )


def _best_mark(audit: Audit) -> str | None:
    best = audit.best_pass_mark
    if not (best and best.held_out_accuracy and audit.accuracy):
        return None
    figure = f"{best.mark:g}, with an accuracy of {estimate(best.held_out_accuracy, SHARE)} on held-out labels"
    if best.held_out_accuracy.value > audit.accuracy.value:
        return f"{figure}. To use it, pass --pass-mark {best.mark:g}."
    return f"{figure}, which is no better than the mark in use."


def _contest(found: Contest, audit: Audit) -> Section:
    marks = "" if found.pass_mark == audit.pass_mark else f", at a pass mark of {number(found.pass_mark, 'g')}"
    runs = [
        [audit.run_id, audit.judge, number(found.own_accuracy, SHARE), _row_cost(found.own_cost_per_row)],
        [found.run_id, found.judge + marks, number(found.accuracy, SHARE), _row_cost(found.cost_per_row)],
    ]
    facts = [
        ("labelled rows that both judged", f"{found.labelled:,}"),
        ("difference in accuracy", f"{found.difference:{POINTS}} (95% CI {interval(found.ci, POINTS)})"),
        ("rows fixed", _flips(found.fixed_rows)),
        ("rows broken", _flips(found.broken_rows)),
    ]
    table = Table(["run", "judge", "accuracy", "cost a row"], runs)
    return Section(f"Against {found.run_id}", [table, Facts(facts), _winner(found, audit)])


def _flips(rows: tuple[Flip, ...]) -> str:
    return f"{len(rows):,}" + (f" ({some_of([row_name(each.id, *each.models) for each in rows])})" if rows else "")


def _winner(found: Contest, audit: Audit) -> Text:
    if found.verdict != "cannot_tell":
        tone = Tone.GOOD if found.verdict == "better" else Tone.BAD
        return Text(f"{audit.run_id} agrees with the labels {found.verdict} than {found.run_id} does.", tone)
    text = "The labels cannot tell which judge is better."
    if found.more_labels is None:
        return Text(f"{text} The two give the same verdict on every row, so no label could.", Tone.WARNING)
    text += f" About {found.more_labels:,} more would show a difference of {found.detectable:.0%}, if it is real."
    if found.more_labels > audit.rows - audit.labelled:
        text += " The run has fewer rows left to label, so judge more rows first."
    return Text(text, Tone.WARNING)


def _disagreements(found: tuple[Disagreement, ...], linked: bool) -> Section | Text:
    if linked:
        return Text(f"Read the {counted(len(found), 'disagreement')}.", rows=(SHOW, DISAGREES))
    more = and_more(len(found) - LISTED, "An HTML report and --json have them all.") if len(found) > LISTED else None
    return Section("Worst disagreements", [Listing([_disagreement(each) for each in found[:LISTED]]), more])


def _confusion(counts: Confusion, down: str, across: str) -> Table:
    rows = [[f"{down}: {name}", *(f"{count:,}" for count in row.values())] for name, row in counts.items()]
    return Table(["rows", *(f"{across}: {name}" for name in counts)], rows)


def _by_order(found: ByOrder) -> Section:
    facts = [
        ("accuracy over both orders", estimate(found.accuracy_average, SHARE)),
        ("accuracy in the original order", estimate(found.accuracy_original, SHARE)),
        ("accuracy in the swapped order", estimate(found.accuracy_swapped, SHARE)),
        ("correct in both orders", estimate(found.correct_in_both, SHARE)),
        ("same verdict in both orders", estimate(found.same_verdict, SHARE)),
        ("kappa in the original order", estimate(found.kappa_original, KAPPA)),
    ]
    return Section("Each order on its own", [Facts(facts)])


def _corrected(found: Corrected) -> Section:
    numeric, pairwise = found.measure == "mean_label", found.measure == "win_rate"
    parts = [("side A" if pairwise else "all rows", found), *(found.models.items() if len(found.models) > 1 else ())]
    rows = [
        [
            name,
            f"{each.labels_only.count:,}",
            *(estimate_cell(one, SCORE if numeric else SHARE) for one in (each.estimate, each.labels_only, each.judge)),
        ]
        for name, each in parts
    ]
    measure = found.measure.replace("_", " ")
    columns = [measure, "labels", "corrected", "labels alone", "judge (0 to 1)" if numeric else "judge alone"]
    meaning = (
        "What people would have given the whole run, with 95% intervals, if the labelled rows are a random sample."
    )
    return Section("Corrected estimate", [Text(meaning, Tone.QUIET), Table(columns, rows, TABLE_ROWS)])


def _disagreement(found: Disagreement) -> Item:
    scores = " vs ".join(f"{score:{SCORE}}" for score in found.scores)
    verdict = found.judge if found.judge == scores else f"{found.judge} ({scores})"
    return Item(
        f"{row_name(found.id, *found.models)}: people {found.label}, judge {verdict}",
        [(name, excerpt(reason)) for name, reason in found.reasons.items() if reason],
    )
