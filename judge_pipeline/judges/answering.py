"""Getting an answer to one question: ask, read the reply, and ask again where that can help."""

from collections.abc import Awaitable, Callable
from dataclasses import replace
from typing import NamedTuple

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


class Attempt(NamedTuple):
    """How a question is asked, given what was wrong with the earlier replies."""

    fault: str = ""
    """Why an earlier reply could not be used."""
    widened: bool = False

    def applied_to(self, request: Request) -> Request:
        request = replace(request, material=request.material + REPAIR.format(self.fault)) if self.fault else request
        return _with_more_room(request) if self.widened else request

    @property
    def warnings(self) -> str:
        said = [self.fault and f"asked again: {self.fault}", "asked again with more room" * self.widened]
        return "; ".join(filter(None, said))


def read_reply(question: Question, request: Request, attempt: Attempt, reply: Reply) -> Judgment | Attempt:
    """The judgment, or how to ask again. Raises `JudgeFailure` if asking again would not help.

    `request` is as it was before the attempt was applied to it.
    """
    if reply.failure:
        raise reply.failure
    try:
        answer = question.prompt.read(reply.text, request.material)
        if not reply.cut_short or reply.text.rstrip("` \n").endswith("}"):
            return Judgment(question.key, answer, storable(reply.model), attempt.warnings)
    except JudgeFailure as failure:
        if not reply.cut_short:
            if attempt.fault:
                raise JudgeFailure(failure.cause, f"The reply was unusable twice: {failure}.") from None
            return attempt._replace(fault=str(failure))
    if attempt.widened:
        room = request.max_tokens * MORE_ROOM
        raise JudgeFailure(
            Cause.TRUNCATED, f"The reply was truncated at {room} tokens. More needs a new run with max_tokens."
        )
    return attempt._replace(widened=True)


class Answering:
    """Asks in direct calls, one after another."""

    def __init__(self) -> None:
        self._needed_room = 0

    def first_request(self, question: Question) -> Request:
        request = question.prompt.request(question.case)
        return _with_more_room(request) if self._needed_room >= CUTS_BEFORE_MORE_ROOM else request

    async def answer(self, question: Question, request: Request, send: Send) -> Judgment:
        """Raises `JudgeFailure` if there is no valid answer."""
        attempt = Attempt()
        while True:
            found = read_reply(question, request, attempt, await _reply(attempt.applied_to(request), send))
            if isinstance(found, Judgment):
                self._needed_room += attempt.widened
                return found
            attempt = found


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
