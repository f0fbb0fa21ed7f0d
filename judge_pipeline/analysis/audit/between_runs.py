"""How well two runs agree on the same text: would a cheaper judge do, and does one judge repeat itself?"""

import numpy as np
import pandas as pd

from judge_pipeline.analysis.record import Record
from judge_pipeline.analysis.stats.intervals import Estimate, mean
from judge_pipeline.analysis.stats.kappa_and_ranks import PASS_FAIL, Confusion, confusion, kappa, passes, spearman
from judge_pipeline.analysis.summary.entrants import outcomes
from judge_pipeline.datasets.cases import Kind
from judge_pipeline.errors import UserError
from judge_pipeline.scorers.overall import POINTS
from judge_pipeline.store.records import JudgedRun


class Agreement(Record):
    first: str
    second: str
    """Run ids."""
    first_judge: str
    second_judge: str
    pairwise: bool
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
    warnings: tuple[str, ...]


def agreement(first: JudgedRun, second: JudgedRun) -> Agreement:
    if first.run.kind.sides != second.run.kind.sides:
        raise UserError(
            f"{first.run.id} is {first.run.kind} and {second.run.id} is {second.run.kind}, so they share no verdict. "
            "Choose two pairwise runs or two graded ones."
        )
    pairwise = first.run.kind is Kind.PAIRWISE
    keys = ["task_hash", *(f"output_hash{side}" for side in first.run.kind.sides)]
    ones, others = _verdicts(first, keys), _verdicts(second, keys)
    keys = [*keys, "copy"]
    candidates = pd.concat([others, _swapped(others)]).drop_duplicates(keys) if pairwise else others
    both = ones.merge(candidates, on=keys, suffixes=("_1", "_2"))
    # A pair that the first run holds in both orders must not use one judgment of the second twice.
    both = both.sort_values("swapped_2", kind="stable").drop_duplicates("row_2")
    if both.empty:
        raise UserError(
            f"{first.run.id} and {second.run.id} judged no row with the same task and output. Judge one file with both "
            "judges, or use `llm-judge experiments compare` for two versions of the outputs."
        )
    tasks = both["task_hash"].to_numpy()
    one, other = both["result_1"].to_numpy(), both["result_2"].to_numpy()
    verdict, other_verdict = (one, other) if pairwise else (passes(one), passes(other))
    shift = mean((other - one + 1) / 2, tasks)
    return Agreement(
        first=first.run.id,
        second=second.run.id,
        first_judge=first.run.judge.label,
        second_judge=second.run.judge.label,
        pairwise=pairwise,
        rows=len(both),
        only_first=len(ones) - len(both),
        only_second=len(others) - len(both),
        agreement=mean(verdict == other_verdict, tasks),
        kappa=kappa(verdict, other_verdict, tasks),
        spearman=spearman(both["score_1"].to_numpy(), both["score_2"].to_numpy(), tasks),
        difference=shift and shift.rescaled(-1, 1),
        absolute_difference=mean(np.abs(other - one), tasks),
        confusion=confusion(verdict, other_verdict, POINTS if pairwise else PASS_FAIL),
        warnings=_warnings(first, second, int((both["reused_1"] | both["reused_2"]).sum())),
    )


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
