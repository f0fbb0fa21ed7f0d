"""What a scorer is. Everything above this package knows a run's criteria only as its metrics."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any, Literal, NamedTuple, Protocol

from judge_pipeline.datasets.cases import Case
from judge_pipeline.judges.questions import Answer, Question


@dataclass(frozen=True)
class Metric:
    """One thing that a scorer reports for each output."""

    key: str
    """Its name in the table of scores, and its column in frames and result files. Pairs add `_a` and `_b`."""
    name: str
    form: Literal["criterion", "mean", "share", "findings"]
    """Only a criterion counts in the overall score. The others are reported beside it: a number from 0 to 1, a yes or
    no, or a list of faults whose length is the value."""
    text_column: str | None = None
    """The column of its reasons or its findings, if it has either."""
    weight: float = 0
    low: int = 0
    high: int = 1
    gated: bool = True
    """Whether a change in it alone can be a regression."""

    def goodness(self, value: Any) -> Any:
        """A value, or an array of them, on 0 to 1 with 1 the best."""
        return 0.0**value if self.form == "findings" else (value - self.low) / (self.high - self.low)

    def value_of(self, goodness: Any) -> Any:
        """For a criterion, the inverse of `goodness`."""
        return self.low + goodness * (self.high - self.low)


class Score(NamedTuple):
    criterion: str
    """The key of a metric."""
    side: int
    """0 for the only output or for A, and 1 for B."""
    value: float
    reason: str = ""
    """A reason that covers both sides of a pair stands on side 0."""
    details: Sequence[Any] = ()
    """Plain JSON values, such as the findings."""
    leads: Sequence[float] = ()
    """On side 0 of a pair that was judged in both orders: A's lead over B in each, from -1 to 1. It is not stored."""


class Scorer(Protocol):
    """Asking and scoring are apart, so that a run can look up, claim and price its questions before any is sent."""

    metrics: tuple[Metric, ...]

    def questions(self, case: Case) -> Sequence[Question]:
        """What the judge must answer about this case. A scorer in plain code has none."""

    async def score(self, case: Case, answers: Sequence[Answer]) -> list[Score]:
        """Score the case from an answer to each of its questions. Raise `JudgeFailure` to fail it."""
