"""Find the models, categories and other slices that the candidate dropped. Being untested, they block a pass."""

import numpy as np
import pandas as pd

from judge_pipeline.analysis.comparison.matching import match
from judge_pipeline.analysis.comparison.pairing import Pairing
from judge_pipeline.analysis.comparison.slices import least_share
from judge_pipeline.analysis.comparison.wording import UNNAMED
from judge_pipeline.analysis.stats.paired import EPSILON, MIN_TASKS
from judge_pipeline.analysis.tags import tag_columns
from judge_pipeline.store.records import SKIPPED, JudgedRun


def deleted_slices(pairing: Pairing, min_coverage: float) -> list[str]:
    """Label the baseline's slices that were big enough to test, and most of whose rows the candidate lacks.

    Rows are grouped by their names in the baseline, so a slice that was only renamed is not among them.
    """
    if pairing.removed.empty:
        return []
    rows = pd.concat([pairing.old.assign(kept=True), pairing.removed.assign(kept=False)], ignore_index=True)
    models = [column for column in ("model", "model_a", "model_b") if column in rows]
    dimensions = {name: [values] for name, values in tag_columns(rows).items()}
    dimensions = {"model": [rows[column] for column in models], "category": [rows["category"]]} | dimensions
    labels = []
    for dimension, columns in dimensions.items():
        named = pd.concat(rows[["kept", "task_hash"]].assign(name=column) for column in columns)
        groups = named.groupby("name").agg(kept=("kept", "mean"), tasks=("task_hash", "nunique"))
        gone = groups[(groups["tasks"] >= MIN_TASKS) & (groups["kept"] < least_share(min_coverage))]
        if len(groups) > 1:
            labels += [f"{dimension} '{name or UNNAMED}'" for name in gone.index]
    return labels


def lapsed_criteria(pairing: Pairing, min_coverage: float) -> list[str]:
    """Label the criteria that no longer apply to most of the rows on which they scored the baseline.

    Once any row has lapsed, those not yet judged count as lapsed too, so that an early stop cannot pass on them.
    """
    labels = []
    for metric, measure in pairing.metrics.items():
        scored = ~np.isnan(measure.before)
        if metric.form == "criterion" and (scored & pairing.judged & ~measure.known).any():
            testable = len(pd.unique(pairing.task[scored])) >= MIN_TASKS
            if testable and measure.known.sum() < least_share(min_coverage) * scored.sum():
                labels.append(f"criterion '{metric.name}'")
    return labels


def changes_the_baseline_lacks(pairing: Pairing, min_coverage: float) -> int:
    """How many changed rows an unfinished baseline has no score for, if that is too many of them.

    It has reused all its other rows, so it tends to lack just those that are being worked on.
    """
    valid = pairing.changed & (pairing.old["cause"] != SKIPPED).to_numpy(bool)
    lacking = int((valid & ~pairing.old["ok"].to_numpy(bool)).sum())
    return lacking if lacking > (1 - min_coverage) * valid.sum() + EPSILON else 0


def lost_must_pass(baseline: JudgedRun, candidate: JudgedRun) -> list[str]:
    """The ids of the baseline's `must_pass` rows that the candidate lacks or no longer marks, sampled or not."""
    lost = baseline.rows["must_pass"].to_numpy(bool, copy=True)
    if lost.any():
        old, new = match(baseline, candidate)
        lost[old] &= ~candidate.rows["must_pass"].to_numpy(bool)[new]
    return baseline.rows["id"][lost].tolist()
