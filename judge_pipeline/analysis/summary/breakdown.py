"""Each model's result within each category, and within each value of the `--slice-by` columns."""

import numpy as np
import pandas as pd

from judge_pipeline.analysis.record import Record
from judge_pipeline.analysis.stats.intervals import Clusters, Estimate, Floats
from judge_pipeline.analysis.summary.entrants import Entrants
from judge_pipeline.analysis.tags import tag_columns
from judge_pipeline.datasets.cases import Kind
from judge_pipeline.store.records import JudgedRun

MAX_VALUES = 100
BLANK = "(none)"


class Cell(Record):
    """One model's rows in one slice."""

    scored: int
    mean: Estimate | None
    """The mean score; for pairs, the win rate."""


class Breakdown(Record):
    dimension: str
    """`category`, or a column's name."""
    slices: dict[str, dict[str, Cell]]
    """By value and then by model, the commonest value first."""
    left_out: int
    """The rarest values, beyond `MAX_VALUES`."""


def breakdowns(judged: JudgedRun, field: Entrants, results: Floats) -> tuple[Breakdown, ...]:
    """One for each `--slice-by` column. A graded run of several models also has one by category."""
    rows, columns = judged.rows, tag_columns(judged.rows)
    compares_models = judged.run.kind is not Kind.PAIRWISE and len(field.names) > 1
    if compares_models and rows["category"].nunique() > 1:
        columns = {"category": rows["category"]} | columns
    scored = ~np.isnan(results) & field.counted
    tasks, shares = rows["task_hash"].to_numpy(), field.shares(results)
    found = []
    for dimension, values in columns.items() if scored.any() else ():
        counts = values[scored].value_counts().sort_index().sort_values(ascending=False, kind="stable")
        names, size = counts.index[:MAX_VALUES], len(field.names)
        codes = names.get_indexer(pd.Index(values))
        kept = scored & (codes >= 0)
        groups, keys = pd.factorize((codes[kept] * size + field.codes[:, kept]).ravel(), sort=True)
        means = Clusters(np.tile(tasks[kept], len(shares)), groups, len(keys)).means(shares[:, kept].ravel())
        slices: dict[str, dict[str, Cell]] = {}
        for key, mean in zip(keys.tolist(), means, strict=True):
            cells = slices.setdefault(names[key // size] or BLANK, {})
            cells[field.names[key % size]] = Cell(scored=mean.count if mean else 0, mean=mean)
        found.append(Breakdown(dimension=dimension, slices=slices, left_out=len(counts) - len(names)))
    return tuple(found)
