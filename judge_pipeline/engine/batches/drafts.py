"""Filling batches with questions, as far as the cap and the provider's queue allow, and sending them."""

import asyncio
import secrets
from dataclasses import dataclass, field
from itertools import takewhile
from typing import TYPE_CHECKING

import orjson

from judge_pipeline.engine.batches.history import History
from judge_pipeline.engine.batches.tracker import NoContact, Tracker
from judge_pipeline.engine.judging.budget import Budget
from judge_pipeline.engine.judging.caller import NO_REPLY_LIMIT
from judge_pipeline.engine.judging.runner import Runner
from judge_pipeline.errors import RunStopped, UserError
from judge_pipeline.garbage import no_collections
from judge_pipeline.judges.failures import Cause, JudgeFailure
from judge_pipeline.judges.model import JudgeModel
from judge_pipeline.judges.providers.exchange import Request
from judge_pipeline.judges.providers.hosted.templates import HttpRequest
from judge_pipeline.judges.questions import Question
from judge_pipeline.store.batches import PENDING, Batch, State
from judge_pipeline.store.records import Run

if TYPE_CHECKING:
    from judge_pipeline.judges.batches.bodies import Bodies

MOST_LINES = 10_000
MOST_BYTES = 100_000_000
"""Both are within every provider's limits. They are kept low since Gemini returns nothing of a batch that expires."""
MOST_LOST_ORDERS = 3
ROW_FAULTS = (Cause.REJECTED, Cause.PARAMETER)


@dataclass
class Draft:
    name: str = field(default_factory=lambda: f"llm-judge-{secrets.token_hex(12)}")
    lines: list[bytes] = field(default_factory=list)
    histories: dict[str, str] = field(default_factory=dict)
    headers: dict[str, str] = field(default_factory=dict)
    size: int = 0
    worst: float = 0


class Drafts:
    def __init__(self, run: Run, tracker: Tracker, budget: Budget, runner: Runner) -> None:
        self._run, self._tracker, self._budget, self._recorder = run, tracker, budget, runner.recorder
        self._runner, self._parameters = runner, runner.caller.parameters
        self._bodies: Bodies | None = None
        self._draft = Draft()
        self._room = 0
        self._one_at_a_time = False
        self.hindrance: RunStopped | None = None
        """Why no more questions are taken in this round. It stops the run once no batch is pending."""
        self.try_smaller = False
        """Whether the provider has refused a batch in this round, and may take a smaller one."""

    def begin_round(self) -> None:
        batches = self._tracker.store.batches.all(self._run.id)
        self._budget.expect(self._tracker.store.ledger.spending(self._run.id).longest_reply)
        self.hindrance, self.try_smaller = None, False
        size = _size_that_may_fit(batches)
        self._room, self._one_at_a_time = size or MOST_LINES, bool(size)
        if size and any(each.state in PENDING for each in batches):
            self._room = 0

    async def add(self, question: Question, history: History) -> str | None:
        """Returns its batch's name, or None if the question has to wait. Raises `JudgeFailure` if it is at fault."""
        if self.hindrance or not self._room:
            return None
        request = history.attempt.applied_to(question.prompt.request(question.case))
        self._bodies = self._bodies or await asyncio.to_thread(_open_bodies, self._run.judge)
        _, headers, body = self._body(request, self._bodies)
        if self._draft.lines and self._draft.size + len(body) > MOST_BYTES:
            await self.send()
            return await self.add(question, history)
        if not await self._set_aside(worst := self._budget.worst(request)):
            return None
        draft = self._draft
        draft.lines.append(orjson.dumps(self._tracker.api.line(draft.name, question.key, orjson.Fragment(body))))
        draft.histories[question.key] = history._replace(forms=self._parameters.forms).dump()
        draft.headers |= headers
        draft.size += len(draft.lines[-1])
        draft.worst += worst
        return draft.name

    async def send_if_full(self) -> None:
        if len(self._draft.lines) >= self._room:
            await self.send()

    async def send(self) -> None:
        """Once the batch is recorded, it takes over the questions and the money that this process held for it."""
        draft, self._draft = self._draft, Draft()
        if not draft.lines:
            return
        batches, recorder = self._tracker.store.batches, self._recorder
        await asyncio.to_thread(
            batches.intend, draft.name, self._run.id, recorder.line_id, draft.worst, draft.histories
        )
        self._budget.give_back(draft.worst if self._budget.cap else 0)
        recorder.release(draft.histories)
        await recorder.flush()
        error = await self._runner.unless_abandoned(self._tracker.hand_over, draft.name, draft.lines, draft.headers)
        if error or self._one_at_a_time:
            self._room = 0
        if error:
            self._refused(error, await asyncio.to_thread(batches.all, self._run.id), draft)

    def _refused(self, error: UserError, batches: list[Batch], draft: Draft) -> None:
        state = next((each.state for each in batches if each.name == draft.name), None)
        lost = takewhile(lambda each: each.state in (State.VOID, State.SENDING), reversed(batches))
        if state is State.OVERFLOWED and len(draft.lines) > 1:
            self.try_smaller = True
        elif state is State.SENDING and len(list(lost)) >= MOST_LOST_ORDERS:
            raise RunStopped(str(error))
        elif not isinstance(error, RunStopped):
            raise error
        elif state is not State.SENDING:
            self.hindrance = RunStopped(str(error)) if isinstance(error, NoContact) else error

    def _body(self, request: Request, bodies: "Bodies") -> HttpRequest:
        parameters = self._parameters
        while True:
            if self._budget.cap and not parameters.forms["max_tokens"]:
                raise UserError(NO_REPLY_LIMIT)
            shaped = parameters.shape(request, in_a_batch=True)
            try:
                return bodies.write(shaped, parameters.build(shaped))
            except JudgeFailure as failure:
                if failure.cause not in ROW_FAULTS:
                    raise self._tracker.error_for(failure) from None
                if not (failure.parameter and parameters.step_down(failure, parameters.forms)):
                    raise

    async def _set_aside(self, amount: float) -> bool:
        try:
            if not self._budget.cap or await self._recorder.set_aside(amount):
                return True
            self.hindrance = self._budget.exhausted()
        except RunStopped as error:
            self.hindrance = error
        return False


def _open_bodies(judge: JudgeModel) -> "Bodies":
    """It imports litellm, which collecting a batch need not wait for."""
    with no_collections():
        from judge_pipeline.judges.batches.bodies import Bodies

    return Bodies(judge)


def _size_that_may_fit(batches: list[Batch]) -> int | None:
    """None until the provider's queue has been full. Then half the last batch if that was refused, and else twice it.

    Where even one line was refused the size was not at fault, so what came before says nothing.
    """
    tried = (each for each in reversed(batches) if each.state is not State.VOID)
    recent = list(takewhile(lambda each: (each.state, each.lines) != (State.OVERFLOWED, 1), tried))
    if not any(each.state is State.OVERFLOWED for each in recent):
        return None
    return recent[0].lines // 2 if recent[0].state is State.OVERFLOWED else min(2 * recent[0].lines, MOST_LINES)
