"""Getting an answer to one question: ask, read the reply, and ask again where that can help."""

from collections.abc import Awaitable, Callable
from dataclasses import replace

from judge_pipeline.datasets.text import storable
from judge_pipeline.judges.failures import Cause, JudgeFailure
from judge_pipeline.judges.providers.exchange import Reply, Request
from judge_pipeline.judges.questions import Judgment, Question

MORE_ROOM = 4
"""How many times `max_tokens` a reply gets after it was cut short."""
CUTS_BEFORE_MORE_ROOM = 3
"""After this many questions needed more room, later ones get it at once, and are not paid for twice."""
REPAIR = "\n\nAn earlier reply to this could not be used: {}. Reply with only your own JSON verdict."

Send = Callable[[Request], Awaitable[Reply]]


class Answering:
    def __init__(self) -> None:
        self._needed_room = 0

    def first_request(self, question: Question) -> Request:
        request = question.prompt.request(question.case)
        return _with_more_room(request) if self._needed_room >= CUTS_BEFORE_MORE_ROOM else request

    async def answer(self, question: Question, request: Request, send: Send) -> Judgment:
        """Raises `JudgeFailure` if there is no valid answer."""
        material, repaired, widened = request.material, False, False
        warnings: list[str] = []
        while True:
            reply = await _reply(request, send)
            if reply.failure:
                raise reply.failure
            try:
                answer = question.prompt.read(reply.text, material)
                if not reply.cut_short or reply.text.rstrip("` \n").endswith("}"):
                    self._needed_room += widened
                    return Judgment(question.key, answer, storable(reply.model), "; ".join(warnings))
            except JudgeFailure as failure:
                if not reply.cut_short:
                    if repaired:
                        raise JudgeFailure(failure.cause, f"The reply was unusable twice: {failure}.") from None
                    repaired = True
                    warnings.append(f"asked again: {failure}")
                    request = replace(request, material=material + REPAIR.format(failure))
                    continue
            if widened:
                cut = f"The reply was truncated at {request.max_tokens} tokens. More needs a new run with max_tokens."
                raise JudgeFailure(Cause.TRUNCATED, cut)
            widened = True
            warnings.append("asked again with more room")
            request = _with_more_room(request)


async def _reply(request: Request, send: Send) -> Reply:
    """A reply that the provider withheld as cut or invalid counts as an empty one."""
    try:
        return await send(request)
    except JudgeFailure as failure:
        if failure.cause not in (Cause.TRUNCATED, Cause.INVALID_REPLY):
            raise
        return Reply("", "", None, None, cut_short=failure.cause is Cause.TRUNCATED)


def _with_more_room(request: Request) -> Request:
    return replace(request, max_tokens=request.max_tokens * MORE_ROOM)
