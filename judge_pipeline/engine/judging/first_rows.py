"""Telling from a run's first rows that every row would fail."""

from judge_pipeline.engine.pacing.in_flight_limit import FIRST_WAVE
from judge_pipeline.judges.failures import Cause, JudgeFailure
from judge_pipeline.judges.providers.quoting import shared_reason

FIXES = {
    Cause.REJECTED: "Change the judge or its settings. If only these rows are at fault, resuming tries all the rest.",
    Cause.PARAMETER: "Change the judge or its settings.",
    Cause.TRUNCATED: "Lower --reasoning-effort, or raise --max-tokens.",
}


class FirstRows:
    """Only the questions that were sent first count. Failures come back sooner than answers, so the first to come
    back say little.
    """

    def __init__(self, has_worked: bool, has_failed: bool) -> None:
        """Both are about earlier launches of the run."""
        self.answered = has_worked
        self._has_failed = has_failed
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
        if failure.cause is Cause.REJECTED and self._has_failed:
            return None  # it may be these rows' own fault, and a rejection is not billed
        reason = shared_reason([each.reason for each in alike])
        given = f" The reason given: {reason}." if reason and reason not in str(failure) else ""
        return f"The first {FIRST_WAVE} rows all failed. {failure}{given} {FIXES[failure.cause]}"
