"""Getting one reply: pacing, retries, and telling a bad row from a bad run."""

import asyncio
import contextlib
import random
import time
from dataclasses import dataclass

import orjson

from judge_pipeline.engine.budget import Budget, OutOfBudget, Usage, price_of
from judge_pipeline.engine.pacing.pacer import Pacer, Ticket
from judge_pipeline.errors import RunStopped, UserError
from judge_pipeline.judges.failures import Cause, JudgeFailure, stopped
from judge_pipeline.judges.parameters import Parameters
from judge_pipeline.judges.providers.exchange import Provider, Reply, Request
from judge_pipeline.judges.selection import key_variable
from judge_pipeline.scorers.scale.prompt import reply_schema
from judge_pipeline.store.records import Run

FIRST_BACKOFF = 0.25
LONGEST_BACKOFF = 30
LONGEST_RETRY_AFTER = 600
REFUSED_FOR = 120
"""Seconds of nothing but 429s after which the run stops."""
TRIES_PER_TIMEOUT = 3
"""A request that timed out may have been billed, so it uses up several tries."""
DOWN_AFTER_ROWS = 64
"""Rows in a row that use up their tries before the provider counts as down."""
FEW_ROWS = 8
"""The same for timeouts, which are slow to come, and for 403s."""
TRANSIENT = (Cause.PROVIDER_ERROR, Cause.TIMEOUT, Cause.UNREACHABLE)
FIXES = {
    Cause.KEY: "Check {key}.",
    Cause.FORBIDDEN: "Check {key}, and that it may use this model.",
    Cause.MODEL: "Check the model's name and the server's address.",
    Cause.UNREACHABLE: "Check the server's address, and that it is running.",
}


@dataclass(slots=True)
class Account:
    """One row's dealings with the provider."""

    usage: Usage
    set_aside: float
    ticket: Ticket | None
    """The row is admitted with a ticket for its first request."""

    def charge(self, amount: float) -> None:
        self.set_aside -= amount
        self.usage.charged += amount


class Caller:
    def __init__(self, run: Run, provider: Provider, earlier: Usage, any_judged: bool, usage: Usage) -> None:
        """`earlier` is what this shard's rows took in earlier launches. `usage` adds up this launch."""
        settings, schema = run.settings, reply_schema(run.judge, run.kind)
        price = price_of(provider, settings)
        spent = max(earlier.charged, price.of(earlier.input_tokens, earlier.output_tokens) if price else 0)
        left = settings.max_cost / settings.shards - spent if settings.max_cost else None
        self.budget = Budget(price, price is provider.price, left, len(orjson.dumps(schema)))
        self.pacer = Pacer(settings.workers, settings.timeout, settings.shards)
        self.parameters = Parameters(run.judge.temperature, schema)
        self.errors_in_a_row = 0
        self.reason: UserError | None = None
        """Why the run stopped."""
        self._run = run
        self._provider = provider
        self._usage = usage
        self._stopped = asyncio.Event()
        self._reached = False
        self._has_worked = any_judged
        self._rows_given_up = 0
        self._refused_since: float | None = None

    def stop(self, reason: UserError) -> JudgeFailure:
        """Send nothing more. Requests in flight are paid for, so they may finish."""
        self.reason = self.reason or reason
        self._stopped.set()
        self.pacer.close()
        return stopped()

    def out_of_budget(self) -> JudgeFailure:
        cap = self._run.settings.max_cost
        return self.stop(OutOfBudget(f"The next request could take the run past ${cap:g}. Raise --max-cost to go on."))

    async def ask(self, account: Account, request: Request) -> Reply:
        tries = refusals = 0
        while True:
            worst = await self._set_aside(account, request)
            ticket, account.ticket = account.ticket or await self.pacer.acquire(), None
            forms = self.parameters.forms
            result = await self._send(account, request, ticket)
            if isinstance(result, Reply):
                self._settle(account, result, worst)
                return result
            if result.cause is Cause.PARAMETER and self.parameters.step_down(result.parameter, forms):
                continue
            if result.cause is Cause.RATE_LIMITED:
                refusals += 1
                self._check_refusals(result)
            elif result.cause in TRANSIENT and (self._reached or result.cause is not Cause.UNREACHABLE):
                self.errors_in_a_row += 1
                tries += TRIES_PER_TIMEOUT if result.cause is Cause.TIMEOUT else 1
                account.charge(worst if result.cause is Cause.TIMEOUT else 0)
                if tries >= self._run.settings.max_attempts:
                    raise self._give_up(result)
            else:
                raise self._final(result)
            backoff = min(FIRST_BACKOFF * 2 ** min(tries + refusals - 1, 10), LONGEST_BACKOFF) * random.uniform(0.5, 1)
            with contextlib.suppress(TimeoutError):
                await asyncio.wait_for(self._stopped.wait(), min(result.retry_after or backoff, LONGEST_RETRY_AFTER))

    async def _set_aside(self, account: Account, request: Request) -> float:
        if self.budget.capped and not self.parameters.forms["max_tokens"]:
            raise self.stop(UserError("The provider takes no limit on a reply's length, so --max-cost cannot hold."))
        worst = self.budget.worst(request)
        while worst > account.set_aside and not self.budget.take(worst - account.set_aside):
            if not self.pacer.in_flight:
                raise self.out_of_budget()
            await asyncio.sleep(0.02)
        account.set_aside = max(account.set_aside, worst)
        return worst

    async def _send(self, account: Account, request: Request, ticket: Ticket) -> Reply | JudgeFailure:
        account.usage.calls += 1
        self._usage.calls += 1
        result: Reply | JudgeFailure | None = None
        try:
            result = await self._provider.send(request, self.parameters.build(request.max_tokens))
        except JudgeFailure as failure:
            result = failure
        finally:
            self.pacer.release(ticket, result)
        self._reached = self._reached or isinstance(result, Reply) or result.cause is not Cause.UNREACHABLE
        return result

    def _settle(self, account: Account, reply: Reply, worst: float) -> None:
        cost = self.budget.cost(reply)
        account.usage.add(reply, cost)
        self._usage.add(reply, cost)
        account.charge(worst if cost is None else cost)
        self.parameters.accepted = self._has_worked = True
        self.errors_in_a_row = self._rows_given_up = 0
        self._refused_since = None

    def _check_refusals(self, failure: JudgeFailure) -> None:
        self._refused_since = self._refused_since or time.monotonic()
        if (failure.retry_after or 0) > LONGEST_RETRY_AFTER:
            raise self.stop(
                RunStopped(f"{failure} It asks for a wait of {(failure.retry_after or 0) / 60:.0f} minutes.")
            )
        if time.monotonic() - self._refused_since > REFUSED_FOR:
            raise self.stop(RunStopped(f"{failure} It has refused every request for {REFUSED_FOR} s."))

    def _give_up(self, failure: JudgeFailure) -> JudgeFailure:
        self._rows_given_up += 1
        silent = failure.cause is Cause.TIMEOUT and (self._rows_given_up >= FEW_ROWS or not self._has_worked)
        if failure.cause is Cause.UNREACHABLE or silent or self._rows_given_up >= DOWN_AFTER_ROWS:
            self.stop(RunStopped(f"The judge {self._run.judge.label} seems to be down. {failure}"))
        return failure

    def _final(self, failure: JudgeFailure) -> JudgeFailure:
        """A failure that no retry mends: the row's own, or one that every row would meet."""
        judge = self._run.judge
        where = f"{judge.label} at {judge.endpoint}" if judge.endpoint else judge.label
        if failure.cause is Cause.QUOTA:
            return self.stop(RunStopped(f"The judge {where}: {failure} Add credit, or wait for the quota to reset."))
        if failure.cause is Cause.FORBIDDEN and self._has_worked:
            self._rows_given_up += 1
            if self._rows_given_up < FEW_ROWS:
                return failure
        if fix := FIXES.get(failure.cause):
            return self.stop(UserError(f"The judge {where}: {failure} {fix.format(key=key_variable(judge.provider))}"))
        return failure
