"""Scoring cases: questions go out as fast as the provider allows, and each case is saved as it finishes."""

import asyncio
from collections.abc import Awaitable, Callable
from dataclasses import dataclass, field
from typing import Any, Protocol, TypeVar

from judge_pipeline.engine.checkpoint import Checkpoint
from judge_pipeline.engine.judging.caller import Caller, Permit
from judge_pipeline.engine.judging.progress import Progress
from judge_pipeline.engine.judging.recorder import Recorder
from judge_pipeline.engine.judging.scoring import OpenCase, Scoring
from judge_pipeline.engine.rereading import CheckedSource
from judge_pipeline.errors import RunStopped, UserError
from judge_pipeline.judges.failures import Cause, JudgeFailure
from judge_pipeline.judges.questions import Usage
from judge_pipeline.scorers.code.threads import in_own_thread

T = TypeVar("T")
MOST_IN_HAND = 8192
MOST_SCORING = 256
"""Cases that have their answers, and wait for a criterion in code."""
OUTAGE_ERRORS = 32
"""After this many errors in a row, no more than this many questions are in hand, so an outage fails few."""


class Chunks(Protocol):
    """Where the cases come from: `Lookahead`, or something that wraps it."""

    def hurry(self) -> None: ...

    def put_back(self, lost: list[OpenCase]) -> None: ...

    async def next_chunk(self, buying: bool) -> list[OpenCase] | None: ...


async def _after(ahead: Awaitable[list[OpenCase] | None], chunks: Chunks, lost: list[OpenCase]) -> list[OpenCase]:
    """The chunk that was on its way. It may have been the end, which it no longer is once cases are put back."""
    chunk = await ahead
    chunks.put_back(lost)
    return chunk or []


@dataclass
class Runner:
    source: CheckedSource
    scoring: Scoring
    caller: Caller
    recorder: Recorder
    checkpoint: Checkpoint | None
    progress: Progress
    spent_before: dict[int, Usage]
    """By position, what earlier launches spent on cases that they did not finish."""
    _interrupted: bool = False
    _in_hand: set[asyncio.Task[None]] = field(default_factory=set)
    _abandoned: asyncio.Event = field(default_factory=asyncio.Event)
    _scoring: int = 0
    _one_finished: asyncio.Event = field(default_factory=asyncio.Event)

    async def score_all(self, lookahead: Chunks, buying: bool = True) -> None:
        """Returns when each case is finished, or when the caller has stopped and nothing is left in flight."""
        async with asyncio.TaskGroup() as group:
            ahead = asyncio.create_task(lookahead.next_chunk(buying))
            try:
                while not self._halted and (chunk := await ahead) is not None:
                    ahead = asyncio.create_task(lookahead.next_chunk(buying and not self.caller.reason))
                    lost = [opened for opened in chunk if not await self._start(opened, group)]
                    if not ahead.done():
                        lookahead.hurry()
                    if lost:
                        ahead = asyncio.create_task(_after(ahead, lookahead, lost))
            except UserError as error:
                self.caller.stop(error)
            finally:
                await asyncio.gather(ahead, return_exceptions=True)  # a transaction is never left half-way

    def interrupt(self) -> None:
        self._interrupted = True
        self.caller.stop(RunStopped("The run was interrupted."))

    def abandon(self) -> None:
        """Give up on the requests in flight."""
        self._abandoned.set()
        for task in self._in_hand:
            task.cancel()

    async def unless_abandoned(self, work: Callable[..., T], *arguments: Any) -> T:
        """Run something that waits for the provider, and that is safe to leave half-way."""
        working = asyncio.create_task(in_own_thread(work, *arguments))
        abandoned = asyncio.create_task(self._abandoned.wait())
        await asyncio.wait([working, abandoned], return_when=asyncio.FIRST_COMPLETED)
        abandoned.cancel()
        if working.cancel():
            raise RunStopped("The run was interrupted.")
        return working.result()

    @property
    def _halted(self) -> bool:
        """A run that has only run out of money or quota goes on, to take the judgments that are stored."""
        return self._interrupted or not isinstance(self.caller.reason, RunStopped | None)

    @property
    def _hands_full(self) -> bool:
        most = OUTAGE_ERRORS if self.caller.errors_in_a_row >= OUTAGE_ERRORS else MOST_IN_HAND
        return len(self._in_hand) >= most or self._scoring >= MOST_SCORING

    async def _start(self, opened: OpenCase, group: asyncio.TaskGroup) -> bool:
        """False if the case's claims were lost."""
        while self.recorder.behind and not self.caller.reason:
            await asyncio.sleep(0.02)
        if not self.recorder.still_holds(unanswered := opened.unanswered):
            return False
        if self.source.check_due():
            await asyncio.to_thread(self.source.check)
        if not unanswered and not self.scoring.may_wait:
            await self._finish(opened)
        elif not unanswered:
            await self._free_hand()
            if not self._halted:
                self._hold(group.create_task(self._finish(opened)))
                await asyncio.sleep(0)  # so that it starts, and counts as scoring
        for key in unanswered:
            await self._free_hand()
            try:
                permit = await self.caller.admit(opened.questions[key])
            except JudgeFailure:
                break  # the caller has stopped, and holds the reason
            self._hold(group.create_task(self._ask(opened, key, permit)))
        return True

    async def _free_hand(self) -> None:
        while self._hands_full:
            self._one_finished.clear()
            await self._one_finished.wait()

    async def _ask(self, opened: OpenCase, key: str, permit: Permit) -> None:
        judgment = await self.caller.buy(opened.questions[key], permit)
        if judgment.cause == Cause.STOPPED and not judgment.usage.input_tokens:
            return
        self.recorder.add_judgment(judgment)
        if self.checkpoint:
            try:
                self.checkpoint.append(opened.case, judgment)
            except UserError as error:
                self.caller.stop(error)
        opened.judgments[key] = judgment
        if len(opened.judgments) == len(opened.questions):
            await self._finish(opened)

    async def _finish(self, opened: OpenCase) -> None:
        self._scoring += 1
        try:
            outcome = await self.scoring.outcome(opened, self.spent_before.get(opened.case.position, Usage()))
        finally:
            self._scoring -= 1
        self.recorder.add_outcome(outcome)
        self.progress.done += 1
        self.progress.failed += bool(outcome.cause)

    def _hold(self, task: asyncio.Task[None]) -> None:
        self._in_hand.add(task)
        task.add_done_callback(self._let_go)

    def _let_go(self, task: asyncio.Task[None]) -> None:
        self._in_hand.discard(task)
        self._one_finished.set()
