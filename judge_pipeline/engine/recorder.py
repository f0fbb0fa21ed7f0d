"""Saving finished rows to the store in groups, a fraction of a second apart, while judging goes on."""

import asyncio
import contextlib
import math
import time
from collections.abc import Callable
from typing import Any

from judge_pipeline.store.records import Outcome
from judge_pipeline.store.store import Store

INTERVAL = 0.2
LARGEST_GROUP = 20_000
STALLED = 3
"""Seconds. A pooler whose database has gone, like a cut cable, gives no error: the save just does not return."""


class Recorder:
    def __init__(self, store: Store, run_id: str, facts: Callable[[], dict[str, Any]]) -> None:
        """`facts` gives the fields of the run that judging discovers, such as the parameters really sent."""
        self._store = store
        self._run_id = run_id
        self._facts = facts
        self._saved_facts: dict[str, Any] = {}
        self._waiting: list[Outcome] = []
        self._saving_since = math.inf
        self._turn = asyncio.Lock()
        self._done = asyncio.Event()

    @property
    def behind(self) -> bool:
        """Whether judging should pause, so that no more is bought than can be kept."""
        stalled = time.monotonic() - self._saving_since > STALLED
        return stalled or self._store.database.away or len(self._waiting) > LARGEST_GROUP

    def add(self, outcomes: list[Outcome]) -> None:
        self._waiting += outcomes

    async def flush(self) -> None:
        async with self._turn:
            group, self._waiting = self._waiting, []
            if group:
                self._saving_since = time.monotonic()
                await asyncio.to_thread(self._save, group, self._facts())
                self._saving_since = math.inf

    async def keep_saving(self) -> None:
        """Until `finish`. Raises `RunStopped` if the database stays away."""
        while not self._done.is_set():
            with contextlib.suppress(TimeoutError):
                await asyncio.wait_for(self._done.wait(), INTERVAL)
            await self.flush()
        await self.flush()

    def finish(self) -> None:
        self._done.set()

    def _save(self, group: list[Outcome], facts: dict[str, Any]) -> None:
        self._store.judgments.save(self._run_id, group)
        if facts and facts != self._saved_facts:
            self._store.runs.update(self._run_id, **facts)
            self._saved_facts = facts
