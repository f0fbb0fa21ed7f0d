"""Two judges on the same labels: is one better, and if the labels cannot tell, how many more could?"""

import math
from dataclasses import dataclass
from typing import Literal

import numpy as np
import pandas as pd

from judge_pipeline.analysis.audit.between_runs import cost_per_row, shared_rows
from judge_pipeline.analysis.audit.label_values import LabelType
from judge_pipeline.analysis.record import Record
from judge_pipeline.analysis.stats.intervals import Floats, Z, spread_of
from judge_pipeline.analysis.stats.kappa_and_ranks import passes
from judge_pipeline.errors import UserError
from judge_pipeline.store.records import JudgedRun

SMALLEST_WORTH_FINDING = 0.05
POWER_Z = 0.8416
"""For a chance of 80% to find a difference that is there."""


@dataclass(frozen=True)
class Flip:
    """A row that only one of the judges got right."""

    id: str
    models: tuple[str, ...]


class Contest(Record):
    """The other run, measured beside the audited one. Figures that start with `own_` are the audited run's."""

    run_id: str
    judge: str
    pass_mark: float | None
    labelled: int
    """Labelled rows that both runs judged, matched by their text. Both accuracies are on these."""
    accuracy: float
    own_accuracy: float
    cost_per_row: float | None
    own_cost_per_row: float | None
    difference: float
    """The audited run's accuracy minus the other's."""
    ci: tuple[float, float]
    verdict: Literal["better", "worse", "cannot_tell"]
    fixed: int
    """Rows that only the audited run got right."""
    broken: int
    fixed_rows: tuple[Flip, ...]
    broken_rows: tuple[Flip, ...]
    more_labels: int | None
    """About how many more would show a difference of `detectable`. None if these tell, or the judges never differ."""
    detectable: float


def contest(judged: JudgedRun, rival: JudgedRun, labels: Floats, label_type: LabelType) -> Contest:
    """`labels` has a value for each row of `judged`, or NaN."""
    if label_type is LabelType.NUMERIC:
        raise UserError(
            "--against compares accuracy, and labels that are numbers have none. "
            "Say which of them pass with --label-values, such as 1=pass,0=fail."
        )
    both, marked = shared_rows(judged, rival), label_type is LabelType.PASS_FAIL
    own, other = both["result_1"].to_numpy(float), both["result_2"].to_numpy(float)
    if marked:
        own, other = passes(own, judged.run.settings.pass_mark), passes(other, rival.run.settings.pass_mark)
    people = labels[both["row_1"]]
    known = ~np.isnan(people)
    if not known.any():
        raise UserError(f"{rival.run.id} judged none of the labelled rows. Judge the same file with both judges.")
    own_right, other_right = (own == people)[known], (other == people)[known]
    gains, rows = own_right.astype(float) - other_right, both["row_1"].to_numpy()[known]
    difference = float(gains.mean())
    (low, high), error = _interval(gains, both["task_hash"].to_numpy()[known])
    undecided, detectable = low <= 0 <= high, max(abs(difference), SMALLEST_WORTH_FINDING)
    return Contest(
        run_id=rival.run.id,
        judge=rival.run.judge.label,
        pass_mark=rival.run.settings.pass_mark if marked else None,
        labelled=len(gains),
        accuracy=other_right.mean(),
        own_accuracy=own_right.mean(),
        cost_per_row=cost_per_row(rival),
        own_cost_per_row=cost_per_row(judged),
        difference=difference,
        ci=(low, high),
        verdict="cannot_tell" if undecided else "better" if low > 0 else "worse",
        fixed=(gains > 0).sum(),
        broken=(gains < 0).sum(),
        fixed_rows=_flips(judged, rows[gains > 0]),
        broken_rows=_flips(judged, rows[gains < 0]),
        more_labels=_more_labels(len(gains), error, detectable) if undecided and (own != other).any() else None,
        detectable=detectable,
    )


def _interval(gains: Floats, tasks: np.ndarray) -> tuple[tuple[float, float], float]:
    """The 95% interval of the mean gain, and its standard error, with tasks as clusters.

    As in Bonett and Price's interval, one fixed row and one broken row are added, so that a few never look certain.
    """
    padded = np.append(gains, [1, -1])
    error = math.sqrt(spread_of(padded, np.append(pd.factorize(tasks)[0], [-1, -2])).variance)
    centre = float(padded.mean())
    return (max(centre - Z * error, -1), min(centre + Z * error, 1)), error


def _more_labels(labelled: int, error: float, difference: float) -> int:
    """Rounded up to tens. The error shrinks with the root of the number of labels."""
    needed = (labelled + 2) * ((Z + POWER_Z) * error / difference) ** 2
    return max(math.ceil((needed - labelled) / 10), 1) * 10


def _flips(judged: JudgedRun, places: np.ndarray) -> tuple[Flip, ...]:
    rows = judged.rows.take(np.sort(places))[["id", *(f"model{side}" for side in judged.run.kind.sides)]]
    return tuple(Flip(row_id, tuple(models)) for row_id, *models in rows.itertuples(index=False))
