"""The order in which an early-stopping run judges its rows, and when it may stop."""

from collections.abc import Iterator

from judge_pipeline.analysis.paired_statistics import Ints
from judge_pipeline.settings import GateOptions
from judge_pipeline.store.records import JudgedRun


class EarlyStop:
    def __init__(self, baseline: JudgedRun, candidate: JudgedRun, options: GateOptions, seed: int) -> None:
        self._candidate = candidate

    def rounds(self) -> Iterator[Ints]:
        """The candidate's positions to judge before each look. The last round holds all that is left."""
        yield self._candidate.rows["position"][~self._candidate.rows["ok"]].to_numpy()

    def settled(self, candidate: JudgedRun) -> bool:
        """Whether the run can stop here, with rows still unjudged."""
        return False
