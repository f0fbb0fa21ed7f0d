"""Two runs side by side: the measure before and after for each row they share, and a count of the rest."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np
import pandas as pd

from judge_pipeline.analysis.comparison.matching import by_id, match
from judge_pipeline.analysis.comparison.subject import find_subject
from judge_pipeline.analysis.stats.intervals import Floats
from judge_pipeline.analysis.stats.paired import EPSILON, Ints, Mask
from judge_pipeline.datasets.cases import Kind
from judge_pipeline.datasets.sampling import sample_ranks
from judge_pipeline.errors import UserError
from judge_pipeline.store.records import PENDING, JudgedRun, Status


@dataclass(frozen=True)
class Measure:
    """NaN where a row has no score."""

    before: Floats
    after: Floats
    step: float
    """The smallest move that the judge's scale allows."""

    @cached_property
    def change(self) -> Floats:
        """Zero where either score is missing."""
        change = self.after - self.before
        return np.where(np.abs(change) > EPSILON, change, 0.0)


@dataclass(frozen=True)
class Pairing:
    """Every frame and array has one entry for each row that is in both runs, scored or not."""

    old: pd.DataFrame
    new: pd.DataFrame
    task_hash: Ints
    """Equal for rows that are not independent."""
    old_model: "pd.Series[str]"
    new_model: "pd.Series[str]"
    overall: Measure
    criteria: dict[str, Measure]
    lowest: float
    """The lowest value of a measure. The highest is 1."""
    added: int
    removed: int
    subject: str | None
    notes: tuple[str, ...]

    @cached_property
    def task(self) -> Ints:
        return pd.factorize(self.task_hash)[0]

    @cached_property
    def usable(self) -> Mask:
        return ~np.isnan(self.overall.before + self.overall.after)

    @cached_property
    def awaited(self) -> Mask:
        """Rows that would be usable once the candidate judged them."""
        return (self.new["cause"] == PENDING).to_numpy() & ~np.isnan(self.overall.before)

    @cached_property
    def category(self) -> "pd.Series[str]":
        return self.new["category"].where(self.new["category"] != "", self.old["category"])

    @property
    def expected(self) -> int:
        return len(self.task) + self.removed

    @property
    def coverage(self) -> float:
        return int(self.usable.sum()) / max(self.expected, 1)

    @cached_property
    def tasks(self) -> int:
        return len(pd.unique(self.task[self.usable]))

    @cached_property
    def pending(self) -> int:
        return int(((self.old["cause"] == PENDING) | (self.new["cause"] == PENDING)).sum())

    @property
    def failed(self) -> int:
        return int((~self.usable).sum()) - self.pending


def pair(baseline: JudgedRun, candidate: JudgedRun, asked_subject: str | None) -> Pairing:
    _check(baseline, candidate)
    old_index, new_index = match(baseline, candidate)
    removed, added = _unmatched(baseline, old_index, candidate), _unmatched(candidate, new_index, baseline)
    old, new = _take(baseline.rows, old_index), _take(candidate.rows, new_index)
    notes: list[str] = []
    if ("id" in baseline.run.columns) != ("id" in candidate.run.columns):
        notes.append("Only one run has an id column, so rows are paired by their task.")

    label = was_a = is_a = None
    if candidate.run.kind is Kind.PAIRWISE:
        subject = find_subject(old, new, asked_subject)
        keep = np.flatnonzero(subject.present)
        old, new = _take(old, keep), _take(new, keep)
        label, was_a, is_a = subject.label, subject.was_a[keep], subject.is_a[keep]
        old_model, new_model = old["model_a"].where(was_a, old["model_b"]), new["model_a"].where(is_a, new["model_b"])
        notes += subject.notes
        if not subject.present.all():
            names = pd.concat([old_model, new_model]).unique()
            removed, added = (rows[rows[["model_a", "model_b"]].isin(names).any(axis=1)] for rows in (removed, added))
    else:
        old_model, new_model = old["model"], new["model"]

    scales, criteria = {each.key: (each.low, each.high) for each in baseline.run.criteria}, {}
    for each in candidate.run.criteria:
        if each.key in scales:
            before = _scores(old, each.key, *scales[each.key], was_a)
            after = _scores(new, each.key, each.low, each.high, is_a)
            criteria[each.name] = Measure(before, after, 1 / (each.high - each.low))
    weights = sum(each.weight for each in candidate.run.criteria)
    step = max(each.weight / weights / (each.high - each.low) for each in candidate.run.criteria)
    return Pairing(
        old=old,
        new=new,
        task_hash=_task_hashes(new, by_id(baseline, candidate)),
        old_model=old_model,
        new_model=new_model,
        overall=Measure(_scores(old, "overall_score", 0, 1, was_a), _scores(new, "overall_score", 0, 1, is_a), step),
        criteria=criteria,
        lowest=0 if label is None else -1,
        added=len(added),
        removed=len(removed),
        subject=label,
        notes=tuple(notes),
    )


def _check(baseline: JudgedRun, candidate: JudgedRun) -> None:
    old, new = baseline.run, candidate.run
    if old.kind.sides != new.kind.sides:
        raise UserError(
            f"Run {old.id} is {old.kind} and run {new.id} is {new.kind}. "
            "A pairwise run can be compared only with another pairwise run."
        )
    if old.status is Status.STOPPED_EARLY:
        raise UserError(
            f"Run {old.id} was stopped early, so it cannot be a baseline. "
            "Resume it without --early-stop, or choose another run."
        )


def _take(rows: pd.DataFrame, index: Ints) -> pd.DataFrame:
    return rows if np.array_equal(index, np.arange(len(rows))) else rows.take(index).reset_index(drop=True)


def _unmatched(own: JudgedRun, matched: Ints, other: JudgedRun) -> pd.DataFrame:
    """Rows that the other run lacks, save those that its sample would not have picked."""
    lacking = np.ones(len(own.rows), dtype=bool)
    lacking[matched] = False
    rows, settings, has_ids = own.rows[lacking], other.run.settings, "id" in other.run.columns
    if rows.empty or settings.sample is None or len(other.rows) < settings.sample:
        return rows
    if has_ids and "id" not in own.run.columns:
        # Their ranks cannot be known, but the sample's size still says how many should have matched.
        return rows.head(len(other.rows) - len(matched))
    # Strictly below, since a sample may end part-way through the rows of its last id.
    last = sample_ranks(other.rows, has_ids, settings.seed).max()
    return rows.take(np.flatnonzero(sample_ranks(rows, has_ids, settings.seed) < last))


def _scores(rows: pd.DataFrame, key: str, low: int, high: int, is_a: Mask | None) -> Floats:
    if is_a is None:
        values = rows[key].to_numpy(float) - low
    else:
        a, b = rows[f"{key}_a"].to_numpy(float), rows[f"{key}_b"].to_numpy(float)
        values = np.where(is_a, a - b, b - a)
    return np.where(rows["ok"].to_numpy(bool), values / (high - low), np.nan)


def _task_hashes(rows: pd.DataFrame, has_ids: bool) -> Ints:
    """Rows with one id share a task even where each model's prompt is worded differently."""
    hashes = rows["task_hash"].groupby(rows["id"], sort=False).transform("min") if has_ids else rows["task_hash"]
    return hashes.to_numpy(np.int64)
