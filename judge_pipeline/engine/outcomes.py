"""A judgment or a failure, in the form that is kept."""

from typing import Any

import orjson

from judge_pipeline.datasets.cases import Case
from judge_pipeline.engine.budget import Usage
from judge_pipeline.judges.failures import JudgeFailure
from judge_pipeline.judges.judge import Judgment
from judge_pipeline.scorers.overall import winner
from judge_pipeline.scorers.overlap import overlap
from judge_pipeline.store.records import Outcome


def outcome_of(row: Case, result: Judgment | JudgeFailure, usage: Usage) -> Outcome:
    if isinstance(result, JudgeFailure):
        return Outcome(row.position, row.content_hash, result.cause.value, str(result), **vars(usage))
    against_references = overlap(row.outputs[0], row.references) if row.references and not result.winners else None
    return judged(row.position, row.content_hash, result, against_references, usage)


def judged(
    position: int, content_hash: str, judgment: Judgment, against_references: tuple[float, bool] | None, usage: Usage
) -> Outcome:
    fields: dict[str, Any] = {}
    if judgment.winners:
        fields = {"score_b": judgment.overall[1], "winner": winner(*judgment.overall)}
        fields |= zip(("winner_original", "winner_swapped"), judgment.winners, strict=False)
    if against_references:
        token_f1, exact = against_references
        fields = {"token_f1": token_f1, "exact_match": float(exact), "unsupported_count": float(len(judgment.claims))}
    return Outcome(
        position,
        content_hash,
        warnings="; ".join(judgment.warnings),
        score_a=judgment.overall[0],
        scores=orjson.dumps(judgment.scores).decode(),
        explanations=orjson.dumps([*judgment.explanations, judgment.claims]).decode(),
        answered_by=judgment.answered_by,
        **fields,
        **vars(usage),
    )
