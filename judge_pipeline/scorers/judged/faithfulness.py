"""Faithfulness: the share of an output's claims that its context supports."""

from collections.abc import Sequence
from dataclasses import replace
from typing import TYPE_CHECKING, Any, Self

from judge_pipeline.datasets.cases import Case, Kind
from judge_pipeline.errors import UserError
from judge_pipeline.judges.providers.exchange import Request
from judge_pipeline.judges.questions import Answer, Question
from judge_pipeline.scorers.judged.asking import (
    JudgedDefinition,
    briefing,
    each_side,
    first_text,
    read_boolean,
    request_digest,
)
from judge_pipeline.scorers.protocol import Metric, Score
from judge_pipeline.scorers.replies import agreed, invalid, own_objects, strict_object
from judge_pipeline.scorers.scale.prompt import material
from judge_pipeline.scorers.spec import JudgeSpec

if TYPE_CHECKING:
    from judge_pipeline.datasets.scan import Dataset

JOB = (
    "You are an impartial judge. List each factual claim that the OUTPUT makes, and say whether the CONTEXT supports "
    "it. A claim is supported only if the context states it or plainly implies it, whatever you know yourself. "
    "Without a CONTEXT, no claim is supported. A greeting, a question, or saying that one does not know is no claim."
)
REPLY = (
    "Put each claim in one short sentence. Reply with one JSON object only, whose list is empty if there is no claim:\n"
    '{"claims": [{"claim": <string>, "supported": <true or false>}, ...]}'
)
CLAIM = strict_object({"claim": {"type": "string"}, "supported": {"type": "boolean"}})
SCHEMA = strict_object({"claims": {"type": "array", "items": CLAIM}})
NO_CLAIMS = Metric("no_claims_count", "no claims", "findings")
"""Gated by itself, so that a system which stops answering does not pass for one that stopped inventing."""
ROOM = 2048
USUAL_EXPLANATIONS = 3
"""A list of claims is about as long as this many explanations."""


class Faithfulness(JudgedDefinition):
    def settled(self, dataset: "Dataset") -> Self:
        if not dataset.has_context:
            raise UserError("The dataset has no context. Add that column, or name one with --column context=NAME.")
        if self.lower_is_better:
            raise UserError("It is the supported share, so higher is better. Remove lower_is_better.")
        return self

    def scorer(self, spec: JudgeSpec, kind: Kind) -> "FaithfulnessScorer":
        return FaithfulnessScorer(self, spec)

    def describe(self) -> str:
        return "The share of the output's claims that the context supports."


class FaithfulnessScorer:
    def __init__(self, definition: Faithfulness, spec: JudgeSpec) -> None:
        self._prompt = ClaimsPrompt(spec, definition.max_tokens or ROOM)
        self.metrics: tuple[Metric, ...] = (definition.metric(continuous=True, can_be_dodged=True), NO_CLAIMS)

    def questions(self, case: Case) -> list[Question]:
        return [Question(side, self._prompt) for side in each_side(case)]

    async def score(self, case: Case, answers: Sequence[Answer]) -> list[Score]:
        scores = []
        for side, answer in enumerate(answers):
            claims = answer["claims"]
            scores.append(Score(NO_CLAIMS.key, side, float(not claims)))
            if claims:
                unsupported = [each["claim"] for each in claims if not each["supported"]]
                supported = len(claims) - len(unsupported)
                lines = [f"The context supports {supported} of {len(claims)} claims."]
                lines += [f"Unsupported: {claim}" for claim in unsupported]
                scores.append(Score(self.metrics[0].key, side, supported / len(claims), "\n".join(lines)))
        return scores


class ClaimsPrompt:
    def __init__(self, spec: JudgeSpec, max_tokens: int) -> None:
        self._system, self._max_tokens = briefing(JOB, spec, REPLY), max_tokens
        self.digest = request_digest(spec, max_tokens, system=self._system)

    def request(self, case: Case) -> Request:
        shown = replace(case, references=())  # a reference is no support
        return Request(self._system, material(shown), self._max_tokens, shown, SCHEMA, USUAL_EXPLANATIONS)

    def read(self, reply: str, material: str) -> Answer:
        verdicts = [_validate(found["claims"]) for found in own_objects(reply, material, ["claims"])]
        return agreed(verdicts, lambda verdict: [each["supported"] for each in verdict["claims"]])


def _validate(entries: Any) -> Answer:
    if not isinstance(entries, list):
        raise invalid('"claims" must appear once, as a list')
    claims = []
    for entry in entries:
        supported = read_boolean(entry, "supported", "each claim")
        claim = first_text(entry, ["claim"]).strip()
        if not claim:
            raise invalid('each "claim" must be a sentence')
        claims.append({"claim": claim, "supported": supported})
    return {"claims": claims}
