"""Telling from a run's first rows that every row would fail."""

from judge_pipeline.engine.pacing.in_flight_limit import FIRST_WAVE
from judge_pipeline.judges.failures import Cause, JudgeFailure

FIXES = {
    Cause.TRUNCATED: "Lower --reasoning-effort, or raise --max-tokens.",
}


class FirstRows:
    """Only the questions that were sent first count. Failures come back sooner than answers, so the first to come
    back say little.
    """

    def __init__(self, has_worked: bool) -> None:
        self.answered = has_worked
        self._started = 0
        self._failures: list[JudgeFailure] = []

    def start(self) -> bool:
        """Count a question. Returns whether it is one of the first."""
        self._started += 1
        return self._started <= FIRST_WAVE

    def failed(self, failure: JudgeFailure) -> str | None:
        """Count the failure of one of the first questions. Returns why the run should stop, if it should."""
        self._failures.append(failure)
        alike = [each for each in self._failures if each.cause is failure.cause]
        if self.answered or len(alike) < FIRST_WAVE or failure.cause not in FIXES:
            return None
        return f"The first {FIRST_WAVE} rows all failed. {failure} {FIXES[failure.cause]}"
