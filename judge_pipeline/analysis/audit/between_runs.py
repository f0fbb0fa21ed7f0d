"""How well two runs agree on the same text: would a cheaper judge do, and does one judge repeat itself?"""

from collections.abc import Hashable, Mapping
from dataclasses import dataclass
from typing import Any

import numpy as np
import pandas as pd

from judge_pipeline.analysis.record import Record
from judge_pipeline.analysis.stats.intervals import Estimate, mean
from judge_pipeline.analysis.stats.kappa_and_ranks import PASS_FAIL, Confusion, confusion, kappa, passes, spearman
from judge_pipeline.analysis.summary.entrants import outcomes
from judge_pipeline.datasets.cases import Kind
from judge_pipeline.errors import UserError
from judge_pipeline.scorers.overall import POINTS
from judge_pipeline.store.records import JudgedRun, Run

WIDEST = 10


@dataclass(frozen=True)
class Gap:
    """A row on which two runs differ. Its id, models and sides are those of the first."""

    id: str
    models: tuple[str, ...]
    first: float
    second: float
    """The overall scores; for pairs, A's lead over B."""
    first_reasons: dict[str, str]
    second_reasons: dict[str, str]
    swapped: bool
    """Whether the second run had the outputs the other way round, so that its reasons call A what the first calls B."""


class Agreement(Record):
    first: str
    second: str
    """Run ids."""
    first_judge: str
    second_judge: str
    first_cost_per_row: float | None
    second_cost_per_row: float | None
    """See `cost_per_row`."""
    pairwise: bool
    pass_mark: float | None
    rows: int
    """The rows that both runs judged, matched by task and output."""
    only_first: int
    only_second: int
    agreement: Estimate | None
    """The share of rows with the same winner; for graded runs, on the same side of the pass mark."""
    kappa: Estimate | None
    spearman: Estimate | None
    """Of the overall scores; for pairs, of A's lead over B."""
    difference: Estimate | None
    """The second run's mean score, or side A's win rate, minus the first's."""
    absolute_difference: Estimate | None
    confusion: Confusion
    """By the first run's verdict, then the second's."""
    differ_most: tuple[Gap, ...]
    warnings: tuple[str, ...]


def agreement(first: JudgedRun, second: JudgedRun) -> Agreement:
    """Both runs are loaded with explanations, and held to the first's pass mark."""
    pass_mark = first.run.settings.pass_mark
    both, pairwise = shared_rows(first, second), first.run.kind is Kind.PAIRWISE
    tasks = both["task_hash"].to_numpy()
    one, other = both["result_1"].to_numpy(), both["result_2"].to_numpy()
    verdict, other_verdict = (one, other) if pairwise else (passes(one, pass_mark), passes(other, pass_mark))
    shift = mean((other - one + 1) / 2, tasks)
    return Agreement(
        first=first.run.id,
        second=second.run.id,
        first_judge=first.run.judge.label,
        second_judge=second.run.judge.label,
        first_cost_per_row=cost_per_row(first),
        second_cost_per_row=cost_per_row(second),
        pairwise=pairwise,
        pass_mark=None if pairwise else pass_mark,
        rows=len(both),
        only_first=int((~np.isnan(outcomes(first))).sum()) - len(both),
        only_second=int((~np.isnan(outcomes(second))).sum()) - len(both),
        agreement=mean(verdict == other_verdict, tasks),
        kappa=kappa(verdict, other_verdict, tasks),
        spearman=spearman(both["score_1"].to_numpy(), both["score_2"].to_numpy(), tasks),
        difference=shift and shift.rescaled(-1, 1),
        absolute_difference=mean(np.abs(other - one), tasks),
        confusion=confusion(verdict, other_verdict, POINTS if pairwise else PASS_FAIL),
        differ_most=_differ_most(first, second, both),
        warnings=_warnings(first, second, int((both["reused_1"] | both["reused_2"]).sum())),
    )


def shared_rows(first: JudgedRun, second: JudgedRun) -> pd.DataFrame:
    """The rows that both runs judged, matched by text, with each run's `row`, `result` and `score` as `_1` and `_2`.

    The second's are turned round where it had a pair's outputs on the other sides.
    """
    if first.run.kind.sides != second.run.kind.sides:
        raise UserError(
            f"{first.run.id} is {first.run.kind} and {second.run.id} is {second.run.kind}, so they share no verdict. "
            "Choose two pairwise runs or two graded ones."
        )
    keys = ["task_hash", *(f"output_hash{side}" for side in first.run.kind.sides)]
    ones, others = _verdicts(first, keys), _verdicts(second, keys)
    keys = [*keys, "copy"]
    if first.run.kind is Kind.PAIRWISE:
        others = pd.concat([others, _swapped(others)]).drop_duplicates(keys)
    both = ones.merge(others, on=keys, suffixes=("_1", "_2"))
    # A pair that the first run holds in both orders must not use one judgment of the second twice.
    both = both.sort_values("swapped_2", kind="stable").drop_duplicates("row_2")
    if both.empty:
        raise UserError(
            f"{first.run.id} and {second.run.id} judged no row with the same task and output. Judge one file with both "
            "judges, or use `llm-judge experiments compare` for two versions of the outputs."
        )
    return both


def cost_per_row(judged: JudgedRun) -> float | None:
    """US dollars for each row that the run paid for. None if a price is unknown, or every judgment was reused."""
    costs = judged.rows["cost"][judged.rows["ok"] & ~judged.rows["reused"]]
    return None if costs.empty or costs.isna().any() else float(costs.mean())


def reasons_of(row: Mapping[Hashable, Any], run: Run) -> dict[str, str]:
    """The judge's explanation, by criterion name."""
    return {each.name: row[each.text_column] for each in run.criteria if each.text_column}


def _differ_most(first: JudgedRun, second: JudgedRun, both: pd.DataFrame) -> tuple[Gap, ...]:
    gaps = both.assign(gap=(both["score_2"] - both["score_1"]).abs().round(9))
    found = []
    for each in gaps[gaps["gap"] > 0].nlargest(WIDEST, "gap").to_dict("records"):
        one, other = first.rows.iloc[each["row_1"]].to_dict(), second.rows.iloc[each["row_2"]].to_dict()
        models = tuple(one[f"model{side}"] for side in first.run.kind.sides)
        reasons = reasons_of(one, first.run), reasons_of(other, second.run)
        found.append(Gap(one["id"], models, each["score_1"], each["score_2"], *reasons, each["swapped_2"]))
    return tuple(found)


def _verdicts(judged: JudgedRun, keys: list[str]) -> pd.DataFrame:
    """The judged rows. Repeats of a text are numbered, so that each meets one row of the other run."""
    rows, results = judged.rows, outcomes(judged)
    scores = rows["overall_score_a"] - rows["overall_score_b"] if judged.run.kind is Kind.PAIRWISE else results
    table = rows[[*keys, "reused"]].assign(row=rows.index, result=results, score=scores, swapped=False)
    table = table[table["score"].notna()]
    texts = table.groupby(keys, sort=False)
    # A repeat that copies a judgment made in this same run is no sign that another run's was reused.
    return table.assign(copy=texts.cumcount(), reused=texts["reused"].transform("all"))


def _swapped(table: pd.DataFrame) -> pd.DataFrame:
    mirror = table.rename(columns={"output_hash_a": "output_hash_b", "output_hash_b": "output_hash_a"})
    return mirror.assign(result=1 - table["result"], score=-table["score"], swapped=True)


def _warnings(first: JudgedRun, second: JudgedRun, reused: int) -> tuple[str, ...]:
    if first.run.id == second.run.id:
        return ("This is one run twice, so it agrees by construction.",)
    differences = first.run.judge.differences(second.run.judge)
    if reused and not differences:
        return (
            f"{reused:,} of these rows reuse a stored judgment, and may agree only because they are copies. "
            "Judge the second run with --no-reuse to measure how well the judge repeats itself.",
        )
    asked = [differences[name] for name in ("criteria", "instructions") if name in differences]
    return (f"The judges were asked different questions: they differ in {' and '.join(asked)}.",) if asked else ()
