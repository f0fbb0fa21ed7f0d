"""The figure that people would have given a whole run, from their labels on a random part of it.

This is prediction-powered inference with power tuning (PPI++): the labels' mean, moved by how far the judge's view of
the whole run lies from its view of the labelled rows, in proportion to how well the judge predicts the labels.
"""

import numpy as np
from pydantic import Field

from judge_pipeline.analysis.record import Record
from judge_pipeline.analysis.stats.intervals import Estimate, Floats, Spread, bounded, mean, spread_of
from judge_pipeline.analysis.summary.entrants import Entrants

MIN_LABELS_TO_TUNE = 10


class Corrected(Record):
    measure: str
    """`win_rate` (for the whole run, side A's), `pass_rate`, or `mean_label`, which is on the labels' own scale."""
    estimate: Estimate
    labels_only: Estimate
    judge: Estimate
    """The judge's raw figure on all judged rows: its win rate, pass rate, or mean score on 0 to 1."""
    ci: tuple[float, float]
    """That of `estimate`."""
    labelled: int
    rows: int
    models: dict[str, "Corrected"] = Field(default_factory=dict)
    """The same for each model that has a label."""


def correct(measure: str, labels: Floats, raw: Floats, scores: Floats, tasks: np.ndarray, field: Entrants) -> Corrected:
    """Arrays hold one value a row. `labels` is NaN where there is none, and `scores` where the row is not judged.

    `raw` is the judge's own answer to the question that people answered, and `scores` is what predicts theirs.
    """
    low, high = _scale(labels)

    def of(columns: list[Floats], tasks: np.ndarray) -> Corrected:
        people, verdicts, predictions = columns
        tuned, alone = (_estimate(people, each, tasks) for each in (predictions, np.zeros(len(people))))
        judge = mean(verdicts, tasks)
        assert judge is not None
        estimate, labels_only = tuned.rescaled(low, high), alone.rescaled(low, high)
        return Corrected(
            measure=measure,
            estimate=estimate,
            ci=estimate.ci,
            labels_only=labels_only,
            judge=judge,
            labelled=alone.count,
            rows=judge.count,
        )

    ok, columns = ~np.isnan(scores), [(labels - low) / (high - low), raw, scores]
    counted = ok & field.counted
    codes, side_tasks = field.codes[:, counted].ravel(), np.tile(tasks[counted], len(field.codes))
    sides = [field.shares(column[counted]).ravel() for column in columns]
    models = {}
    for code in np.unique(codes[~np.isnan(sides[0])]):
        own = np.flatnonzero(codes == code)
        models[field.names[code]] = of([column[own] for column in sides], side_tasks[own])
    return of([column[ok] for column in columns], tasks[ok]).model_copy(update={"models": models})


def _scale(labels: Floats) -> tuple[float, float]:
    """0 to 1 if the labels fit it. Otherwise as far as they reach, and down to 1, where rating scales start."""
    lowest, highest = float(np.nanmin(labels)), float(np.nanmax(labels))
    return (min(lowest, 1), highest) if highest > 1 else (min(lowest, 0), 1)


def _estimate(labels: Floats, predictions: Floats, tasks: np.ndarray) -> Estimate:
    known = ~np.isnan(labels)
    people, judge, count = labels[known], predictions[known], int(known.sum())
    unlabelled = 1 - count / len(labels)
    if not unlabelled:
        value = float(people.mean())
        return Estimate(value, (value, value), count)
    # The larger variance keeps the weight modest when the labelled rows happen to look alike to the judge.
    variance = max(judge.var(), predictions.var())
    tuned = count >= MIN_LABELS_TO_TUNE and variance > 1e-12
    weight = np.mean((people - people.mean()) * (judge - judge.mean())) / variance if tuned else 0
    errors = spread_of(people - weight * judge, tasks[known])
    # Only the unlabelled part of the run is in doubt.
    spread = Spread(errors.variance * unlabelled, errors.skew * unlabelled, errors.tasks / unlabelled)
    value = float(people.mean() + weight * (predictions.mean() - judge.mean()))
    return bounded(value, spread, count)
