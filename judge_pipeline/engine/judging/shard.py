"""One shard of a run: its share of the cases, judged on an event loop that a signal cannot break into."""

import asyncio
import threading
from collections.abc import Callable
from concurrent.futures import Future, wait
from functools import partial
from typing import TYPE_CHECKING, NamedTuple

import pandas as pd

from judge_pipeline.analysis.comparison.early_stop import EarlyStop
from judge_pipeline.datasets.source import Source
from judge_pipeline.engine.checkpoint import Checkpoint
from judge_pipeline.engine.judging.budget import Budget
from judge_pipeline.engine.judging.caller import Caller
from judge_pipeline.engine.judging.first_rows import FirstRows
from judge_pipeline.engine.judging.lookahead import Lookahead
from judge_pipeline.engine.judging.presence import presence
from judge_pipeline.engine.judging.progress import Progress
from judge_pipeline.engine.judging.recorder import Recorder
from judge_pipeline.engine.judging.runner import Runner
from judge_pipeline.engine.judging.scoring import Scoring
from judge_pipeline.engine.pacing.pacer import Pacer
from judge_pipeline.engine.rereading import CheckedSource
from judge_pipeline.engine.stores import Stores
from judge_pipeline.errors import UserError
from judge_pipeline.garbage import rare_collections
from judge_pipeline.judges.providers.prices import AT_HALF, BATCH
from judge_pipeline.judges.questions import Usage
from judge_pipeline.judges.selection import open_provider
from judge_pipeline.store.records import Run, Status

if TYPE_CHECKING:
    from judge_pipeline.engine.batches.rounds import Rounds

GRACE = 2.0
"""Seconds that requests in flight, which are paid for, get to finish after an interrupt."""


class ShardResult(NamedTuple):
    usage: Usage = Usage()
    stopped_by: UserError | None = None
    """Why the shard stopped before its last case, if it did."""


class Shard:
    def __init__(self, run: Run, source: Source, stores: Stores, index: int = 0, count: int = 1) -> None:
        self.run, self._source, self.stores, self._count = run, source, stores, count
        self._store = stores.of(run)
        rows = self._store.frames.progress(run.id)
        if count > 1:  # by content, so that identical cases meet in one shard
            rows = rows[rows["content_hash"].map(lambda text: int(text[:8], 16) % count) == index]
        self._todo = rows[~rows["ok"]]
        done = len(rows) - len(self._todo)
        self._progress = Progress(len(rows), done=done, earlier=done)
        self._interrupted = threading.Event()
        self._rounds: Rounds | None = None

    def judge(self, checkpoint: Checkpoint | None, show: Callable[[Progress], None]) -> ShardResult:
        """Signals arrive as exceptions wherever the main thread is, so that thread only waits."""
        if self._todo.empty and not (self.run.awaits or self._store.batches.all(self.run.id)):
            return ShardResult()
        result: Future[ShardResult] = Future()
        threading.Thread(target=self._work, args=(checkpoint, result), daemon=True).start()
        try:
            while not wait([result], 0.1).done:
                show(self._progress)
        finally:
            self._interrupted.set()
            wait([result])
        show(self._progress)
        return result.result()

    def _work(self, checkpoint: Checkpoint | None, result: Future[ShardResult]) -> None:
        try:
            with presence() as line_id, rare_collections():
                ending = asyncio.run(self._judge(checkpoint, line_id))
            result.set_result(ending)
        except BaseException as error:
            result.set_exception(error)

    async def _judge(self, checkpoint: Checkpoint | None, line_id: str) -> ShardResult:
        run, store = self.run, self._store
        provider = open_provider(run.judge, run.settings)
        budget = Budget(provider, run, store.ledger.spending(run.id))
        recorder = Recorder(run, store, budget, line_id)
        known = store.capacities.of(run.judge)
        pacer = Pacer(run.settings.workers, run.settings.reply_timeout, self._count, known)
        source, spent_before = CheckedSource(run, self._source), store.outcomes.unfinished(run.id)
        first_rows = FirstRows(has_worked=self._progress.earlier > 0, has_failed=bool(spent_before))
        caller = Caller(run, provider, pacer, budget, recorder, first_rows)
        runner = Runner(source, Scoring(run), caller, recorder, checkpoint, self._progress, spent_before)
        if run.judge.provider in AT_HALF[BATCH]:  # even a run of direct calls must not buy what a batch has bought
            from judge_pipeline.engine.batches.rounds import Rounds

            self._rounds = Rounds(run, self.stores, runner, budget, partial(self._lookahead, runner))
        saving = asyncio.create_task(recorder.keep_saving())
        watching = asyncio.create_task(self._watch(runner, saving))
        try:
            # A hard gate needs every row.
            early = run.settings.early_stop and not (run.settings.min_score or "must_pass" in run.columns)
            await (self._until_settled(runner) if early else self._score(runner, self._todo))
        finally:
            watching.cancel()
            recorder.finish()
            try:
                await saving
                if sent := caller.parameters.record():
                    store.runs.update(run.id, sent=sent)
                if pacer.capacity != known:
                    store.capacities.remember(run.judge, pacer.capacity)
            finally:
                await provider.close()
        in_batches = self._rounds.inbox.usage if self._rounds else Usage()
        return ShardResult(budget.spent.usage.plus(in_batches), caller.reason)

    async def _score(self, runner: Runner, rows: pd.DataFrame, buying: bool = True) -> None:
        if self._rounds and buying:
            await self._rounds.score(rows)
        else:
            await runner.score_all(self._lookahead(runner, rows), buying)

    def _lookahead(self, runner: Runner, rows: pd.DataFrame) -> Lookahead:
        return Lookahead(self.run, self.stores, runner.recorder, runner.scoring, runner.source.cases(rows))

    async def _until_settled(self, runner: Runner) -> None:
        """Take what is stored, and then judge in rounds.

        The outcome is looked at only when a whole round is in, so that quick replies count for no more than slow ones.
        """
        run, stores, left = self.run, self.stores, self._todo
        await self._score(runner, left, buying=False)
        await runner.recorder.flush()
        baseline, candidate = await asyncio.to_thread(list, map(stores.scores, (stores.baseline_of(run), run)))
        early_stop = EarlyStop(baseline, candidate, run.settings, run.settings.seed)
        for positions in early_stop.rounds():
            if runner.caller.reason:
                return
            if await asyncio.to_thread(lambda: early_stop.settled(stores.scores(run))):
                self._store.runs.update_unfinished(run.id, status=Status.STOPPED_EARLY)
                return
            due = left["content_hash"].isin(left["content_hash"][left["position"].isin(positions)])
            await self._score(runner, left[due])
            await runner.recorder.flush()
            left = left[~due]

    async def _watch(self, runner: Runner, saving: asyncio.Task[None]) -> None:
        """End the run on an interrupt, or on the loss of the store."""
        while not (self._interrupted.is_set() or saving.done()):
            await asyncio.sleep(0.05)
        runner.interrupt()
        await asyncio.sleep(GRACE)
        runner.abandon()
