"""Which store holds a run."""

from functools import cached_property

from judge_pipeline.errors import UserError
from judge_pipeline.store.records import JudgedRun, Run
from judge_pipeline.store.store import Store

UNNAMED = "unnamed"
"""Stands for the experiment in the id of a run that has none."""


class Stores:
    """The user's store, and a scratch one for runs without an experiment. Each opens when it is first needed."""

    def __init__(self, scratch_address: str | None = None) -> None:
        self._scratch_address = scratch_address
        self._opened: list[Store] = []
        self._main: Store | None = None

    def main(self, create: bool = False) -> Store:
        if self._main is None or (create and self._main.database.temporary):
            self._main = Store.configured(create)
            self._opened.append(self._main)
        return self._main

    @cached_property
    def scratch(self) -> Store:
        self._opened.append(Store(self._scratch_address))
        return self._opened[-1]

    def of(self, experiment: str | None, create: bool = False) -> Store:
        return self.main(create) if experiment else self.scratch

    def run(self, run_id: str) -> Run:
        found = self.scratch.runs.get(run_id) if run_id.startswith(f"{UNNAMED}-") else None
        if run := found or self.main().runs.get(run_id):
            return run
        raise UserError(
            f"No run '{run_id}' in {self.main().database.label}. A partition is a run that was launched before: "
            "start a new one with the evaluate_file job, or check JUDGE_DB_PATH."
        )

    def scores(self, run: Run) -> JudgedRun:
        """As much of a run as a comparison needs."""
        return self.of(run.experiment).frames.judged(run, "scores")

    def close(self) -> None:
        for store in self._opened:
            store.database.close()
