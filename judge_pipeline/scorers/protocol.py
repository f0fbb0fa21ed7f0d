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
    low: float = 0
    high: float = 1
    gated: bool = True
    """Whether a change in it alone can be a regression."""
    marks_reference: bool = False
    """Whether it has a value for just those rows that have a reference."""
    lower_is_better: bool = False
    continuous: bool = False
    """Whether it takes any value in its range, and not only steps of 1."""
    unclipped: bool = False
    """Whether a value may lie below `low`. It is then clipped for the overall score, but its mean only as a whole."""
    can_be_dodged: bool = False
    """Whether a missing score is the output's own doing. Beside other criteria, it then counts as the worst."""
    choices: tuple[str, ...] = ()
    """The labels that summaries count. A score's details are its one label."""
    has_items: bool = False
    """Whether a score's details are items, each with `item` (its number), `hash`, `points` and `met`."""

    @property
    def details_column(self) -> str | None:
        """The column of its choice or its items, if it has either. Pairs add `_a` and `_b`."""
        suffix = "_choice" if self.choices else "_items" if self.has_items else None
        return suffix and self.key.removesuffix("_score") + suffix

    @property
    def scale(self) -> str:
        """Such as `1 to 10`, or `0 (best) to 4`."""
        return f"{self.low:g}{' (best)' if self.lower_is_better else ''} to {self.high:g}"

    def goodness(self, value: Any) -> Any:
        """A value, or an array of them, on 0 to 1 with 1 the best."""
        merit = self.merit(value)
        return (merit + abs(merit)) / 2 if self.unclipped else merit  # the greater of it and 0, for arrays too

    def merit(self, value: Any) -> Any:
        """The same before it is clipped. A reported mean is the mean of these, or 0 if that is less."""
        if self.form == "findings":
            return 0.0**value
        share = (value - self.low) / (self.high - self.low)
        return 1 - share if self.lower_is_better else share

    def value_of(self, goodness: Any) -> Any:
        """For a criterion, the inverse of `goodness`."""
        share = 1 - goodness if self.lower_is_better else goodness
        return self.low + share * (self.high - self.low)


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
        """Score the case from an answer to each of its questions. Raise `JudgeFailure` to fail it.

        Give no score for a metric that does not apply to the case.
        """
