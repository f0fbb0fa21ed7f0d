"""From criterion scores to an overall score and a winner."""

from collections.abc import Sequence

from judge_pipeline.scorers.criteria import Criterion

TIE_GAP = 0.06
POINTS = {"A": 1.0, "B": 0.0, "tie": 0.5}
"""Side A's share of each verdict."""


def overall(scores: Sequence[float], criteria: Sequence[Criterion]) -> float:
    """The weighted mean of the scores, each first put on 0 to 1."""
    total = sum(c.weight * (score - c.low) / (c.high - c.low) for score, c in zip(scores, criteria, strict=True))
    return total / sum(criterion.weight for criterion in criteria)


def winner(score_a: float, score_b: float) -> str:
    if round(abs(score_a - score_b), 9) <= TIE_GAP:
        return "tie"
    return "A" if score_a > score_b else "B"
