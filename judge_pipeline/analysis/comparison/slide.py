"""Find a slide: drops that each passed against the version before, and that add up to a significant loss."""

from collections.abc import Iterator, Sequence

import numpy as np
from pydantic import BaseModel, ConfigDict

from judge_pipeline.analysis.comparison.pairing import Pairing, pair
from judge_pipeline.analysis.comparison.wording import format_change
from judge_pipeline.analysis.stats.intervals import Floats, Z
from judge_pipeline.analysis.stats.paired import EPSILON, MIN_TASKS, PRIOR_WEIGHT, error_of_sum, sums, t_quantile
from judge_pipeline.errors import UserError
from judge_pipeline.settings import GateOptions
from judge_pipeline.store.records import JudgedRun, Run

HISTORY = 4
"""How many accepted runs to look back over, the baseline among them."""
CONFIDENCE = 0.98
"""Stricter than a comparison's, since their false alarms add up."""


class Slide(BaseModel):
    model_config = ConfigDict(frozen=True, defer_build=True)

    since_id: str
    since_name: str
    """The run that the loss is measured from, or the first of them."""
    runs: int
    """How many runs in a row, from that one on, were averaged as the starting level."""
    loss: float
    """Above zero."""
    ci: tuple[float, float]
    """Of the loss, at `CONFIDENCE`."""
    reason: str


def find_slide(history: Sequence[JudgedRun], candidate: JudgedRun, options: GateOptions) -> Slide | None:
    """Test the candidate against the runs before its baseline.

    `history` is the latest accepted, comparable runs, oldest first and ending with the baseline. The candidate is
    tested against the oldest, the mean of the oldest two, and so on, and the clearest loss is returned. A candidate
    that is no lower than its baseline is never blamed, which also lets the history move past a lucky high run.
    """
    earlier = history[-HISTORY:-1]
    if not earlier or pair(history[-1], candidate, options.subject).overall.change.sum() > -EPSILON:
        return None
    runs, pairings, slides = [], [], []
    for run, pairing in _paired(earlier, candidate, options):
        runs.append(run)
        pairings.append(pairing)
        if slide := _test(runs, pairings, options):
            slides.append(slide)
    return max(slides, key=lambda slide: slide.ci[0], default=None)


def _paired(earlier: Sequence[JudgedRun], candidate: JudgedRun, options: GateOptions) -> Iterator[tuple[Run, Pairing]]:
    """Pair each run with the candidate. Of pairwise runs, keep only those that have one and the same subject."""
    subjects = []
    for judged in earlier:
        try:
            pairing = pair(judged, candidate, options.subject)
        except UserError:  # it cannot be a baseline, as when both sides of the pairs have changed since
            continue
        subjects.append(pairing.subject)
        if pairing.subject == subjects[0]:
            yield judged.run, pairing


def _test(runs: list[Run], pairings: list[Pairing], options: GateOptions) -> Slide | None:
    """Test each row's loss from its mean over these runs, as a comparison tests the changed rows."""
    position = np.concatenate([each.new["position"].to_numpy(np.int64) for each in pairings])
    scored = np.concatenate([each.usable & (~each.mismatched | options.allow_incomparable) for each in pairings])
    changed = np.concatenate([each.changed for each in pairings]) & scored
    task_hash = np.concatenate([each.task_hash for each in pairings])
    if len(np.unique(task_hash[scored])) < MIN_TASKS or not changed.any():
        return None
    # A row weighs 1 in all, shared among the runs that scored it.
    weight: Floats = 1 / sums(position, scored)[position[changed]]
    losses = -np.concatenate([each.overall.change for each in pairings])[changed]
    task = np.unique(task_hash[changed], return_inverse=True)[1]
    totals, sizes = sums(task, losses * weight), sums(task, weight)

    rows, tasks = len(np.unique(position[scored])), len(totals)
    scatter = ((totals - sizes * totals.sum() / sizes.sum()) ** 2).sum()
    error = float(error_of_sum(scatter, tasks, (sizes**2).sum(), pairings[0].overall.noise)) / rows
    loss = float(totals.sum()) / rows
    if loss <= Z * error or loss < options.min_effect - EPSILON:
        return None
    margin = error * float(t_quantile(tasks - 1 + PRIOR_WEIGHT, CONFIDENCE))
    if loss <= margin:
        return None
    ci = (loss - margin, loss + margin)
    change, bounds = format_change(-loss, (-ci[1], -ci[0]), options.min_effect)
    since = runs[0].full_name if len(runs) == 1 else f"the mean of {runs[0].full_name} to {runs[-1].full_name}"
    reason = f"The score has slid over several versions, by {change} ({CONFIDENCE:.0%} CI {bounds}) from {since}."
    return Slide(since_id=runs[0].id, since_name=runs[0].full_name, runs=len(runs), loss=loss, ci=ci, reason=reason)
