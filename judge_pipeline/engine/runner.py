"""Judging a backlog: rows go in as fast as the provider allows, and each is saved as it finishes."""

import asyncio
from collections.abc import AsyncIterator
from functools import partial
from itertools import islice
from typing import Any

from judge_pipeline.datasets.cases import Case
from judge_pipeline.engine.backlog import Backlog
from judge_pipeline.engine.budget import Usage
from judge_pipeline.engine.caller import Account, Caller
from judge_pipeline.engine.checkpoint import Checkpoint
from judge_pipeline.engine.outcomes import outcome_of
from judge_pipeline.engine.progress import Progress
from judge_pipeline.engine.recorder import Recorder
from judge_pipeline.engine.rereading import Source
from judge_pipeline.errors import UserError
from judge_pipeline.judges.failures import Cause, JudgeFailure
from judge_pipeline.judges.judge import Judge, Judgment
from judge_pipeline.judges.providers.exchange import Request
from judge_pipeline.store.records import Run
from judge_pipeline.store.store import Store

READ_AHEAD = 200
MOST_ROWS_IN_HAND = 8192
OUTAGE_ERRORS = 32
"""After this many errors in a row, no more than this many rows are in hand, so an outage fails few."""


class Runner:
    def __init__(
        self, run: Run, store: Store, caller: Caller, checkpoint: Checkpoint | None, progress: Progress
    ) -> None:
        self.recorder = Recorder(store, run.id, self._discovered)
        self._run = run
        self._caller = caller
        self._checkpoint = checkpoint
        self._progress = progress
        self._source = Source(run)
        self._judge = Judge(run.judge, run.kind)
        self._failed_before = {outcome.position: outcome for outcome in store.judgments.failures(run.id)}
        self._in_hand: set[asyncio.Task[None]] = set()
        self._row_finished = asyncio.Event()

    async def judge(self, backlog: Backlog) -> None:
        """Returns when each row is finished, or when the caller has stopped and nothing is left in flight."""
        async with asyncio.TaskGroup() as group:
            try:
                async for row in self._rows(backlog):
                    requests = self._judge.requests(row)
                    account = await self._admit(row, requests)
                    task = group.create_task(self._judge_row(row, requests, account, backlog))
                    self._in_hand.add(task)
                    task.add_done_callback(self._let_go)
            except UserError as error:
                self._caller.stop(error)
            except JudgeFailure:
                pass  # the caller has stopped, and holds the reason

    def abandon(self) -> None:
        """Give up on the requests in flight."""
        for task in self._in_hand:
            task.cancel()

    async def _rows(self, backlog: Backlog) -> AsyncIterator[Case]:
        rows = self._source.rows(backlog.by_position())
        while chunk := await asyncio.to_thread(list, islice(rows, READ_AHEAD)):
            for row in chunk:
                if self._source.check_due():
                    await asyncio.to_thread(self._source.check)
                yield row

    async def _admit(self, row: Case, requests: list[Request]) -> Account:
        caller = self._caller
        while self.recorder.behind and not caller.reason:
            await asyncio.sleep(0.02)
        while len(self._in_hand) >= (OUTAGE_ERRORS if caller.errors_in_a_row >= OUTAGE_ERRORS else MOST_ROWS_IN_HAND):
            await self._any_row_finishes()
        worst = sum(map(caller.budget.worst, requests))
        while not caller.budget.take(worst):
            if not self._in_hand:
                raise caller.out_of_budget()
            await self._any_row_finishes()
        before = self._failed_before.get(row.position)
        usage = Usage(**{name: getattr(before, name) for name in vars(Usage())}) if before else Usage()
        return Account(usage, worst, await caller.pacer.acquire())

    async def _judge_row(self, row: Case, requests: list[Request], account: Account, backlog: Backlog) -> None:
        result: Judgment | JudgeFailure
        try:
            result = await self._judge.judge(requests, partial(self._caller.ask, account))
        except JudgeFailure as failure:
            if failure.cause is Cause.STOPPED and not (account.usage.input_tokens or account.usage.charged):
                return
            result = failure
        finally:
            self._caller.budget.give_back(account.set_aside)
        outcome = outcome_of(row, result, account.usage)
        outcomes = backlog.settle(outcome)
        self.recorder.add(outcomes)
        self._progress.done += len(outcomes)
        self._progress.failed += len(outcomes) if outcome.cause else 0
        if self._checkpoint:
            try:
                self._checkpoint.append(self._run.judge, row.id, outcome)
            except UserError as error:
                self._caller.stop(error)

    async def _any_row_finishes(self) -> None:
        self._row_finished.clear()
        await self._row_finished.wait()

    def _let_go(self, task: asyncio.Task[None]) -> None:
        self._in_hand.discard(task)
        self._row_finished.set()

    def _discovered(self) -> dict[str, Any]:
        parameters = self._caller.parameters
        return {"sent": parameters.record(self._judge.max_tokens)} if parameters.accepted else {}
