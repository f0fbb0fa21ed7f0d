"""Which model wrote each output, and what a verdict is worth to it."""

from dataclasses import dataclass

import numpy as np
import pandas as pd

from judge_pipeline.analysis.stats.intervals import Codes, Floats
from judge_pipeline.datasets.cases import Kind
from judge_pipeline.scorers.overall import POINTS
from judge_pipeline.store.records import JudgedRun

SIDE_NAMES = {"": "all", "_a": "A", "_b": "B"}
UNNAMED = "(unnamed)"


def points(winners: "pd.Series[str]") -> Floats:
    """Side A's share of each verdict; NaN where there is none."""
    codes, names = pd.factorize(winners, use_na_sentinel=False)
    return np.array([POINTS.get(name, np.nan) for name in names], dtype=float)[codes]


def outcomes(judged: JudgedRun) -> Floats:
    """Each row's result on 0 to 1: its overall score, or side A's share of the verdict. NaN unless judged."""
    if judged.run.kind is Kind.PAIRWISE:
        return points(judged.rows["overall_winner"])
    return judged.rows["overall_score"].to_numpy(float)


@dataclass(frozen=True)
class Entrants:
    names: list[str]
    codes: Codes
    """An index into `names`, by side and then by row."""
    counted: np.ndarray
    """The rows that say something about a model: all but those where it meets itself."""

    def shares(self, results: Floats) -> Floats:
        """Rows' results as each side sees them, shaped like `codes`."""
        return np.stack([results, 1 - results][: len(self.codes)])


def entrants(judged: JudgedRun) -> Entrants:
    sides = judged.run.kind.sides
    found = [pd.factorize(judged.rows[f"model{side}"]) for side in sides]
    # One model on both sides of every row is two set-ups of it, such as two prompts.
    mirror = len(sides) == 2 and bool((judged.rows["model_a"].astype(str) == judged.rows["model_b"].astype(str)).all())
    titles = [
        [_title(name, SIDE_NAMES[side], len(names) == 1, mirror) for name in names.tolist()]
        for side, (_, names) in zip(sides, found, strict=True)
    ]
    index = {name: code for code, name in enumerate(sorted({name for side in titles for name in side}))}
    codes = np.stack(
        [
            np.array([index[name] for name in names], dtype=np.intp)[local]
            for names, (local, _) in zip(titles, found, strict=True)
        ]
    )
    counted = codes[0] != codes[1] if len(sides) == 2 else np.ones(len(judged.rows), dtype=bool)
    return Entrants(list(index), codes, counted)


def _title(name: str, side: str, alone: bool, mirror: bool) -> str:
    if not name:
        return side if alone or mirror else UNNAMED
    return f"{name} ({side})" if mirror else name
