"""From a case's scores to its overall score and, for a pair, its winner."""

from collections.abc import Iterable, Mapping, Sequence

from judge_pipeline.scorers.protocol import Metric, Score

TIE_GAP = 0.06
POINTS = {"A": 1.0, "B": 0.0, "tie": 0.5}
"""Side A's share of each verdict."""


def overall(scores: Iterable[Score], metrics: Mapping[str, Metric], side: int) -> float | None:
    """The weighted mean of one side's scores, each first put on 0 to 1. None if no criterion applies to it.

    A criterion that the output dodged keeps its weight, or an output could gain by giving it nothing to score.
    """
    total = weights = 0.0
    scored = set()
    for score in scores:
        metric = metrics[score.criterion]
        if score.side == side and metric.weight:
            total += metric.weight * metric.goodness(score.value)
            weights += metric.weight
            scored.add(metric.key)
    dodged = sum(metric.weight for metric in metrics.values() if metric.can_be_dodged and metric.key not in scored)
    return total / (weights + dodged) if weights else None


def winner(lead: float) -> str:
    """Who wins, given side A's overall score minus side B's."""
    if round(abs(lead), 9) <= TIE_GAP:
        return "tie"
    return "A" if lead > 0 else "B"


def order_winners(leads: Sequence[Sequence[float]], weights: Sequence[float]) -> list[str]:
    """The winner in each order, given each criterion's `Score.leads` and its weight."""
    winners = []
    for order in zip(*leads, strict=True):
        winners.append(winner(sum(lead * weight for lead, weight in zip(order, weights, strict=True)) / sum(weights)))
    return winners
