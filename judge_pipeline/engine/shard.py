"""One shard of a run: its share of the rows, judged on an event loop that a signal cannot break into."""

import asyncio
import threading
from collections.abc import Callable, Iterator
from concurrent.futures import Future, wait

import pandas as pd

from judge_pipeline.analysis.comparison.early_stop import EarlyStop
from judge_pipeline.engine.backlog import Backlog
from judge_pipeline.engine.budget import Usage
from judge_pipeline.engine.caller import Caller
from judge_pipeline.engine.checkpoint import Checkpoint
from judge_pipeline.engine.progress import Progress
from judge_pipeline.engine.runner import Runner
from judge_pipeline.engine.stores import Stores
from judge_pipeline.errors import RunStopped, UserError
from judge_pipeline.judges.selection import open_provider
from judge_pipeline.store.records import Run, Status

GRACE = 2.0
"""Seconds that requests in flight, which are paid for, get to finish after an interrupt."""


class Shard:
    def __init__(self, run: Run, index: int, stores: Stores, checkpoint: Checkpoint | None, usage: Usage) -> None:
        self._run, self._checkpoint, self._usage = run, checkpoint, usage
        self._store = stores.of(run.experiment)
        rows = self._store.frames.progress(run.id)
        if run.settings.shards > 1:
            # By content, so that identical rows meet in one shard, and no shard's share depends on another's progress.
            rows = rows[rows["content_hash"].map(lambda text: int(text[:8], 16) % run.settings.shards) == index]
        self._earlier = Usage(**{name: rows[name].sum() for name in ("charged", "input_tokens", "output_tokens")})
        self._any_judged = bool(rows["ok"].any())
        self._todo = rows[~rows["ok"]]
        self._early_stop = _early_stop(run, stores) if run.settings.early_stop and len(self._todo) else None
        self._progress = Progress(len(self._todo))
        self._interrupted = threading.Event()

    def judge(self, show: Callable[[Progress], None]) -> UserError | None:
        """Returns why the shard stopped before its last row, if it did.

        Signals arrive as exceptions wherever the main thread is, so that thread only waits.
        """
        if self._todo.empty:
            return None
        result: Future[UserError | None] = Future()
        threading.Thread(target=self._work, args=(result,), daemon=True).start()
        try:
            while not wait([result], 0.1).done:
                show(self._progress)
        finally:
            self._interrupted.set()
            wait([result])
        show(self._progress)
        return result.result()

    def _work(self, result: Future[UserError | None]) -> None:
        try:
            result.set_result(asyncio.run(self._judge()))
        except BaseException as error:
            result.set_exception(error)

    async def _judge(self) -> UserError | None:
        provider = open_provider(self._run.judge, self._run.kind, self._run.settings)
        caller = Caller(self._run, provider, self._earlier, self._any_judged, self._usage)
        runner = Runner(self._run, self._store, caller, self._checkpoint, self._progress)
        saving = asyncio.create_task(runner.recorder.keep_saving())
        watching = asyncio.create_task(self._watch(caller, runner, saving))
        try:
            for rows in self._rounds():
                if caller.reason or rows.empty or await self._settled(runner):
                    break
                await runner.judge(Backlog(rows))
        finally:
            watching.cancel()
            runner.recorder.finish()
            try:
                await saving
            finally:
                await provider.close()
        return caller.reason

    def _rounds(self) -> Iterator[pd.DataFrame]:
        left = self._todo
        for positions in self._early_stop.rounds() if self._early_stop else ():
            due = left["content_hash"].isin(left["content_hash"][left["position"].isin(positions)])
            if due.any():
                yield left[due]
            left = left[~due]
        yield left

    async def _settled(self, runner: Runner) -> bool:
        """Asked only when a whole round is in, so that quick replies count for no more than slow ones."""
        if self._early_stop is None:
            return False
        await runner.recorder.flush()
        settled = self._early_stop.settled(self._store.frames.judged(self._run, "scores"))
        if settled:
            self._store.runs.update(self._run.id, status=Status.STOPPED_EARLY)
        return settled

    async def _watch(self, caller: Caller, runner: Runner, saving: asyncio.Task[None]) -> None:
        while not (self._interrupted.is_set() or saving.done()):
            await asyncio.sleep(0.05)
        caller.stop(RunStopped("The run was interrupted."))
        await asyncio.sleep(GRACE)
        runner.abandon()


def _early_stop(run: Run, stores: Stores) -> EarlyStop:
    baseline = stores.scores(stores.run(run.settings.baseline or ""))
    return EarlyStop(baseline, stores.scores(run), run.settings, run.settings.seed)
