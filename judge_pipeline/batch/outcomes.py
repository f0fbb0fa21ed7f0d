"""A judgment or a failure, in the form that is kept."""

from typing import Any

import orjson

from judge_pipeline.batch.budget import Usage
from judge_pipeline.datasets.rows import Row
from judge_pipeline.judges.failures import JudgeFailure
from judge_pipeline.judges.judge import Judgment
from judge_pipeline.judges.overlap import overlap
from judge_pipeline.judges.scoring import winner
from judge_pipeline.store.records import Outcome


def outcome_of(row: Row, result: Judgment | JudgeFailure, usage: Usage) -> Outcome:
    fields: dict[str, Any] = {
        "calls": usage.calls,
        "input_tokens": usage.input_tokens,
        "output_tokens": usage.output_tokens,
        "cost": usage.cost,
    }
    if isinstance(result, JudgeFailure):
        return Outcome(row.position, row.content_hash, result.cause.value, str(result), **fields)
    if result.winners:
        fields |= {"score_b": result.overall[1], "winner": winner(*result.overall)}
        fields |= zip(("winner_original", "winner_swapped"), result.winners, strict=False)
    elif row.references:
        token_f1, exact = overlap(row.outputs[0], row.references)
        fields |= {"token_f1": token_f1, "exact_match": float(exact), "unsupported_count": float(len(result.claims))}
    return Outcome(
        row.position,
        row.content_hash,
        warnings="; ".join(result.warnings),
        score_a=result.overall[0],
        scores=orjson.dumps(result.scores).decode(),
        explanations=orjson.dumps([*result.explanations, result.claims]).decode(),
        **fields,
    )
