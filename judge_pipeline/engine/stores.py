"""Which store holds a run, and where judgments are looked for."""

from collections.abc import Collection
from dataclasses import replace
from pathlib import Path

from judge_pipeline.environment import environment
from judge_pipeline.errors import RunDeleted, UserError
from judge_pipeline.judges.model import MOCK
from judge_pipeline.judges.questions import Judgment
from judge_pipeline.settings import Settings
from judge_pipeline.store.records import JudgedRun, Run
from judge_pipeline.store.store import Store

UNNAMED = "unnamed"
"""Stands for the experiment in the id of a run that has none."""

Found = dict[str, Judgment]


def is_unnamed(run_id: str) -> bool:
    """Whether this is the id of a run without an experiment, which only the cache holds."""
    return run_id.startswith(f"{UNNAMED}-")


def with_launch(stored: Run, settings: Settings) -> Run:
    """A stored run under one launch's settings and named baseline. The stored ones may be another launch's."""
    if settings.baseline:
        return replace(stored, settings=settings, baseline_id=settings.baseline, follows=False)
    return replace(stored, settings=settings)


class Stores:
    """The user's store, and the cache on this machine for runs without an experiment. Each opens on first use."""

    def __init__(self, lasting: bool = True, address: str | None = None, other_cache: Path | None = None) -> None:
        """`address` takes the place of `JUDGE_DB_PATH`.

        Unless `lasting`, the cache is temporary. The runs and judgments in `other_cache` are found too.
        """
        self._lasting = lasting
        self._other_cache = str(other_cache) if other_cache and other_cache.exists() else None
        self._main, self._cache = address or environment().db_path.get_secret_value(), environment().cache_path
        self._opened: dict[str | None, Store] = {}

    def main(self, create: bool = False) -> Store:
        return self._at(self._main, create)

    def of(self, run: Run, create: bool = False) -> Store:
        if run.experiment:
            return self.main(create)
        if self._other_cache and self._at(self._other_cache).runs.get(run.id):
            return self._at(self._other_cache)
        return self._at(self._cache if self._lasting else None, create)

    def run(self, run_id: str) -> Run:
        caches = [self._other_cache, self._cache] if is_unnamed(run_id) else []
        for address in filter(None, [*caches, self._main]):
            if run := self._at(address).runs.get(run_id):
                return run
        raise UserError(
            f"No run '{run_id}' in {self.main().database.label}. A partition is a run that was launched before: "
            "start a new one with the evaluate_file job, or check JUDGE_DB_PATH."
        )

    def named(self, reference: str) -> Run:
        """The run that a user means. One without an experiment goes by its whole id."""
        return self.run(reference) if is_unnamed(reference) else self.main().runs.find(reference)

    def all(self) -> list[Store]:
        return [self._at(address) for address in dict.fromkeys((self._other_cache, self._cache, self._main)) if address]

    def reload(self, run: Run) -> Run:
        """The run as it is stored now, with this launch's settings."""
        stored = self.of(run).runs.get(run.id)
        if stored is None:
            raise RunDeleted
        return with_launch(stored, run.settings)

    def baseline_of(self, run: Run) -> Run:
        return self.run(run.settings.baseline or "")

    def scores(self, run: Run) -> JudgedRun:
        """As much of a run as a comparison needs."""
        return self.of(run).frames.judged(run, "scores")

    def find(self, run: Run, keys: Collection[str]) -> tuple[Found, Found]:
        """The judgments that the run may reuse: those in its own store, and those that only another has."""
        found = self.of(run).judgments.find(keys, run.only_reuses)
        return found, self.find_elsewhere(run, [key for key in keys if key not in found])

    def find_elsewhere(self, run: Run, keys: Collection[str]) -> Found:
        """So that adding or dropping `--experiment` buys nothing again."""
        found: Found = {}
        for store in self.beside(run) if keys else ():
            found |= store.judgments.find(keys)
        return found

    def beside(self, run: Run) -> list[Store]:
        """The other stores whose judgments and batches the run may use."""
        if run.only_reuses or run.judge.provider == MOCK:
            return []
        return [store for store in self.all() if store is not self.of(run)]

    def in_batches(self, run: Run, keys: Collection[str]) -> set[str]:
        """The questions that have been bought in a batch, and have no judgment yet."""
        if run.only_reuses:
            own = {each.name for each in self.of(run).batches.all(run.id)}
            return {line.key for line in self.of(run).batches.lines(keys) if line.batch in own}
        return {line.key for store in (self.of(run), *self.beside(run)) for line in store.batches.lines(keys)}

    def close(self) -> None:
        for store in self._opened.values():
            store.database.close()

    def _at(self, address: str | None, create: bool = False) -> Store:
        store = self._opened.get(address)
        if store and create and address and store.database.temporary:
            store.database.close()
            store = None
        if store is None:
            variable = "JUDGE_DB_PATH" if address == self._main else "JUDGE_CACHE_PATH"
            store = self._opened[address] = Store.at(address, create, variable) if address else Store(None)
        return store
