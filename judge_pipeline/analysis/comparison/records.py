"""What a comparison found, as reports and the gate read it."""

from dataclasses import dataclass
from enum import StrEnum
from typing import Any

import pandas as pd
from pydantic import Field, field_serializer, field_validator

from judge_pipeline.analysis.record import Record

WORSE_IN_JSON, BETTER_IN_JSON = 50, 10
MOVED_COLUMNS = ["id", "model", "category", "baseline_position", "candidate_position", "before", "after", "change"]


class Conclusion(StrEnum):
    REGRESSION = "regression"
    IMPROVEMENT = "improvement"
    NO_SIGNIFICANT_CHANGE = "no_significant_change"
    INSUFFICIENT_DATA = "insufficient_data"


@dataclass(frozen=True)
class Slice:
    """One model, criterion, metric, category or `--slice-by` value. Means are on 0 to 1, with 1 the best."""

    dimension: str
    name: str
    pairs: int
    baseline_mean: float | None
    candidate_mean: float | None
    change: float | None
    ci: tuple[float, float] | None
    """95%, for this slice alone. The verdict rests on the stricter `adjusted_p`."""
    adjusted_p: float | None
    verdict: Conclusion

    @property
    def label(self) -> str:
        return f"{self.dimension} '{self.name}'"


@dataclass(frozen=True)
class LostItem:
    """A rubric item that a row no longer meets or, if its points are negative, now meets."""

    id: str
    model: str
    criterion: str
    item: int
    """Its number in the candidate's rubric, from 1. Its text is never stored."""
    points: float


@dataclass(frozen=True)
class Evidence:
    """The statistical part of a comparison, which differs after an early stop."""

    verdict: Conclusion
    reason: str
    overall: Slice
    ci: tuple[float, float] | None
    confidence: float
    method: str
    slices: tuple[Slice, ...]


class Comparison(Record):
    """The measure is the overall score; in pairwise runs, the subject's score minus its opponent's."""

    baseline_id: str
    candidate_id: str
    verdict: Conclusion
    """`regression` also when only a slice regressed."""
    reason: str
    """Why the verdict is what it is, also where the interval suggests another."""
    pairs: int
    """Rows that have a score in both runs."""
    tasks: int
    """Independent pairs: those that share a task count once."""
    baseline_mean: float | None
    candidate_mean: float | None
    change: float | None
    ci: tuple[float, float] | None
    confidence: float
    """The level of `ci`: 0.95, or 0.99 after an early stop."""
    method: str
    """`bootstrap`, `normal approximation`, `early stopping`, or `none` where there is no interval."""
    comparable: bool
    differences: tuple[str, ...]
    """How the judging differed, such as `model (gpt-4o -> gpt-5)`."""
    mismatched: int
    """Changed rows whose two scores come from different answering models. Any makes the runs not comparable."""
    answered_by: tuple[tuple[str, str], ...]
    """The baseline's model and the candidate's in those rows, the most common first."""
    subject: str | None
    """In pairwise runs, such as `side B (system-beta)`."""
    expected: int
    """The baseline's rows that should have paired."""
    coverage: float
    changed: int
    """Pairs whose text or judge differs. The verdict rests on them."""
    regressed: int
    improved: int
    edited: int
    """Paired rows whose task changed."""
    added: int
    added_ids: tuple[str, ...]
    """The first few, in the file's order."""
    added_mean: float | None
    """The measure's mean over the added rows that have a score."""
    removed: int
    failed: int
    """Rows in both runs that lack a score in either, other than the pending."""
    pending: int
    """Rows in both runs that either has yet to judge."""
    slices: tuple[Slice, ...]
    """Regressions first, then by change."""
    notes: tuple[str, ...]
    items_lost: int = 0
    lost_items: tuple[LostItem, ...] = ()
    """The costliest of them."""
    moved: pd.DataFrame = Field(repr=False)
    """Every pair whose measure changed, worst first, with `MOVED_COLUMNS`. JSON, and so a stored verdict, keeps only
    those that moved most in each direction."""

    @property
    def models_alternate(self) -> bool:
        """Whether two answering models take turns in both runs, so that judging the baseline again would not help."""
        return any((new, old) in self.answered_by for old, new in self.answered_by)

    @field_serializer("moved")
    def _those_that_moved_most(self, moved: pd.DataFrame) -> list[Any]:
        worse, better = moved[moved["change"] < 0], moved[moved["change"] > 0]
        return pd.concat([worse.head(WORSE_IN_JSON), better.tail(BETTER_IN_JSON)]).to_dict("records")

    @field_validator("moved", mode="before")
    @classmethod
    def _as_frame(cls, moved: Any) -> pd.DataFrame:
        return pd.DataFrame(moved, columns=MOVED_COLUMNS).astype({"change": float})
