"""The rows still to be judged, and filling them in from what was already paid for."""

from collections import defaultdict
from collections.abc import Iterator

import pandas as pd

from judge_pipeline.batch.checkpoint import Checkpoint
from judge_pipeline.batch.stores import Stores
from judge_pipeline.store.records import Outcome, Run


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
    """In batches, outcomes from the checkpoint and then from other runs, taken off the backlog of `rows`."""
    if run.settings.output:
        checkpointed = Checkpoint(run.settings.output).outcomes(run.judge, rows["content_hash"])
        yield [each for outcome in checkpointed for each in backlog.settle(outcome)]
    if run.settings.no_reuse:
        return
    sources = [stores.of(run.experiment), *([stores.main()] if run.settings.baseline and not run.experiment else [])]
    for store in sources:
        for found in store.judgments.reusable(run, list(backlog.first)):
            yield [each for outcome in found for each in backlog.settle(outcome.copy_to(outcome.position))]


def _pairs(rows: pd.DataFrame) -> Iterator[tuple[str, int]]:
    return zip(rows["content_hash"].tolist(), rows["position"].tolist(), strict=True)
