"""What the batches in any store have for a run's questions."""

from collections import defaultdict
from collections.abc import Collection
from functools import lru_cache
from typing import NamedTuple

from judge_pipeline.engine.batches.history import History
from judge_pipeline.engine.batches.tracker import Sighting, Tracker, usage_of
from judge_pipeline.engine.stores import Stores
from judge_pipeline.judges.batches.protocol import NO_RESULT, Job, Result
from judge_pipeline.judges.providers.exchange import Reply
from judge_pipeline.judges.questions import Usage
from judge_pipeline.store.batches import Batch, State
from judge_pipeline.store.records import Run

RESULTS_IN_HAND = 8
"""The batches whose results are kept in memory. Lines are in the order of the rows, so few are needed at a time."""


class Found(NamedTuple):
    """A question's newest line."""

    batch: str
    history: History
    result: Result | None = None
    """None while its batch is pending."""
    accepted: bool = False
    """Whether any line of its batch was answered."""


class Inbox:
    """It asks the provider about each batch once a round. The methods block, and raise `UserError`."""

    def __init__(self, run: Run, stores: Stores) -> None:
        self._run = run
        self.own = Tracker(run.judge, stores.of(run))
        self._others = [Tracker(run.judge, store) for store in stores.beside(run)]
        self._trackers: dict[str, Tracker] = {}
        self._sightings: dict[str, Sighting | None] = {}
        self._running: set[str] = set()
        self._results = lru_cache(RESULTS_IN_HAND)(self._fetch)
        self.usage = Usage()
        """That of the run's own batches which have been charged in this launch."""
        self.cancelled = ""
        """The provider's id of a batch of this run that was cancelled while this launch went on."""

    def begin_round(self) -> None:
        """Charge the run's batches that have ended, which frees the money that they had reserved."""
        self._sightings.clear()
        for batch in self.own.store.batches.open(self._run.id):
            self._trackers[batch.name] = self.own
            if batch.state is not State.ENDED and (seen := self._look(batch.name)) and seen.job.ended:
                self._results(batch.name)

    def find(self, keys: Collection[str]) -> dict[str, Found]:
        lines: dict[str, dict[str, str]] = defaultdict(dict)
        batches: list[Batch] = []
        for tracker in (self.own, *self._others):
            rows = tracker.store.batches.lines(keys)
            for key, name, history in rows:
                lines[name][key] = history
            for batch in filter(None, map(tracker.store.batches.get, {name for _, name, _ in rows})):
                if self._run.only_reuses in (None, batch.run_id):
                    self._trackers[batch.name] = tracker
                    batches.append(batch)
        found: dict[str, Found] = {}
        for batch in sorted(batches, key=lambda each: each.created_at, reverse=True):
            if wanted := {key: History.load(text) for key, text in lines[batch.name].items() if key not in found}:
                found |= self._found_in(batch, wanted)
        return found

    def pending(self, names: Collection[str]) -> list[Sighting]:
        """Of these batches and the run's own, those that had not ended when this round looked."""
        own = [each for each in self.own.store.batches.open(self._run.id) if each.state is not State.ENDED]
        self._trackers |= {each.name: self.own for each in own}
        known = [name for name in dict.fromkeys([*(each.name for each in own), *names]) if name in self._trackers]
        for each in own:  # one that was sent in this round has not been looked at
            self._sightings.setdefault(each.name, Sighting(each, Job(each.job_id)))
        found = (self._sightings.get(name) for name in known)
        return [each for each in found if each and not each.job.ended]

    def look_again(self, pending: Collection[Sighting]) -> list[Sighting]:
        """Those that are still pending."""
        for each in pending:
            if not each.job.cancelled:
                self._running.add(each.batch.name)
            self._sightings.pop(each.batch.name, None)
        return [seen for each in pending if (seen := self._look(each.batch.name)) and not seen.job.ended]

    def tidy(self, given_up: Collection[str] = ()) -> None:
        """Close the batches that nothing more is needed from. `given_up` has the keys that have failed for good."""
        batches = self.own.store.batches
        if given_up:
            batches.forget(given_up, [each.name for each in batches.open(self._run.id)])
        for name, tracker in self._trackers.items():
            tracker.close_if_done(name)

    def _look(self, name: str) -> Sighting | None:
        if name not in self._sightings:
            seen = self._sightings[name] = self._trackers[name].look(name)
            if seen and seen.job.cancelled and name in self._running and seen.batch.run_id == self._run.id:
                self.cancelled = seen.job.id
        return self._sightings[name]

    def _fetch(self, name: str) -> dict[str, Result] | None:
        seen = self._look(name)
        fetched = self._trackers[name].results(seen) if seen else None
        if not (seen and fetched):
            self._sightings[name] = None
            return None
        results, usage = fetched
        if seen.batch.run_id == self._run.id:
            self.usage = self.usage.plus(usage)
        return results

    def _found_in(self, batch: Batch, wanted: dict[str, History]) -> dict[str, Found]:
        seen = self._look(batch.name)
        if seen and not seen.job.ended:
            return {key: Found(batch.name, history) for key, history in wanted.items()}
        if not seen or (results := self._results(batch.name)) is None:
            return {}
        price, found = self._trackers[batch.name].price_for(batch), {}
        accepted = any(isinstance(each, Reply) for each in results.values())
        for key, history in wanted.items():
            result = results.get(key, NO_RESULT)
            usage = history.usage.plus(usage_of(result, price)) if isinstance(result, Reply) else history.usage
            paid_here = usage if batch.run_id == self._run.id else Usage()
            found[key] = Found(batch.name, history._replace(usage=paid_here), result, accepted)
        return found
