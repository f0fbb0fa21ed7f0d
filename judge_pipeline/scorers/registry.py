"""The kinds of scorer."""

from collections.abc import Callable, Iterable

from judge_pipeline.datasets.cases import Kind
from judge_pipeline.scorers.overlap import overlap_scorers
from judge_pipeline.scorers.protocol import Scorer
from judge_pipeline.scorers.scale.scorer import scale_scorers
from judge_pipeline.scorers.spec import JudgeSpec

KINDS: list[Callable[[JudgeSpec, Kind], Iterable[Scorer]]] = [overlap_scorers, scale_scorers]
"""Each yields the scorers of its kind that a run needs."""


def scorers_for(spec: JudgeSpec, kind: Kind) -> list[Scorer]:
    return [scorer for scorers in KINDS for scorer in scorers(spec, kind)]
