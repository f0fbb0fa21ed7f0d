"""The pass mark at which a judge's scores best match pass/fail labels."""

import numpy as np
import pandas as pd

from judge_pipeline.analysis.record import Record
from judge_pipeline.analysis.stats.intervals import Estimate, Floats, mean
from judge_pipeline.analysis.stats.kappa_and_ranks import passes

FOLDS = 10


class BestMark(Record):
    mark: float
    held_out_accuracy: Estimate | None
    """Cross-validated: each label is predicted with a mark that was chosen without its task."""


def best_mark(people: Floats, scores: Floats, tasks: np.ndarray) -> BestMark | None:
    """None with fewer than `FOLDS` labelled tasks, or where the labels or the scores never vary."""
    task, distinct = pd.factorize(tasks)
    scores = scores.round(9)
    if len(distinct) < FOLDS or not (np.ptp(people) and np.ptp(scores)):
        return None
    folds = np.random.default_rng(0).permutation(len(distinct))[task] % FOLDS
    right = np.empty(len(people))
    for fold in range(FOLDS):
        held = folds == fold
        right[held] = passes(scores[held], _fitted(people[~held], scores[~held])) == people[held]
    return BestMark(mark=_fitted(people, scores), held_out_accuracy=mean(right, tasks))


def _fitted(people: Floats, scores: Floats) -> float:
    """A short number between two neighbouring scores. Of several equally good gaps, the middle one is taken."""
    values, codes = np.unique(scores, return_inverse=True)
    if len(values) == 1:
        return float(values[0])
    gains = np.bincount(codes, 1 - 2 * people).cumsum()[:-1]  # from failing every row up to each value
    best = np.flatnonzero(gains == gains.max())
    gap = best[len(best) // 2]
    low, high = values[gap : gap + 2].tolist()
    marks = (round((low + high) / 2, digits) for digits in range(1, 11))
    return float(next((mark for mark in marks if low < mark < high), high))
