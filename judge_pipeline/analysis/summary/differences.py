"""How far apart two models of one graded run are, on the tasks that both answered.

Hard tasks are hard for every model. So two models' own intervals may overlap although one is better on most tasks.
"""

from itertools import combinations

import pandas as pd

from judge_pipeline.analysis.record import Record
from judge_pipeline.analysis.stats.intervals import Estimate, Floats, mean
from judge_pipeline.analysis.summary.entrants import Entrants
from judge_pipeline.store.records import JudgedRun

ALL_PAIRS_UP_TO = 6
"""Models. With more, each is set against the best one only."""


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
    ok = rows["ok"].to_numpy(bool)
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
        halved = mean((gaps.to_numpy() + 1) / 2, tasks[gaps.index].to_numpy())
        difference = halved and halved.rescaled(-1, 1)
        found.append(Difference(model=model, other=other, difference=difference, tasks=len(gaps)))
    return found
