"""Judging one row: ask, read the reply, ask again if that can help, and average the two orders of a pair."""

from collections.abc import Awaitable, Callable, Sequence
from dataclasses import dataclass, replace

from judge_pipeline.datasets.cases import Case, Kind
from judge_pipeline.datasets.text import storable
from judge_pipeline.judges.failures import Cause, JudgeFailure
from judge_pipeline.judges.providers.exchange import Reply, Request
from judge_pipeline.scorers.overall import overall, winner
from judge_pipeline.scorers.scale import prompt
from judge_pipeline.scorers.scale.reply import ReplyParser, Verdict
from judge_pipeline.scorers.spec import JudgeSpec

MORE_ROOM = 4
"""How many times `max_tokens` a reply gets after it was cut short."""
CUTS_BEFORE_MORE_ROOM = 3
"""After this many rows needed more room, later rows get it at once, and are not paid for twice."""

Ask = Callable[[Request], Awaitable[Reply]]


@dataclass(frozen=True, slots=True)
class Judgment:
    scores: list[list[float]]
    """For each output, a score per criterion."""
    overall: list[float]
    explanations: list[str]
    claims: list[str]
    winners: list[str]
    """For a pair, the winner in each order that was judged."""
    warnings: list[str]
    answered_by: str


class Judge:
    def __init__(self, spec: JudgeSpec, kind: Kind) -> None:
        self._spec = spec
        self._rubric = prompt.rubric(spec, kind)
        self._parser = ReplyParser(spec.criteria, kind)
        self._rows_needing_room = 0

    @property
    def max_tokens(self) -> int:
        return self._spec.max_tokens * (MORE_ROOM if self._rows_needing_room >= CUTS_BEFORE_MORE_ROOM else 1)

    def requests(self, row: Case) -> list[Request]:
        """The requests that a row needs if all goes well."""
        orders = [row, replace(row, outputs=row.outputs[::-1])] if self._spec.mitigate_bias else [row]
        return [Request(self._rubric, prompt.material(shown), self.max_tokens, shown) for shown in orders]

    async def judge(self, requests: list[Request], ask: Ask) -> Judgment:
        """Raises `JudgeFailure` unless every order gets a valid verdict."""
        warnings = [] if all(map(str.strip, requests[0].row.outputs)) else ["empty output"]
        answers = [await self._verdict(request, ask, warnings) for request in requests]
        first, *others = (verdict for verdict, _ in answers)
        orders = [first.scores, *(swapped.scores[::-1] for swapped in others)]
        totals = [[overall(side, self._spec.criteria) for side in order] for order in orders]
        winners = [winner(*total) for total in totals if len(total) == 2]
        explanations = first.explanations
        if len(set(winners)) > 1:
            warnings.append("the verdict depends on the order")
            both = zip(explanations, others[0].explanations, strict=True)
            explanations = [f"{one} With A and B swapped: {other}" for one, other in both]
        scores = [_mean(side) for side in zip(*orders, strict=True)]
        return Judgment(
            scores, _mean(totals), explanations, first.claims, winners, warnings, storable(answers[-1][1].model)
        )

    async def _verdict(self, request: Request, ask: Ask, warnings: list[str]) -> tuple[Verdict, Reply]:
        material, repaired, widened = request.material, False, False
        while True:
            reply = await ask(request)
            if reply.failure:
                raise reply.failure
            try:
                verdict = self._parser.parse(reply.text, material)
                if not reply.cut_short or reply.text.rstrip("` \n").endswith("}"):
                    self._rows_needing_room += widened
                    return verdict, reply
            except JudgeFailure as failure:
                if not reply.cut_short:
                    if repaired:
                        raise JudgeFailure(failure.cause, f"The reply was unusable twice: {failure}.") from None
                    repaired = True
                    warnings.append(f"asked again: {failure}")
                    request = replace(request, material=material + prompt.repair_request(str(failure)))
                    continue
            if widened:
                message = (
                    f"The reply was truncated at {request.max_tokens} tokens. More needs a new run with max_tokens."
                )
                raise JudgeFailure(Cause.TRUNCATED, message)
            widened = True
            warnings.append("asked again with more room")
            request = replace(request, max_tokens=request.max_tokens * MORE_ROOM)


def _mean(orders: Sequence[Sequence[float]]) -> list[float]:
    return [sum(values) / len(values) for values in zip(*orders, strict=True)]
