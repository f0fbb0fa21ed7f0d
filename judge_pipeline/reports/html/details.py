"""What one run has to say of single rows: each criterion, each rubric item and, on request, the text."""

import heapq
from collections.abc import Hashable, Mapping, Sequence
from dataclasses import dataclass
from typing import Any

import orjson
import pandas as pd

from judge_pipeline.engine.texts import RowText, RunTexts
from judge_pipeline.reports.sections.reasons import grades, missing_text
from judge_pipeline.scorers.judged.rubric_items import Item
from judge_pipeline.store.records import Run
from judge_pipeline.store.store import Store

TEXT_ROOM = 50_000_000
"""Characters of text for each run. Much more would not open in a browser."""
SHOWN = ("task", "context", "references", "outputs", "speakers")

Row = Mapping[Hashable, Any]
Detail = dict[str, Any]


@dataclass(frozen=True)
class Details:
    by_position: dict[int, Detail]
    """For the first of the rows that were asked for, as far as there is room."""
    notes: tuple[str, ...]


def load_details(run: Run, store: Store, positions: Sequence[int], reader: RunTexts | None) -> Details:
    """`positions` has the most wanted first. Without a `reader`, no text is included."""
    texts, notes = dict[int, RowText](), tuple[str, ...]()
    if reader and positions:
        texts, fitting = _texts_that_fit(reader, positions)
        positions = positions[:fitting]
        notes = missing_text(run, reader, sum(position not in texts for position in positions))
    rows = store.frames.judged(run, "explanations", positions).rows.to_dict("records") if positions else []
    return Details({row["position"]: _detail(row, run, texts.get(row["position"])) for row in rows}, notes)


def _texts_that_fit(reader: RunTexts, positions: Sequence[int]) -> tuple[dict[int, RowText], int]:
    """The texts, and how many of the positions fit. They come in the file's order, so the least wanted drop out."""
    ranks = {position: rank for rank, position in enumerate(positions)}
    texts, held, size, fitting = dict[int, RowText](), list[int](), 0, len(positions)
    for position, text in reader.read(positions):
        if ranks[position] < fitting:
            texts[position], size = text, size + text.size
            heapq.heappush(held, -ranks[position])
        while size > TEXT_ROOM:
            fitting = -heapq.heappop(held)
            size -= texts.pop(positions[fitting]).size
    return texts, fitting


def _detail(row: Row, run: Run, text: RowText | None) -> Detail:
    """Without the keys that have nothing to say."""
    detail = {
        "grades": grades(row, run) + _measures(row, run),
        "items": _items(row, run, text),
        "error": row["error"],
        "warnings": row["warnings"],
        "models": [row["model_a"], row["model_b"]] if row.get("model_a") or row.get("model_b") else None,
        "winner": row.get("overall_winner"),
        "orders": row.get("winner_swapped") and [row["winner_original"], row["winner_swapped"]],
        "text": text and {name: getattr(text, name) for name in SHOWN},
    }
    return {name: value for name, value in detail.items() if value}


def _measures(row: Row, run: Run) -> list[tuple[str, str, str]]:
    """The figures that stand beside the criteria, such as token F1."""
    first = run.kind.sides[0]
    return [
        (metric.name, " vs ".join(f"{row[metric.key + side]:.3g}" for side in run.kind.sides), "")
        for metric in run.metrics
        if metric.form in ("mean", "share") and not pd.isna(row[metric.key + first])
    ]


def _items(row: Row, run: Run, text: RowText | None) -> list[Detail]:
    """Each rubric item, with whether each side met it. Its `key` finds it in the other run."""
    found = []
    for metric in (each for each in run.metrics if each.has_items):
        wording = {Item(each, 0).hash: each for _, each in text.read} if text else {}
        sides = [orjson.loads(row[f"{metric.details_column}{side}"] or "[]") for side in run.kind.sides]
        for item, *others in zip(*sides, strict=False):
            found.append(
                {
                    "key": f"{metric.key} {item['hash']}",
                    "name": f"{metric.name}, item {item['item']}",
                    "text": wording.get(item["hash"], ""),
                    "points": item["points"],
                    "met": [each["met"] for each in (item, *others)],
                }
            )
    return found
