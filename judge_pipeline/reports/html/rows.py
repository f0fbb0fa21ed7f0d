"""The data behind the page's table of rows. The script draws a page of it at a time."""

from dataclasses import dataclass
from typing import Any

import orjson
import pandas as pd
from markupsafe import Markup

from judge_pipeline.analysis.comparison.records import Comparison
from judge_pipeline.reports.sections.blocks import Pairs
from judge_pipeline.reports.sections.reasons import load_reasons, lowest_first, most_moved, moved_reasons
from judge_pipeline.reports.sections.wording import clipped
from judge_pipeline.store.records import JudgedRun
from judge_pipeline.store.store import Store

LISTED = 100_000
EXPLAINED = 2_000
"""Ids and scores are small, but explanations for every row would make a page too large to share."""
LONGEST_TEXT = 4_000


@dataclass(frozen=True)
class RowTable:
    title: str
    total: int
    columns: dict[str, list[Any]]
    panes: list[str]
    """The headings of the explanations that stand side by side."""
    reasons: dict[int, tuple[Pairs, ...]]
    """By index into the columns, then by pane."""
    notes: tuple[str, ...]

    @property
    def listed(self) -> int:
        return len(self.columns["id"])

    @property
    def data(self) -> Markup:
        """JSON that cannot end the script element that holds it."""
        reasons = {
            str(index): [[(label, clipped(text, LONGEST_TEXT)) for label, text in pane] for pane in panes]
            for index, panes in self.reasons.items()
        }
        document = orjson.dumps({"columns": self.columns, "panes": self.panes, "reasons": reasons})
        return Markup(document.decode().replace("<", "\\u003c"))


def moved_table(comparison: Comparison, store: Store, baseline_store: Store | None, include_text: bool) -> RowTable:
    each_way = _each_way(comparison, EXPLAINED)
    found = moved_reasons(comparison, store, baseline_store, include_text, each_way)
    rows = most_moved(comparison, _each_way(comparison, LISTED)).sort_index()
    explained = most_moved(comparison, each_way)
    places = rows.index.get_indexer(explained.index).tolist()
    reasons: dict[int, tuple[Pairs, ...]] = dict(zip(places, map(found.of, explained.to_dict("records")), strict=True))
    columns = _columns(rows, {name: name for name in ("id", "model", "category", "before", "after", "change")})
    panes = ["reasons in the baseline", "reasons in this run"]
    return RowTable("Rows that moved", len(comparison.moved), columns, panes, reasons, found.notes)


def scored_table(judged: JudgedRun, store: Store, include_text: bool) -> RowTable:
    run, rows = judged.run, lowest_first(judged)
    positions = rows["position"].head(EXPLAINED).tolist()
    found = load_reasons(run, store, positions, include_text)
    names = {"id": "id", **{f"model{side}": _sided("model", side) for side in run.kind.sides}, "category": "category"}
    names |= {f"overall_score{side}": _sided("score", side) for side in run.kind.sides}
    reasons: dict[int, tuple[Pairs, ...]] = {
        index: (found.by_position[position],) for index, position in enumerate(positions)
    }
    columns = _columns(rows.head(LISTED), names)
    return RowTable("Rows, lowest first", len(rows), columns, ["reasons"], reasons, found.notes)


def _each_way(comparison: Comparison, room: int) -> int:
    """Half of the room for each direction, and whatever the other leaves."""
    return room - min(comparison.regressed, comparison.improved, room // 2)


def _sided(name: str, side: str) -> str:
    return name + side.replace("_", " ").upper()


def _columns(rows: pd.DataFrame, titles: dict[str, str]) -> dict[str, list[Any]]:
    """Without the labels that the dataset does not have."""
    found = {}
    for name, title in titles.items():
        column = rows[name]
        if column.dtype == float:
            found[title] = column.round(4).tolist()
        elif name == "id" or column.ne("").any():
            found[title] = column.tolist()
    return found
