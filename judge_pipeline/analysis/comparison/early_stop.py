"""The order in which an early-stopping run judges its rows, and when it may stop."""

import math
from collections.abc import Iterator

import numpy as np

from judge_pipeline.analysis.comparison.confidence_sequence import KNOWN
from judge_pipeline.analysis.comparison.full_run import weigh
from judge_pipeline.analysis.comparison.pairing import pair
from judge_pipeline.analysis.comparison.partial_run import Look, turns
from judge_pipeline.analysis.comparison.records import Conclusion
from judge_pipeline.analysis.stats.paired import Ints
from judge_pipeline.settings import GateOptions
from judge_pipeline.store.records import PENDING, SKIPPED, JudgedRun

FIRST_LOOK = 50
GROWTH = 1.25
"""Looks cost no statistical power. They are spaced out because each waits for the slowest reply."""


class EarlyStop:
    """`seed` must be the candidate's `settings.seed`, from which `compare` works out the same order again."""

    def __init__(self, baseline: JudgedRun, candidate: JudgedRun, options: GateOptions, seed: int) -> None:
        self._baseline, self._options, self._seed = baseline, options, seed
        pairing = pair(baseline, candidate, options.subject)
        rows = candidate.rows
        self._to_judge = rows["position"][~rows["ok"] & (rows["cause"] != SKIPPED)].to_numpy(np.int64)
        self._position, self._turn = pairing.new["position"].to_numpy(np.int64), turns(pairing, seed)

    def rounds(self) -> Iterator[Ints]:
        """The positions to judge before each look: whole tasks, and at last all that is left. None is empty."""
        turn, left = self._turn, self._to_judge
        drawn, size, tasks = 0, FIRST_LOOK, turn.max(initial=KNOWN) + 1
        while drawn < tasks:
            due = np.isin(left, self._position[(turn >= drawn) & (turn < size)])
            if due.any():
                yield left[due]
            left, drawn, size = left[~due], size, math.ceil(size * GROWTH)
        if len(left):
            yield left

    def settled(self, candidate: JudgedRun) -> bool:
        """Whether the run can stop with rows unjudged. False once there are none: that run is simply complete."""
        if not (candidate.rows["cause"] == PENDING).any():
            return False
        pairing = pair(self._baseline, candidate, self._options.subject)
        if not pairing.awaited.any():
            return weigh(pairing, self._options).verdict is not Conclusion.INSUFFICIENT_DATA
        return Look(pairing, self._options, self._seed).outcome() is not None
