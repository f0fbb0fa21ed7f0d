"""How far the judge can be trusted: against people's labels, and against another run."""

from judge_pipeline.analysis.audit.against_labels import Audit, ByOrder, Disagreement
from judge_pipeline.analysis.audit.between_runs import Agreement
from judge_pipeline.analysis.audit.corrected_estimate import Corrected
from judge_pipeline.analysis.stats.kappa_and_ranks import PASS_MARK, Confusion
from judge_pipeline.reports.sections.blocks import Facts, Item, Listing, Section, Table, Text, Tone
from judge_pipeline.reports.sections.wording import (
    CHANGE,
    SCORE,
    SHARE,
    TABLE_ROWS,
    estimate,
    estimate_cell,
    excerpt,
    row_name,
    tally,
)

KAPPA = "z.4f"
NO_KAPPA = "undefined, since both always give the same verdict"
NO_SPEARMAN = "undefined, since one side never varies"


def audit_section(audit: Audit) -> Section:
    ranked = audit.pass_mark is not None or not audit.confusion
    facts = [
        ("judge", audit.judge),
        ("labelled", f"{audit.labelled:,} of {audit.rows:,} rows"),
        ("pass mark", audit.pass_mark and f"an overall score of {audit.pass_mark:g}"),
        ("accuracy", estimate(audit.accuracy, SHARE)),
        ("Cohen's kappa", audit.confusion and (estimate(audit.kappa, KAPPA) or NO_KAPPA)),
        ("Spearman correlation", (estimate(audit.spearman) or NO_SPEARMAN) if ranked else None),
    ]
    worst = Listing([_disagreement(each) for each in audit.disagreements])
    return Section(
        f"Audit of {audit.run_id}",
        [
            Facts([(key, value or None) for key, value in facts]),
            *(Text(warning, Tone.WARNING) for warning in audit.warnings),
            _confusion(audit.confusion, "people", "judge") if audit.confusion else None,
            _by_order(audit.by_order) if audit.by_order else None,
            _corrected(audit.corrected),
            Section("Worst disagreements", [worst]) if worst.items else None,
        ],
    )


def agreement_section(agreement: Agreement) -> Section:
    verdict = "same winner" if agreement.pairwise else f"same side of the pass mark ({PASS_MARK:g})"
    measure = "side A's win rate" if agreement.pairwise else "mean score"
    alone = tally({"only in the first": agreement.only_first, "only in the second": agreement.only_second})
    facts = [
        ("first judge", agreement.first_judge),
        ("second judge", agreement.second_judge),
        ("rows", f"{agreement.rows:,} judged in both" + (f" ({alone})" if alone else "")),
        (verdict, estimate(agreement.agreement, SHARE)),
        ("Cohen's kappa", estimate(agreement.kappa, KAPPA) or NO_KAPPA),
        ("Spearman correlation", estimate(agreement.spearman) or NO_SPEARMAN),
        (f"{measure}, second minus first", estimate(agreement.difference, CHANGE)),
        ("mean absolute difference", estimate(agreement.absolute_difference)),
    ]
    return Section(
        f"Agreement of {agreement.first} and {agreement.second}",
        [
            Facts(facts),
            *(Text(warning, Tone.WARNING) for warning in agreement.warnings),
            _confusion(agreement.confusion, "first", "second"),
        ],
    )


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
