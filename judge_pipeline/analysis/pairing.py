"""Two runs side by side: the measure before and after for each row they share, and a count of the rest."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np
import pandas as pd

from judge_pipeline.analysis.matching import by_id, match
from judge_pipeline.analysis.paired_statistics import EPSILON, Floats, Ints, Mask
from judge_pipeline.analysis.subject import Subject, find_subject
from judge_pipeline.datasets.rows import Kind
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
    task: Ints
    """Counted from 0, and equal for rows that are not independent."""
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


def pair(baseline: JudgedRun, candidate: JudgedRun, asked_subject: str | None) -> Pairing:
    _check(baseline, candidate)
    old_index, new_index = match(baseline, candidate)
    removed, added = _unmatched(baseline, old_index, candidate), _unmatched(candidate, new_index, baseline)
    old, new = _take(baseline.rows, old_index), _take(candidate.rows, new_index)
    notes: list[str] = []
    if ("id" in baseline.run.columns) != ("id" in candidate.run.columns):
        notes.append("Only one run has an id column, so rows are paired by their task.")

    subject = None
    old_model, new_model = (rows[f"model{candidate.run.kind.sides[0]}"] for rows in (old, new))
    if candidate.run.kind is Kind.PAIRWISE:
        subject = find_subject(old, new, asked_subject)
        notes += subject.notes
        old_model = old_model.where(subject.was_a, old["model_b"])
        new_model = new_model.where(subject.is_a, new["model_b"])
        if not subject.present.all():
            notes.append(f"{(~subject.present).sum():,} rows in which the subject does not play are left out.")
            names = pd.concat([old_model[subject.present], new_model[subject.present]]).unique()
            removed, added = (rows[rows[["model_a", "model_b"]].isin(names).any(axis=1)] for rows in (removed, added))
    keep = np.flatnonzero(subject.present) if subject else np.arange(len(new))

    scales = {each.key: (each.low, each.high) for each in baseline.run.judge.criteria}
    criteria = {}
    for each in candidate.run.judge.criteria:
        if each.key in scales:
            before, after = _scores(old, new, each.key, subject, scales[each.key], (each.low, each.high))
            criteria[each.name] = Measure(before[keep], after[keep], 1 / (each.high - each.low))
    before, after = _scores(old, new, "overall", subject, (0, 1), (0, 1))
    weights = sum(each.weight for each in candidate.run.judge.criteria)
    step = max(each.weight / weights / (each.high - each.low) for each in candidate.run.judge.criteria)
    old, new = _take(old, keep), _take(new, keep)
    return Pairing(
        old=old,
        new=new,
        task=_tasks(new, by_id(baseline, candidate)),
        old_model=old_model.take(keep).reset_index(drop=True),
        new_model=new_model.take(keep).reset_index(drop=True),
        overall=Measure(before[keep], after[keep], step),
        criteria=criteria,
        lowest=-1 if subject else 0,
        added=len(added),
        removed=len(removed),
        subject=subject.label if subject else None,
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
    return own.rows[lacking]


def _scores(
    old: pd.DataFrame, new: pd.DataFrame, key: str, subject: Subject | None, *scales: tuple[int, int]
) -> list[Floats]:
    scores = []
    for rows, (low, high) in zip((old, new), scales, strict=True):
        if subject is None:
            values = rows[f"{key}_score"].to_numpy(float) - low
        else:
            lead = rows[f"{key}_score_a"].to_numpy(float) - rows[f"{key}_score_b"].to_numpy(float)
            values = np.where(subject.is_a if scores else subject.was_a, lead, 0 - lead)
        scores.append(np.where(rows["ok"].to_numpy(bool), values / (high - low), np.nan))
    return scores


def _tasks(rows: pd.DataFrame, has_ids: bool) -> Ints:
    """Rows with one id share a task even where each model's prompt is worded differently."""
    hashes = rows["task_hash"].groupby(rows["id"], sort=False).transform("min") if has_ids else rows["task_hash"]
    return pd.factorize(hashes)[0]
