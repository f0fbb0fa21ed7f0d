"""Buying one judgment: money, pacing, retries, and telling a bad row from a bad run."""

import asyncio
import contextlib
import random
import time
from dataclasses import dataclass
from functools import partial
from typing import NamedTuple

from judge_pipeline.engine.judging.budget import Budget
from judge_pipeline.engine.judging.first_rows import FirstRows
from judge_pipeline.engine.judging.recorder import Recorder
from judge_pipeline.engine.pacing.pacer import Pacer, Ticket
from judge_pipeline.errors import RunStopped, UserError
from judge_pipeline.judges.answering import Answering
from judge_pipeline.judges.failures import Cause, JudgeFailure, stopped
from judge_pipeline.judges.parameters import Parameters
from judge_pipeline.judges.providers.exchange import Provider, Reply, Request
from judge_pipeline.judges.questions import Judgment, Question, Usage
from judge_pipeline.judges.selection import key_variable
from judge_pipeline.store.records import Run

FIRST_BACKOFF = 0.25
LONGEST_BACKOFF = 30
LONGEST_RETRY_AFTER = 600
REFUSED_FOR = 120
"""Seconds of nothing but 429s after which the run stops."""
FLEX_REFUSED_FOR = 3600
"""The same for flex, which answers 429 whenever the provider is busy."""
TRIES_PER_TIMEOUT = 3
"""A request that timed out may have been billed, so it uses up several tries."""
DOWN_AFTER_ROWS = 64
"""Rows in a row that use up their tries before the provider counts as down."""
FEW_ROWS = 8
"""The same for timeouts, which are slow to come, and for 403s."""
TRANSIENT = (Cause.PROVIDER_ERROR, Cause.TIMEOUT, Cause.UNREACHABLE)
NO_REPLY_LIMIT = "The provider takes no limit on a reply's length, so --max-cost cannot hold."
FIXES = {
    Cause.KEY: "Check {key}.",
    Cause.FORBIDDEN: "Check {key}, and that it may use this model.",
    Cause.MODEL: "Check the model's name and the server's address.",
    Cause.IMAGES: "The dataset has images, so choose a judge that takes them.",
    Cause.IMAGE_URLS: "Embed each image in the dataset as a data: URL, or choose another provider.",
    Cause.UNREACHABLE: "Check the server's address, and that it is running.",
}


def tries_used_by(failure: JudgeFailure) -> int:
    return TRIES_PER_TIMEOUT if failure.cause is Cause.TIMEOUT else 1


class Permit(NamedTuple):
    """Leave to send one request."""

    request: Request
    set_aside: float
    ticket: Ticket


@dataclass(slots=True)
class Account:
    """One question's dealings with the provider."""

    first: Permit | None
    usage: Usage


class Caller:
    def __init__(
        self, run: Run, provider: Provider, pacer: Pacer, budget: Budget, recorder: Recorder, first_rows: FirstRows
    ) -> None:
        self.parameters = Parameters(run.judge, run.settings.service_tier)
        self.errors_in_a_row = 0
        self.reason: UserError | None = None
        """Why the run stopped."""
        self._run = run
        self._provider = provider
        self._pacer = pacer
        self._budget = budget
        self._recorder = recorder
        self._answering = Answering()
        self._first_rows = first_rows
        self._budget_turn = asyncio.Lock()
        self._stopped = asyncio.Event()
        self._opened = False
        self._reached = False
        self._has_worked = first_rows.answered
        self._rows_given_up = 0
        self._refused_since: float | None = None

    @property
    def _where(self) -> str:
        judge = self._run.judge
        return f"{judge.label} at {judge.endpoint}" if judge.endpoint else judge.label

    def stop(self, reason: UserError) -> JudgeFailure:
        """Send nothing more. Requests in flight are paid for, so they may finish."""
        self.reason = self.reason or reason
        self._stopped.set()
        self._pacer.close()
        return stopped()

    async def admit(self, question: Question) -> Permit:
        """Wait until the question may be sent. Raises `JudgeFailure` if the run stops first."""
        if not self._opened:
            await self._provider.open()
            self._opened = True
        return await self._permit(self._answering.first_request(question))

    async def buy(self, question: Question, permit: Permit) -> Judgment:
        """The question's answer, or why it has none, with what all its tries took."""
        account, among_first = Account(permit, Usage()), self._first_rows.start()
        try:
            judgment = await self._answering.answer(question, permit.request, partial(self._reply, account))
            self._first_rows.answered = True
        except JudgeFailure as failure:
            if among_first and (why := self._first_rows.failed(failure)):
                ending = RunStopped if failure.cause is Cause.REJECTED else UserError
                self.stop(ending(f"The judge {self._where}: {why}"))
            judgment = Judgment.failed(question.key, failure, account.usage)
        return judgment._replace(usage=account.usage)

    async def _reply(self, account: Account, request: Request) -> Reply:
        tries = refusals = 0
        while True:
            permit, account.first = account.first or await self._permit(request), None
            forms = self.parameters.forms
            result = await self._send(account, permit)
            if isinstance(result, Reply):
                self.parameters.accepted, self._has_worked = request, True
                self.errors_in_a_row = self._rows_given_up = 0
                self._refused_since = None
                return result
            if result.parameter and self.parameters.step_down(result, forms):
                continue
            if result.cause is Cause.RATE_LIMITED:
                refusals += 1
                self._check_refusals(result)
            elif result.cause in TRANSIENT and (self._reached or result.cause is not Cause.UNREACHABLE):
                self.errors_in_a_row += 1
                tries += tries_used_by(result)
                if tries >= self._run.settings.max_attempts:
                    raise self._give_up(result)
            else:
                raise self._final(result)
            backoff = min(FIRST_BACKOFF * 2 ** min(tries + refusals - 1, 10), LONGEST_BACKOFF) * random.uniform(0.5, 1)
            with contextlib.suppress(TimeoutError):
                await asyncio.wait_for(self._stopped.wait(), min(result.retry_after or backoff, LONGEST_RETRY_AFTER))

    async def _permit(self, request: Request) -> Permit:
        set_aside = await self._set_aside(request) if self._budget.cap else 0
        try:
            return Permit(request, set_aside, await self._pacer.acquire())
        except JudgeFailure:
            self._budget.give_back(set_aside)
            raise

    async def _set_aside(self, request: Request) -> float:
        """Wait for the most that the request could cost, for as long as other requests may yet leave that much."""
        async with self._budget_turn:
            while not self.reason:
                if not self.parameters.forms["max_tokens"]:
                    self.stop(UserError(NO_REPLY_LIMIT))
                elif not self._budget.awaits_first_bill:
                    try:
                        if await self._recorder.set_aside(worst := self._budget.worst(request)):
                            return worst
                    except UserError as error:
                        self.stop(error)
                await asyncio.sleep(0.05)
        raise stopped()

    async def _send(self, account: Account, permit: Permit) -> Reply | JudgeFailure:
        result: Reply | JudgeFailure | None = None  # it stays None if the request is abandoned
        request = self.parameters.shape(permit.request)
        try:
            result = await self._provider.send(request, self.parameters.build(request))
        except JudgeFailure as failure:
            result = failure
        finally:
            self._pacer.release(permit.ticket, result)
            self.parameters.caching.returned(request, answered=isinstance(result, Reply))
            self._budget.give_back(permit.set_aside)
            account.usage = account.usage.plus(self._budget.charge(permit.request, result))
        self._reached = self._reached or isinstance(result, Reply) or result.sent
        return result

    def _check_refusals(self, failure: JudgeFailure) -> None:
        self._refused_since = self._refused_since or time.monotonic()
        if (failure.retry_after or 0) > LONGEST_RETRY_AFTER:
            raise self.stop(
                RunStopped(f"{failure} It asks for a wait of {(failure.retry_after or 0) / 60:.0f} minutes.")
            )
        patience = FLEX_REFUSED_FOR if self._run.settings.service_tier else REFUSED_FOR
        if time.monotonic() - self._refused_since > patience:
            raise self.stop(RunStopped(f"{failure} It has refused every request for {patience} s."))

    def _give_up(self, failure: JudgeFailure) -> JudgeFailure:
        self._rows_given_up += 1
        silent = failure.cause is Cause.TIMEOUT and (self._rows_given_up >= FEW_ROWS or not self._has_worked)
        if failure.cause is Cause.UNREACHABLE or silent or self._rows_given_up >= DOWN_AFTER_ROWS:
            self.stop(RunStopped(f"The judge {self._run.judge.label} seems to be down. {failure}"))
        return failure

    def _final(self, failure: JudgeFailure) -> JudgeFailure:
        """A failure that no retry mends: the row's own, or one that every row would meet."""
        judge, where = self._run.judge, self._where
        if failure.cause is Cause.QUOTA:
            return self.stop(RunStopped(f"The judge {where}: {failure} Add credit, or wait for the quota to reset."))
        if failure.cause is Cause.FORBIDDEN and self._has_worked:
            self._rows_given_up += 1
            if self._rows_given_up < FEW_ROWS:
                return failure
        if failure.cause is Cause.SETUP:  # its text has the fix
            return self.stop(UserError(f"The judge {where}: {failure}"))
        if fix := FIXES.get(failure.cause):
            return self.stop(UserError(f"The judge {where}: {failure} {fix.format(key=key_variable(judge.provider))}"))
        return failure
