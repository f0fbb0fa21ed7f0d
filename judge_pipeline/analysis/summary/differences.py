"""How far apart two models of one graded run are, on the tasks that both answered.

Hard tasks are hard for every model. So two models' own intervals may overlap although one is better on most tasks.
"""

from itertools import combinations

import numpy as np
import pandas as pd

from judge_pipeline.analysis.record import Record
from judge_pipeline.analysis.stats.intervals import Estimate, Floats, Z, spread_of
from judge_pipeline.analysis.summary.entrants import Entrants
from judge_pipeline.store.records import JudgedRun

ALL_PAIRS_UP_TO = 6
"""Models. With more, each is set against the best one only."""
UNSEEN_GAP = 0.25
"""The interval allows for one more task with a gap of this size, so that equal gaps never look certain."""


class Difference(Record):
    model: str
    other: str
    difference: Estimate | None
    """The model's mean score minus the other's. None if they share no task."""
    tasks: int


def paired_differences(judged: JudgedRun, field: Entrants, results: Floats, best_first: list[str]) -> list[Difference]:
    if len(best_first) < 2:
        return []
    rows = judged.rows
    ok = ~np.isnan(results)
    identity = rows["id" if "id" in judged.run.columns else "task_hash"]
    scores = pd.DataFrame({"model": field.codes[0], "row": pd.factorize(identity)[0], "score": results})[ok]
    if not scores.duplicated("row").any():  # each model has ids of its own
        scores["row"] = rows["task_hash"][ok]
    tasks = rows["task_hash"][ok].groupby(scores["row"]).first()
    by_model = {code: own.groupby("row")["score"].mean() for code, own in scores.groupby("model")}
    means = {name: by_model[code] for code, name in enumerate(field.names) if code in by_model}
    ranked = [name for name in best_first if name in means]
    pairs = combinations(ranked, 2) if len(ranked) <= ALL_PAIRS_UP_TO else ((ranked[0], name) for name in ranked[1:])
    found = []
    for model, other in pairs:
        gaps = (means[model] - means[other]).dropna()
        difference = _mean_gap(gaps.to_numpy(float), tasks[gaps.index].to_numpy()) if len(gaps) else None
        found.append(Difference(model=model, other=other, difference=difference, tasks=len(gaps)))
    return found


def _mean_gap(gaps: Floats, tasks: np.ndarray) -> Estimate:
    """Student's interval, with a close approximation of its quantile that spares a summary the import of SciPy."""
    value, spread = float(gaps.mean()), spread_of(gaps, tasks)
    freedom = max(spread.tasks - 1, 1e-9)
    variance = spread.variance * spread.tasks / freedom + (UNSEEN_GAP / spread.tasks) ** 2
    margin = Z * (1 + 1.2 / freedom + 2.5 / freedom**2) * variance**0.5
    return Estimate(value, (max(value - margin, -1), min(value + margin, 1)), len(gaps))
