"""Why single rows scored as they did: the judge's explanations and, on request, the text that it graded."""

from collections.abc import Hashable, Mapping, Sequence
from dataclasses import dataclass
from typing import Any

import pandas as pd

from judge_pipeline.analysis.comparison.records import Comparison
from judge_pipeline.datasets.source import Source
from judge_pipeline.engine.texts import RowText, RunTexts
from judge_pipeline.reports.sections.blocks import Item, Listing, Pairs, Section, Text, Tone
from judge_pipeline.reports.sections.wording import counted, excerpt, number, row_name
from judge_pipeline.scorers.protocol import Metric
from judge_pipeline.store.records import JudgedRun, Run
from judge_pipeline.store.store import Store

LISTED = 5
BASELINE_DELETED = "The baseline has been deleted, and its reasons with it."


@dataclass(frozen=True)
class Reasons:
    by_position: dict[int, Pairs]
    notes: tuple[str, ...] = ()
    """Why text that was asked for is missing."""


@dataclass(frozen=True)
class MovedReasons:
    baseline: Reasons
    candidate: Reasons
    count: int
    """How many rows each way they are for."""

    @property
    def notes(self) -> tuple[str, ...]:
        return self.baseline.notes + self.candidate.notes

    def of(self, moved: Mapping[Hashable, Any]) -> tuple[Pairs, Pairs]:
        """Before and after, for a row of `Comparison.moved`."""
        before = self.baseline.by_position.get(moved["baseline_position"], ())
        return before, self.candidate.by_position.get(moved["candidate_position"], ())


def most_moved(comparison: Comparison, count: int = LISTED) -> pd.DataFrame:
    """So many rows that fell most, and then so many that rose most."""
    moved = comparison.moved
    better = moved[moved["change"] > 0].sort_values("change", ascending=False, kind="stable", key=lambda c: c.round(9))
    return pd.concat([moved[moved["change"] < 0].head(count), better.head(count)])


def moved_reasons(
    comparison: Comparison,
    store: Store,
    baseline_store: Store | None = None,
    include_text: bool = False,
    count: int = LISTED,
    source: Source | None = None,
) -> MovedReasons:
    """For `most_moved`. The baseline is in `store` too, unless it has its own. `source` is the candidate's."""
    rows, old = most_moved(comparison, count), baseline_store or store
    baseline, candidate = old.runs.get(comparison.baseline_id), store.runs.find(comparison.candidate_id)
    before = Reasons({}, (BASELINE_DELETED,))
    if baseline:
        before = load_reasons(baseline, old, rows["baseline_position"].tolist(), include_text)
    after = load_reasons(candidate, store, rows["candidate_position"].tolist(), include_text, source)
    return MovedReasons(before, after, count)


def lowest_first(judged: JudgedRun) -> pd.DataFrame:
    """The rows that have a score. A pair ranks by its weaker output."""
    columns = [f"overall_score{side}" for side in judged.run.kind.sides]
    rows = judged.rows.dropna(subset=columns)
    lowest = rows[columns].to_numpy().min(axis=1)
    return rows.take(lowest.argsort(kind="stable"))


def worst_rows_section(
    judged: JudgedRun, store: Store, include_text: bool = False, source: Source | None = None
) -> Section:
    run, rows = judged.run, lowest_first(judged).head(LISTED)
    reasons = load_reasons(run, store, rows["position"].tolist(), include_text, source)
    items = []
    for row in rows.to_dict("records"):
        name = row_name(row["id"], *(row[f"model{side}"] for side in run.kind.sides))
        scores = " vs ".join(number(row[f"overall_score{side}"]) for side in run.kind.sides)
        details = [(label, excerpt(text)) for label, text in reasons.by_position.get(row["position"], ())]
        items.append(Item(f"{name}: {scores}", details))
    opening = Text(f"As scored by {run.judge.label}." if items else "No row has been judged.", Tone.QUIET)
    return Section("Lowest scores", [opening, Listing(items), *(Text(note, Tone.WARNING) for note in reasons.notes)])


def load_reasons(
    run: Run, store: Store, positions: Sequence[int], include_text: bool = False, source: Source | None = None
) -> Reasons:
    if not positions:
        return Reasons({})
    reader = RunTexts(run, store, source)
    texts = dict(reader.read(positions)) if include_text else {}
    found: dict[int, Pairs] = {}
    for row in store.frames.judged(run, "explanations", positions).rows.to_dict("records"):
        text = texts.get(row["position"])
        graded = [(f"{name} {score}".strip(), reason) for name, score, reason in grades(row, run)]
        found[row["position"]] = [*(_labelled(text) if text else ()), *graded]
    return Reasons(found, missing_text(run, reader, len(positions) - len(texts)) if include_text else ())


def grades(row: Mapping[Hashable, Any], run: Run) -> list[tuple[str, str, str]]:
    """The name, score and reason of each criterion, and then each finding, which has no score."""
    found, sides = [], run.kind.sides
    for metric in run.metrics if row["ok"] else ():
        if metric.form == "criterion":
            scores = _choices(row, metric, sides) or " vs ".join(_score(row, metric, side) for side in sides)
            found.append((metric.name, scores, row.get(metric.text_column, "")))
        elif metric.form == "findings" and metric.text_column:
            found += [(metric.name, "", finding) for finding in row[metric.text_column]]
    return found


def missing_text(run: Run, reader: RunTexts, missing: int) -> tuple[str, ...]:
    """A note on the rows whose text was asked for and not found, if there are any."""
    note = f"The text of {counted(missing, 'row')} of {run.id} is left out, since {reader.why_missing}."
    return (f"{note} A run that is judged with --keep-text stores its text.",) if missing else ()


def _choices(row: Mapping[Hashable, Any], metric: Metric, sides: Sequence[str]) -> str:
    """A prompt that compares a pair gives one label for both sides."""
    labels = [row[f"{metric.details_column}{side}"] for side in sides] if metric.choices else []
    return " vs ".join(filter(None, labels))


def _score(row: Mapping[Hashable, Any], metric: Metric, side: str) -> str:
    value = row[metric.key + side]
    if pd.isna(value):
        return "does not apply"
    return f"{value:.3g}/{metric.high:g}" + (" (lower is better)" if metric.lower_is_better else "")


def _labelled(text: RowText) -> Pairs:
    names = ("output A", "output B") if len(text.outputs) == 2 else ("output",)
    return [("task", text.task), *zip(names, text.outputs, strict=True), *((name, each) for name, each in text.read)]
