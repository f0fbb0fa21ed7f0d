"""The data that the page's script draws its rows from, cut to what a browser can open."""

from dataclasses import dataclass
from typing import Any

import numpy as np
import orjson
from markupsafe import Markup

from judge_pipeline.analysis.stats.paired import Ints
from judge_pipeline.datasets.cases import Kind
from judge_pipeline.engine.texts import RunTexts
from judge_pipeline.files import FORMULA
from judge_pipeline.reports.contents import Report
from judge_pipeline.reports.html.details import Detail, Details, load_details
from judge_pipeline.reports.html.rows import NOWHERE, Filters, Rows
from judge_pipeline.reports.sections.filters import BETTER_ON, LEAD, SHOW, WORSE_ON
from judge_pipeline.reports.sections.reasons import BASELINE_DELETED
from judge_pipeline.reports.sections.wording import counted
from judge_pipeline.store.records import JudgedRun
from judge_pipeline.store.store import Store

LISTED = 100_000
WHOLE = 25_000
"""Ids and scores are small, but reasons and text for every row would make a page too large to share."""
RANDOM_ROW_EVERY = 10
"""Where room is short, a row to label counts as one in so many of each filter's."""
VIEW_KEYS = ("q", "sort", "page", "row")
"""What the script puts in the address beside the filters."""
NO_TEXT = (
    "This page holds no graded text. To read and label the rows, write it again with --include-text "
    "(in judge.yaml or Dagster, include_text: true)."
)


@dataclass(frozen=True)
class PageData:
    json: Markup
    """It cannot end the script element that holds it."""
    notes: tuple[str, ...]
    """Why reasons, or text that was asked for, are missing."""


def address_key(name: str) -> str:
    """A filter's key in the page's address."""
    return f"{name}_" if name in VIEW_KEYS else name


def page_data(
    report: Report, rows: Rows, judged: JudgedRun, stores: tuple[Store, Store], include_text: bool
) -> PageData:
    """`stores` are the run's and the baseline's."""
    run = report.run
    shuffled = np.random.default_rng(run.settings.seed).permutation(len(judged.rows))
    to_label = shuffled[judged.rows["ok"].to_numpy(bool)[shuffled] & include_text]
    wanted = _most_wanted(rows, to_label)
    listed = rows.order[np.isin(rows.order, wanted[:LISTED])]
    details, notes = _details(report, rows, wanted[:WHOLE], stores, include_text)
    number = np.full(len(rows.order), NOWHERE)
    number[listed] = np.arange(len(listed))
    keys = zip(rows.position[listed].tolist(), rows.baseline_position[listed].tolist(), strict=True)
    document = {
        "run": {"id": run.id, "dataset": run.fingerprint, "pairwise": run.kind is Kind.PAIRWISE},
        "columns": {name: column.tolist() for name, column in rows.columns.take(listed).round(4).items()},
        "keys": [f"b{old}" if new == NOWHERE else str(new) for new, old in keys],
        "filters": _filters(rows.filters, number, len(judged.rows)),
        "details": [details.get(row) for row in listed.tolist()],
        "labelled": [
            (str(each.position), f"Labelled {each.label}, and the judge said {each.judge}.")
            for each in (report.audit.disagreements if report.audit else ())
        ],
        "toLabel": _to_label(to_label, details, number, judged),
        "limit": _limit(len(rows.order), len(listed), len(details)),
        "noText": "" if include_text else NO_TEXT,
        "formula": FORMULA.pattern,
    }
    return PageData(Markup(orjson.dumps(document).replace(b"<", b"\\u003c").decode()), notes)


def _most_wanted(rows: Rows, to_label: Ints) -> Ints:
    """The rows in the order in which they get room: by turns the worst, the best, and the first of each fault."""
    place = np.argsort(rows.order)
    rank = place.copy()
    for value, members in rows.filters[SHOW].items():
        members = members[np.argsort(place[members] * (-1 if value == "better" else 1))]
        rank[members] = np.minimum(rank[members], np.arange(len(members)))
    rank[to_label] = np.minimum(rank[to_label], RANDOM_ROW_EVERY * np.arange(len(to_label)))
    return np.lexsort((place, rank))


def _details(
    report: Report, rows: Rows, wanted: Ints, stores: tuple[Store, Store], include_text: bool
) -> tuple[dict[int, tuple[Detail | None, Detail | None]], tuple[str, ...]]:
    """Before and after, for the wanted rows that have room. Text that did not change stands only in `after`."""
    loaded = []
    for run, store, source, positions in (
        (report.baseline, stores[1], None, rows.baseline_position[wanted]),
        (report.run, stores[0], report.source, rows.position[wanted]),
    ):
        reader = RunTexts(run, store, source) if run and include_text else None
        loaded.append(
            load_details(run, store, positions[positions != NOWHERE].tolist(), reader) if run else Details({}, ())
        )
    old, new = loaded
    found = {}
    for row, was, now in np.stack([wanted, rows.baseline_position[wanted], rows.position[wanted]], axis=1).tolist():
        before, after = old.by_position.get(was), new.by_position.get(now)
        if (before is None and was != NOWHERE) or (after is None and now != NOWHERE):
            break
        if before and after and "text" in before and "text" in after:
            before["text"] = {name: text for name, text in before["text"].items() if text != after["text"][name]}
        found[row] = (before, after)
    deleted = (BASELINE_DELETED,) if report.comparison and not report.baseline else ()
    return found, deleted + old.notes + new.notes


def _filters(filters: Filters, number: Ints, own: int) -> list[dict[str, Any]]:
    """A filter is `offered` as a control if it can narrow the run's `own` rows. The others serve links."""
    found = []
    for name, values in filters.items():
        listed = {value: number[members][number[members] != NOWHERE].tolist() for value, members in values.items()}
        offered = name not in (SHOW, LEAD, WORSE_ON, BETTER_ON) and any(
            len(members) < own for members in values.values()
        )
        found.append({"name": name, "key": address_key(name), "offered": offered, "values": list(listed.items())})
    return found


def _to_label(shuffled: Ints, details: dict[int, Any], number: Ints, judged: JudgedRun) -> list[tuple[int, str]]:
    """Each row's number and hash. The list ends where room ran out, since the rest would not be a random sample."""
    hashes, found = judged.rows["content_hash"].tolist(), []
    for row in shuffled.tolist():
        if row not in details:
            break
        if "text" in details[row][1]:
            found.append((int(number[row]), hashes[row]))
    return found


def _limit(total: int, listed: int, whole: int) -> str:
    if whole == total:
        return ""
    holds = f"lists {listed:,} and holds" if listed < total else "holds"
    rest = "Of the others, only ids, models and categories are searched."
    return f"Of {counted(total, 'row')}, the page {holds} the reasons and text of {whole:,}. {rest}"
