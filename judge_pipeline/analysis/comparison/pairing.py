"""Two runs side by side: the measure before and after for each row they share, and a count of the rest."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np
import pandas as pd

from judge_pipeline.analysis.comparison.matching import by_id, match, text_columns
from judge_pipeline.analysis.comparison.measures import Measure, Scored, measure_both
from judge_pipeline.analysis.comparison.subject import find_subject
from judge_pipeline.analysis.sample import as_drawn
from judge_pipeline.analysis.stats.paired import EPSILON, Ints, Mask
from judge_pipeline.analysis.tags import tag_columns
from judge_pipeline.datasets.cases import Kind
from judge_pipeline.datasets.sampling import sample_ranks
from judge_pipeline.errors import UserError
from judge_pipeline.scorers.protocol import Metric
from judge_pipeline.store.records import PENDING, JudgedRun, Run, Status


@dataclass(frozen=True)
class Pairing:
    """Every frame and array has one entry for each row that is in both runs, scored or not."""

    old: pd.DataFrame
    new: pd.DataFrame
    task_hash: Ints
    """Equal for rows that are not independent."""
    old_model: "pd.Series[str]"
    new_model: "pd.Series[str]"
    rejudged: int
    """Unchanged rows to which the candidate had given another overall score."""
    overall: Measure
    metrics: dict[Metric, Measure]
    """Each gated metric that both runs have, turned so that higher is better."""
    items: dict[Metric, tuple["pd.Series[str]", "pd.Series[str]"]]
    """For each of those that has items, their JSON before and after."""
    lowest: float
    """The lowest value of a measure. The highest is 1."""
    added: pd.DataFrame
    """The candidate's rows that the baseline lacks, with their `measure`."""
    removed: pd.DataFrame
    subject: str | None
    is_a: Mask | None
    """In pairwise runs, whether the subject is the candidate's side A."""
    notes: tuple[str, ...]

    @property
    def changed(self) -> Mask:
        return self.overall.changed

    @cached_property
    def task(self) -> Ints:
        return pd.factorize(self.task_hash)[0]

    @cached_property
    def usable(self) -> Mask:
        return self.overall.known

    @cached_property
    def judged(self) -> Mask:
        """Rows that both runs finished. Unlike the usable, they include those to which no criterion applied."""
        return (self.old["ok"] & self.new["ok"]).to_numpy(bool)

    @cached_property
    def awaited(self) -> Mask:
        """Rows that would be usable once the candidate judged them."""
        return (self.new["cause"] == PENDING).to_numpy() & ~np.isnan(self.overall.before)

    @cached_property
    def mismatched(self) -> Mask:
        """Changed rows whose two scores are known to come from different models."""
        old, new = self.old["answered_by"], self.new["answered_by"]
        return ((old != new) & (old != "") & (new != "")).to_numpy() & self.changed & self.usable

    @cached_property
    def category(self) -> "pd.Series[str]":
        return self.new["category"].where(self.new["category"] != "", self.old["category"])

    @cached_property
    def groupings(self) -> dict[str, "pd.Series[str]"]:
        """Each row's category and its value of each `--slice-by` column of either run, the candidate's first."""
        old, new = tag_columns(self.old), tag_columns(self.new)
        both = {name: new[name].where(new[name] != "", old[name]) for name in new.keys() & old.keys()}
        return {"category": self.category} | old | new | both

    @property
    def expected(self) -> int:
        return len(self.task) + len(self.removed)

    @property
    def coverage(self) -> float:
        return int(self.judged.sum()) / max(self.expected, 1)

    @cached_property
    def tasks(self) -> int:
        return len(pd.unique(self.task[self.usable]))

    @cached_property
    def pending(self) -> int:
        return int(((self.old["cause"] == PENDING) | (self.new["cause"] == PENDING)).sum())

    @property
    def failed(self) -> int:
        return int((~self.judged).sum()) - self.pending


def pair(baseline: JudgedRun, candidate: JudgedRun, asked_subject: str | None) -> Pairing:
    """Match the rows of two runs, and measure each pair."""
    _check(baseline, candidate)
    baseline, candidate = as_drawn(baseline), as_drawn(candidate)
    old_index, new_index = match(baseline, candidate)
    old, new = _take(baseline.rows, old_index), _take(candidate.rows, new_index)
    removed = _unmatched(baseline, old_index, candidate, new_index)
    added = _unmatched(candidate, new_index, baseline, old_index)
    notes: list[str] = []
    if ("id" in baseline.run.columns) != ("id" in candidate.run.columns):
        notes.append("Only one run has an id column, so rows are paired by their task.")

    label = was_a = is_a = added_is_a = None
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
        takes_turns = is_a.any() and not is_a.all()
        added_is_a = added["model_a"].isin(new_model).to_numpy() if takes_turns else np.full(len(added), is_a.all())
    else:
        old_model, new_model = old["model"], new["model"]

    edited = np.full(len(new), bool(how_judging_differs(baseline.run, candidate.run)))
    other_inputs = np.full(len(new), baseline.run.judge.states != candidate.run.judge.states)
    one_reference = _referenced_in_one(old, new, candidate.run)
    for column in text_columns(baseline, candidate):
        differs = (old[column] != new[column]).to_numpy()
        edited |= differs & ~one_reference if column == "content_hash" else differs
    if "columns_hash" in old and "columns_hash" in new:
        other_inputs |= (old["columns_hash"] != new["columns_hash"]).to_numpy()
    if one_reference.any():
        notes.append(
            f"{one_reference.sum():,} rows have a reference in only one of the runs, and are compared on the criteria "
            "alone. Those whose task and output are the same count as unchanged."
        )

    was, now = Scored(baseline.run, old, was_a), Scored(candidate.run, new, is_a)
    overall, metrics = measure_both(was, now, edited, other_inputs)
    with_items = [each for each in metrics if each.has_items and was.metrics[each.key].has_items]
    return Pairing(
        old=old,
        new=new,
        task_hash=_task_hashes(new, by_id(baseline, candidate)),
        old_model=old_model,
        new_model=new_model,
        rejudged=int((~overall.changed & (np.abs(now.measured() - was.measured()) > EPSILON)).sum()),
        overall=overall,
        metrics=metrics,
        items={each: (_items(old, each, was_a), _items(new, each, is_a)) for each in with_items},
        lowest=0 if label is None else -1,
        added=added.assign(measure=Scored(candidate.run, added, added_is_a).measured()),
        removed=removed,
        subject=label,
        is_a=is_a,
        notes=tuple(notes),
    )


def how_judging_differs(old: Run, new: Run) -> tuple[str, ...]:
    """A phrase for each setting that keeps two runs from being compared, such as `model (gpt-4o -> gpt-5)`."""
    found = old.judge.differences(new.judge)
    found.pop("endpoint", None)
    if old.kind is not new.kind:
        found["kind"] = f"kind ({old.kind} -> {new.kind})"
    return tuple(found.values())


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


def _referenced_in_one(old: pd.DataFrame, new: pd.DataFrame, run: Run) -> Mask:
    """Rows that one run judged with a reference and the other without."""
    key = next((metric.key for metric in run.metrics if metric.marks_reference), None)
    if key not in old or key not in new:
        return np.zeros(len(new), dtype=bool)
    return ((old[key].isna() != new[key].isna()) & old["ok"] & new["ok"]).to_numpy(bool)


def _take(rows: pd.DataFrame, index: Ints) -> pd.DataFrame:
    return rows if np.array_equal(index, np.arange(len(rows))) else rows.take(index).reset_index(drop=True)


def _unmatched(own: JudgedRun, matched: Ints, other: JudgedRun, partners: Ints) -> pd.DataFrame:
    """Rows that the other run lacks, save those that its sample would not have picked."""
    lacking = np.ones(len(own.rows), dtype=bool)
    lacking[matched] = False
    rows, settings, has_ids = own.rows[lacking], other.run.settings, "id" in other.run.columns
    if rows.empty or settings.sample is None or len(other.rows) < settings.sample:
        return rows
    if has_ids and "id" not in own.run.columns:
        # Their ranks cannot be known, but the sample's size still says how many should have matched.
        return rows.head(len(other.rows) - len(matched))
    if has_ids:
        # An id that the sample picked may now belong to another task, which says nothing of the row that had it.
        own_ids, other_ids = own.rows["id"].to_numpy()[matched], other.rows["id"].to_numpy()[partners]
        rows = rows[~rows["id"].isin(other_ids[own_ids != other_ids])]
    # Strictly below, since a sample may end part-way through the rows of its last id.
    last = sample_ranks(other.rows, has_ids, settings.seed).max()
    return rows.take(np.flatnonzero(sample_ranks(rows, has_ids, settings.seed) < last))


def _items(rows: pd.DataFrame, metric: Metric, is_a: Mask | None) -> "pd.Series[str]":
    name = f"{metric.details_column}"
    return rows[name] if is_a is None else rows[f"{name}_a"].where(is_a, rows[f"{name}_b"])


def _task_hashes(rows: pd.DataFrame, has_ids: bool) -> Ints:
    """Rows with one id share a task even where each model's prompt is worded differently."""
    hashes = rows["task_hash"].groupby(rows["id"], sort=False).transform("min") if has_ids else rows["task_hash"]
    return hashes.to_numpy(np.int64)
