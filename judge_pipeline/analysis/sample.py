"""The rows of a run that stand for its dataset."""

import numpy as np

from judge_pipeline.analysis.summary.entrants import outcomes
from judge_pipeline.datasets.sampling import drawn
from judge_pipeline.store.records import JudgedRun


def as_drawn(judged: JudgedRun) -> JudgedRun:
    """Without the rows that a sample has only because they must pass, which would bias every mean."""
    run, rows = judged.run, judged.rows
    if run.settings.sample is None or len(rows) <= run.settings.sample:
        return judged
    kept = drawn(rows, "id" in run.columns, run.settings.sample, run.settings.seed)
    return JudgedRun(run, rows[kept].reset_index(drop=True))


def drawn_score(judged: JudgedRun) -> float | None:
    """`Run.score`, over those rows."""
    results = outcomes(as_drawn(judged))
    return None if np.isnan(results).all() else float(np.nanmean(results))
