"""Reading cases ahead of the judge, and finding out for each question whether it is answered, ours to ask, or taken."""

import asyncio
from collections.abc import Iterator

from judge_pipeline.datasets.cases import Case
from judge_pipeline.engine.judging.recorder import Recorder
from judge_pipeline.engine.judging.scoring import OpenCase, Scoring
from judge_pipeline.engine.stores import Stores
from judge_pipeline.store.records import Run

FIRST_CHUNK, LARGEST_CHUNK = 50, 2000
GROWTH = 8
"""As fast as the requests in flight may grow, or a distant database would hold them back."""
CHUNK_CHARACTERS = 10_000_000
MOST_WAITING = 4000
POLL = 0.1


class Lookahead:
    def __init__(self, run: Run, stores: Stores, recorder: Recorder, scoring: Scoring, cases: Iterator[Case]) -> None:
        self._run, self._stores, self._recorder, self._scoring = run, stores, recorder, scoring
        self._cases = cases
        self._size = FIRST_CHUNK
        self._waiting: list[OpenCase] = []
        """Cases with a question that another process, or an identical case of this one, is asking."""

    def hurry(self) -> None:
        """Take larger chunks. They start small, so that a slow process claims little that a fast one could ask."""
        self._size = min(GROWTH * self._size, LARGEST_CHUNK)

    def put_back(self, lost: list[OpenCase]) -> None:
        """For cases whose claims were lost."""
        self._waiting += lost

    async def next_chunk(self, buying: bool) -> list[OpenCase] | None:
        """Cases whose unanswered questions are all this process's to ask. None once no case is left.

        Unless `buying`, nothing is claimed, and only the cases that need no call come back.
        """
        chunk = await asyncio.to_thread(self._read) if len(self._waiting) < MOST_WAITING else []
        if not chunk:
            if not self._waiting:
                return None
            await asyncio.sleep(POLL)
            chunk, self._waiting = self._waiting, []
        wanted = [list(opened.questions) for opened in chunk]
        if buying:
            found, claimed = await self._recorder.claim(wanted)
            elsewhere = await asyncio.to_thread(self._stores.find_elsewhere, self._run, claimed)
        else:
            keys, claimed = {key for keys in wanted for key in keys}, set()
            found, elsewhere = await asyncio.to_thread(self._stores.find, self._run, keys)
        for judgment in elsewhere.values():
            self._recorder.add_judgment(judgment)
        found |= elsewhere
        ready = []
        for opened in chunk:
            opened.judgments = {key: found[key] for key in opened.questions if key in found}
            if claimed.issuperset(unanswered := opened.unanswered):
                claimed.difference_update(unanswered)
                ready.append(opened)
            elif buying:
                self._waiting.append(opened)
        return ready

    def _read(self) -> list[OpenCase]:
        chunk, characters = [], 0
        for case in self._cases:
            chunk.append(self._scoring.open(case))
            characters += len(case.task) + len(case.context) + sum(map(len, case.outputs))
            if len(chunk) >= self._size or characters > CHUNK_CHARACTERS:
                break
        return chunk
