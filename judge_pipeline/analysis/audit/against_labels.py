"""The judge against people's labels: how often it agrees, where it errs, and what people would have said overall."""

from dataclasses import dataclass

import numpy as np

from judge_pipeline.analysis.audit.best_mark import BestMark, best_mark
from judge_pipeline.analysis.audit.between_runs import reasons_of
from judge_pipeline.analysis.audit.contest import Contest, contest
from judge_pipeline.analysis.audit.corrected_estimate import Corrected, correct
from judge_pipeline.analysis.audit.label_file import Labels
from judge_pipeline.analysis.audit.label_join import Joined, join
from judge_pipeline.analysis.audit.label_values import LabelType
from judge_pipeline.analysis.record import Record
from judge_pipeline.analysis.stats.intervals import Estimate, Floats, mean
from judge_pipeline.analysis.stats.kappa_and_ranks import (
    PASS_FAIL,
    Confusion,
    confusion,
    kappa,
    passes,
    spearman,
)
from judge_pipeline.analysis.summary.entrants import entrants, outcomes, points
from judge_pipeline.errors import UserError
from judge_pipeline.scorers.overall import POINTS
from judge_pipeline.store.records import JudgedRun

CLASSES = {LabelType.WINNER: POINTS, LabelType.PASS_FAIL: PASS_FAIL}
MEASURES = {LabelType.WINNER: "win_rate", LabelType.PASS_FAIL: "pass_rate", LabelType.NUMERIC: "mean_label"}


@dataclass(frozen=True)
class Disagreement:
    id: str
    models: tuple[str, ...]
    """By side; empty text where the file names none."""
    label: str
    judge: str
    """The judge's winner, `pass` or `fail`; beside numeric labels, its score."""
    scores: tuple[float, ...]
    """The overall scores, by side."""
    reasons: dict[str, str]
    """The judge's explanation, by criterion name."""
    position: int
    """The row's index in the file."""


class ByOrder(Record):
    """Each order's verdict on its own, as benchmarks of judges report it."""

    accuracy_original: Estimate | None
    accuracy_swapped: Estimate | None
    accuracy_average: Estimate | None
    correct_in_both: Estimate | None
    same_verdict: Estimate | None
    kappa_original: Estimate | None


class Audit(Record):
    run_id: str
    judge: str
    label_type: LabelType
    rows: int
    labelled: int
    """Rows with both a label and a judgment."""
    unjudged: int
    """Labelled rows that have no judgment."""
    unmatched: int
    """Labels for rows, or text, that the run does not hold."""
    accuracy: Estimate | None
    """Of the run's final verdicts. Like `kappa` and `confusion`, None for numeric labels."""
    kappa: Estimate | None
    confusion: Confusion | None
    """By people's label, then the judge's verdict."""
    spearman: Estimate | None
    """Graded runs only."""
    pass_mark: float | None
    """With pass/fail labels, the overall score from which the judge passes a row."""
    best_pass_mark: BestMark | None
    """None unless there are enough labels of both `pass` and `fail`."""
    by_order: ByOrder | None
    corrected: Corrected
    disagreements: tuple[Disagreement, ...]
    """All of them, worst first."""
    warnings: tuple[str, ...]
    against: Contest | None
    """How another run's judge did on the same labels, if one was named."""


def audit(judged: JudgedRun, labels: Labels, rival: JudgedRun | None = None) -> Audit:
    """Both runs are loaded with explanations, and each is held to the pass mark of its own settings."""
    joined, pass_mark = join(judged, labels), judged.run.settings.pass_mark
    given = joined.values
    ok, tasks = ~np.isnan(outcomes(judged)), judged.rows["task_hash"].to_numpy()
    known = ok & ~np.isnan(given)
    if not known.any():
        raise UserError(f"No labelled row of {judged.run.id} has been judged. Resume the run, or label other rows.")
    results, classes = outcomes(judged), CLASSES.get(labels.type)
    marked = labels.type is LabelType.PASS_FAIL
    verdicts = passes(results, pass_mark) if marked else results
    people, judge, shared = given[known], verdicts[known], tasks[known]
    pairwise = labels.type is LabelType.WINNER
    unjudged = int((~ok & ~np.isnan(given)).sum())
    return Audit(
        run_id=judged.run.id,
        judge=judged.run.judge.label,
        label_type=labels.type,
        rows=len(ok),
        labelled=len(people),
        unjudged=unjudged,
        unmatched=joined.unmatched,
        accuracy=mean(people == judge, shared) if classes else None,
        kappa=kappa(people, judge, shared) if classes else None,
        confusion=confusion(people, judge, classes) if classes else None,
        spearman=None if pairwise else spearman(people, results[known], shared),
        pass_mark=pass_mark if marked else None,
        best_pass_mark=best_mark(people, results[known], shared) if marked else None,
        by_order=_by_order(judged, np.where(known, given, np.nan)) if pairwise else None,
        corrected=correct(MEASURES[labels.type], given, verdicts, results, tasks, entrants(judged)),
        disagreements=_disagreements(judged, np.flatnonzero(known), people, judge, classes, pass_mark),
        warnings=_warnings(known[ok], results[ok], tasks[ok], unjudged, joined),
        against=rival and contest(judged, rival, given, labels.type),
    )


def _by_order(judged: JudgedRun, given: Floats) -> ByOrder | None:
    original, swapped = points(judged.rows["winner_original"]), points(judged.rows["winner_swapped"])
    both = ~np.isnan(given + original + swapped)
    if not both.any():
        return None
    tasks = judged.rows["task_hash"].to_numpy()[both]
    given, original, swapped = given[both], original[both], swapped[both]
    right = np.stack([original == given, swapped == given])
    return ByOrder(
        accuracy_original=mean(right[0], tasks),
        accuracy_swapped=mean(right[1], tasks),
        accuracy_average=mean(right.mean(axis=0), tasks),
        correct_in_both=mean(right[0] & right[1], tasks),
        same_verdict=mean(original == swapped, tasks),
        kappa_original=kappa(given, original, tasks),
    )


def _disagreements(
    judged: JudgedRun,
    places: np.ndarray,
    people: Floats,
    judge: Floats,
    classes: dict[str, float] | None,
    pass_mark: float,
) -> tuple[Disagreement, ...]:
    """Wrong verdicts, the surest first; beside numeric labels, the rows whose two ranks lie farthest apart."""
    rows, sides = judged.rows.iloc[places], judged.run.kind.sides
    scores = rows[[f"overall_score{side}" for side in sides]].fillna(0).to_numpy(float)
    if classes:
        lean = scores[:, 0] - (scores[:, 1] if len(sides) == 2 else pass_mark)
        distance = np.where(people == judge, 0, 4 * np.abs(people - judge) + np.abs(lean))
    else:
        (low, high), (judge_low, judge_high) = _rank_span(people), _rank_span(judge.round(9))
        distance = np.maximum(low - judge_high, judge_low - high)
    names = {value: name for name, value in (classes or {}).items()}
    found = []
    order = np.argsort(-distance, kind="stable")[: int((distance > 0).sum())]
    for index, row in zip(order, rows.take(order).to_dict("records"), strict=True):
        found.append(
            Disagreement(
                id=row["id"],
                models=tuple(row[f"model{side}"] for side in sides),
                label=names.get(people[index], f"{people[index]:g}"),
                judge=names.get(judge[index], f"{judge[index]:.3f}"),
                scores=tuple(scores[index].tolist()),
                reasons=reasons_of(row, judged.run),
                position=row["position"],
            )
        )
    return tuple(found)


def _rank_span(values: Floats) -> tuple[np.ndarray, np.ndarray]:
    """The lowest and highest rank that each value could take among its equals."""
    ordered = np.sort(values)
    return np.searchsorted(ordered, values), np.searchsorted(ordered, values, side="right") - 1


def _warnings(known: np.ndarray, results: Floats, tasks: np.ndarray, unjudged: int, joined: Joined) -> tuple[str, ...]:
    found = []
    if joined.changed:
        found.append(f"Labels for other text than was judged under their id are left out: {joined.changed:,}.")
    if unmatched := joined.unmatched - joined.changed:
        found.append(f"Labels that match no row of the run are left out: {unmatched:,}.")
    if unjudged:
        found.append(f"Labelled rows without a judgment are left out: {unjudged:,}.")
    if not known.all():
        inside, outside = mean(results[known], tasks[known]), mean(results[~known], tasks[~known])
        advice = "The corrected estimate holds only if they were picked at random."
        if known[: known.sum()].all():
            found.append(f"The labelled rows are the first in the file. {advice}")
        elif inside and outside and max(inside.ci[0], outside.ci[0]) > min(inside.ci[1], outside.ci[1]):
            found.append(f"The judge scores the labelled rows unlike the rest. {advice}")
    return tuple(found)
