"""Judging in rounds: go over the unfinished cases, wait for a batch to end, and go over the cases that were in it."""

import asyncio
import contextlib
import time
from collections.abc import Callable

import pandas as pd

from judge_pipeline.engine.batches.drafts import Drafts
from judge_pipeline.engine.batches.inbox import Inbox
from judge_pipeline.engine.batches.sorter import Sorter
from judge_pipeline.engine.batches.tracker import NoContact, Sighting
from judge_pipeline.engine.judging.budget import Budget
from judge_pipeline.engine.judging.lookahead import Lookahead
from judge_pipeline.engine.judging.runner import Runner
from judge_pipeline.engine.stores import Stores
from judge_pipeline.errors import RunStopped, UserError
from judge_pipeline.store.records import Run

FIRST_POLL, LONGEST_POLL = 0.5, 60


class Rounds:
    def __init__(
        self, run: Run, stores: Stores, runner: Runner, budget: Budget, ahead_of: Callable[[pd.DataFrame], Lookahead]
    ) -> None:
        self._run, self._runner, self._ahead_of = run, runner, ahead_of
        self.inbox = Inbox(run, stores)
        self._drafts = Drafts(run, self.inbox.own, budget, runner)
        self._left: dict[int, str] = {}
        self._given_up: set[str] = set()

    async def score(self, rows: pd.DataFrame) -> None:
        """If it leaves before each case is finished, the caller has the reason, and the run names what it awaits."""
        caller, pending = self._runner.caller, []
        try:
            pending = await self._rounds(rows)
        except UserError as error:
            caller.stop(error)
        if pending:
            caller.stop(RunStopped(self._why_left(pending)))
        if pending or (self._run.awaits and not isinstance(caller.reason, NoContact)):
            self.inbox.own.store.runs.update(self._run.id, awaits=" ".join(each.batch.name for each in pending))

    async def _rounds(self, rows: pd.DataFrame) -> list[Sighting]:
        """Returns the pending batches that it does not wait for."""
        caller, settings, due = self._runner.caller, self._run.settings, rows
        while True:
            await self._round(due)
            if caller.reason:
                return []
            pending = await asyncio.to_thread(self.inbox.pending, set(self._left.values()))
            own = any(each.batch.run_id == self._run.id for each in pending)
            if pending and (settings.no_wait or not (settings.batch_api or own)):
                return pending
            if not pending and not self._drafts.try_smaller:
                break
            waiting = {each.batch.name for each in await self._until_one_ends(pending)}
            if caller.reason:
                return []
            due = rows[rows["position"].isin([place for place, name in self._left.items() if name not in waiting])]
        if self._left:
            await self._round(rows[rows["position"].isin(list(self._left))], last=True)
        if not caller.reason:
            await asyncio.to_thread(self.inbox.tidy, self._given_up)
        if self._left:
            cancelled = self.inbox.cancelled and f"The batch {self.inbox.cancelled} was cancelled."
            caller.stop(self._drafts.hindrance or RunStopped(cancelled or "Some rows were not sent."))
        return []

    async def _round(self, rows: pd.DataFrame, last: bool = False) -> None:
        recorder = self._runner.recorder
        await self._runner.unless_abandoned(self.inbox.begin_round)
        sending = self._run.settings.batch_api and not (last or self.inbox.cancelled)
        self._drafts.try_smaller = False
        if sending:
            await asyncio.to_thread(self._drafts.begin_round)
        drafts = self._drafts if sending else None
        sorter = Sorter(self._run, self._ahead_of(rows), self._runner, self.inbox, drafts, last)
        await self._runner.score_all(sorter)
        self._runner.progress.waiting = ""
        recorder.take_up_again()
        await recorder.flush()
        gone_over = set(rows["position"].tolist())
        self._left = {place: name for place, name in self._left.items() if place not in gone_over} | sorter.left
        self._given_up |= sorter.given_up
        if not self._runner.caller.reason:
            await asyncio.to_thread(self.inbox.tidy)

    async def _until_one_ends(self, pending: list[Sighting]) -> list[Sighting]:
        """Returns those that are still pending. An outage is waited out, since the batches go on regardless."""
        progress, pause, count = self._runner.progress, FIRST_POLL, len(pending)
        while pending and len(pending) == count and not self._runner.caller.reason:
            progress.waiting = f"waiting for {_described(pending)}"
            next_look = time.monotonic() + pause
            while time.monotonic() < next_look and not self._runner.caller.reason:
                await asyncio.sleep(min(pause, 0.1))
            if not self._runner.caller.reason:
                with contextlib.suppress(NoContact):
                    pending = await self._runner.unless_abandoned(self.inbox.look_again, pending)
            pause = min(1.3 * pause, LONGEST_POLL)
        progress.waiting = ""
        return pending

    def _why_left(self, pending: list[Sighting]) -> str:
        others = sorted({each.batch.run_id for each in pending} - {self._run.id})
        if self._run.settings.no_wait or not others:
            return f"The others wait for {_described(pending)}."
        return (
            f"The others are already bought, in a pending batch of the run {others[0]}. Add --batch-api to wait "
            f"for it, or cancel it with `llm-judge batches cancel {others[0]}`."
        )


def _described(pending: list[Sighting]) -> str:
    answered, lines = sum(each.job.answered for each in pending), sum(each.batch.lines for each in pending)
    which = (
        f"the batch {pending[0].job.id or 'to show at the provider'}"
        if len(pending) == 1
        else f"{len(pending)} batches"
    )
    return f"{which} ({answered:,} of {lines:,} requests answered)"
