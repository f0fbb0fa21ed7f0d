"""The rows still to be judged, and filling them in from what was already paid for."""

from collections import defaultdict
from collections.abc import Iterator
from itertools import chain, islice

import pandas as pd

from judge_pipeline.engine.checkpoint import Checkpoint
from judge_pipeline.engine.finished import finished_outcomes
from judge_pipeline.engine.stores import Stores
from judge_pipeline.scorers.spec import MOCK
from judge_pipeline.store.records import Outcome, Run
from judge_pipeline.store.store import Store

BATCH = 10_000


class Backlog:
    """Rows with the same text are judged once, as the first of them."""

    def __init__(self, rows: pd.DataFrame) -> None:
        """`rows` has `position` and `content_hash`."""
        repeated = rows["content_hash"].duplicated()
        self.first: dict[str, int] = dict(_pairs(rows[~repeated]))
        self._twins: defaultdict[str, list[int]] = defaultdict(list)
        for content_hash, position in _pairs(rows[repeated]):
            self._twins[content_hash].append(position)

    def by_position(self) -> dict[int, str]:
        return {position: content_hash for content_hash, position in self.first.items()}

    def settle(self, outcome: Outcome) -> list[Outcome]:
        """The outcome for each waiting row with this text. Those rows stop waiting, unless it is a failure."""
        position = self.first.get(outcome.content_hash)
        if position is None:
            return []
        if not outcome.cause:
            del self.first[outcome.content_hash]
        own = outcome if outcome.position == position else outcome._replace(position=position)
        return [own, *map(outcome.copy_to, self._twins.get(outcome.content_hash, ()))]


def already_paid(run: Run, rows: pd.DataFrame, backlog: Backlog, stores: Stores) -> Iterator[list[Outcome]]:
    """In batches, outcomes from the checkpoint, other runs and the output file, taken off the backlog of `rows`."""
    if run.settings.output:
        checkpointed = Checkpoint(run.settings.output).outcomes(run.judge, rows["content_hash"])
        yield [each for outcome in checkpointed for each in backlog.settle(outcome)]
    if run.settings.no_reuse:
        return
    for found in chain(_from_stores(run, backlog, stores), _from_output(run, backlog)):
        yield [each for outcome in found for each in backlog.settle(outcome.copy_to(outcome.position))]


def _from_stores(run: Run, backlog: Backlog, stores: Stores) -> Iterator[list[Outcome]]:
    """A run without an experiment reads the user's store too, unless its judge is free anyway."""
    yield from stores.of(run.experiment).judgments.reusable(run, list(backlog.first))
    if backlog.first and not run.experiment and run.judge.provider != MOCK:
        with Store.configured(write=False) as store:
            yield from store.judgments.reusable(run, list(backlog.first))


def _from_output(run: Run, backlog: Backlog) -> Iterator[list[Outcome]]:
    if backlog.first and run.settings.resume and run.settings.output:
        outcomes = finished_outcomes(run)
        yield from iter(lambda: list(islice(outcomes, BATCH)), [])


def _pairs(rows: pd.DataFrame) -> Iterator[tuple[str, int]]:
    return zip(rows["content_hash"].tolist(), rows["position"].tolist(), strict=True)
