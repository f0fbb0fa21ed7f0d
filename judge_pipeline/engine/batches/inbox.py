"""What the batches in any store have for a run's questions."""

import contextlib
import json
from collections.abc import Collection
from typing import NamedTuple

from judge_pipeline.engine.batches.history import History
from judge_pipeline.engine.batches.tracker import Rejected, Sighting, Tracker
from judge_pipeline.engine.stores import Stores
from judge_pipeline.judges.batches.protocol import Job
from judge_pipeline.judges.batches.results import UNANSWERED, Result, load_result, usage_of
from judge_pipeline.judges.questions import Usage
from judge_pipeline.store.batches import PENDING, Batch, BatchLine, State
from judge_pipeline.store.records import Run


class Found(NamedTuple):
    """A question's newest line."""

    batch: str
    own: bool
    """Whether it is this run that has paid for it."""
    history: History
    result: Result | None
    """None while its batch is pending."""


class Inbox:
    """It asks the provider about each batch once a round. The methods block, and raise `UserError`."""

    def __init__(self, run: Run, stores: Stores) -> None:
        self._run = run
        self.own = Tracker(run.judge, stores.of(run))
        self._others = [Tracker(run.judge, store) for store in stores.beside(run)]
        self._trackers: dict[str, Tracker] = {}
        self._pending: dict[str, Sighting] = {}
        self._running: set[str] = set()
        self._buyers = {run.id}
        """The runs whose lines this launch may have used."""
        self.usage = Usage()
        """That of the run's own batches which have been charged in this launch."""
        self.cancelled = ""
        """The provider's id of a batch of this run that was cancelled while this launch waited for it."""

    def begin_round(self) -> None:
        """Collect the run's batches that have ended, which frees the money that they had reserved."""
        self._pending.clear()
        for batch in self.own.store.batches.open(self._run.id):
            if batch.state is State.FETCHED:
                self.own.clear_up(batch)
            else:
                self._update(batch.name, self.own)

    def find(self, keys: Collection[str]) -> dict[str, Found]:
        lines = [each for tracker in (self.own, *self._others) for each in self._lines(keys, tracker)]
        lines.sort(key=lambda each: each[1].created_at)
        return {line.key: self._found(line, batch) for line, batch in lines}

    def pending(self, names: Collection[str]) -> list[Sighting]:
        """Of these batches and the run's own, those that had not ended when this round looked."""
        for batch in self.own.store.batches.all(self._run.id, PENDING):  # some were sent since
            self._trackers[batch.name] = self.own
            self._pending.setdefault(batch.name, Sighting(batch, Job(batch.job_id)))
        return [seen for name, seen in self._pending.items() if name in names or seen.batch.run_id == self._run.id]

    def look_again(self, pending: Collection[Sighting]) -> list[Sighting]:
        """Those that are still pending."""
        self._running.update(each.batch.name for each in pending if not each.job.cancelled)
        for each in pending:
            self._update(each.batch.name, self._trackers[each.batch.name])
        return [self._pending[each.batch.name] for each in pending if each.batch.name in self._pending]

    def tidy(self, given_up: Collection[str] = ()) -> None:
        """Drop the lines that have served. `given_up` has the keys that have failed for good."""
        store = self.own.store
        for run in filter(None, map(store.runs.get, self._buyers)):
            store.batches.drop_answered(run.id, run.only_reuses)
        store.batches.forget(self._run.id, given_up)

    def _lines(self, keys: Collection[str], tracker: Tracker) -> list[tuple[BatchLine, Batch]]:
        """Those that the run may use, once their batches are up to date."""
        batches = tracker.store.batches
        found = map(batches.get, {line.batch for line in batches.lines(keys)})
        usable = {each.name: each for each in found if each and self._run.only_reuses in (None, each.run_id)}
        for name, batch in usable.items():
            self._buyers.add(batch.run_id)
            if batch.state in PENDING and name not in self._pending:
                self._update(name, tracker)
        return [(line, usable[line.batch]) for line in batches.lines(keys) if line.batch in usable] if usable else []

    def _update(self, name: str, tracker: Tracker) -> None:
        """Ask the provider, and collect the batch if it has ended."""
        seen = tracker.look(name)
        self._pending.pop(name, None)
        batch = tracker.store.batches.get(name)
        own = bool(batch and batch.run_id == self._run.id)
        if batch and own and batch.cancelled and name in self._running:
            self.cancelled = batch.job_id or name
        if seen and not seen.job.ended:
            self._trackers[name], self._pending[name] = tracker, seen
        elif seen and own:
            self.usage = self.usage.plus(tracker.collect(seen))
        elif seen:
            with contextlib.suppress(Rejected):  # its questions are simply free again
                tracker.collect(seen)

    def _found(self, line: BatchLine, batch: Batch) -> Found:
        own, history = batch.run_id == self._run.id, History.load(line.history)
        if batch.name in self._pending and not line.result:
            return Found(batch.name, own, history, None)
        result = load_result(*json.loads(line.result)) if line.result else UNANSWERED
        paid = history.usage.plus(usage_of(result)) if own else Usage()
        return Found(batch.name, own, history._replace(usage=paid), result)
