"""One process's dealings with the store while it judges: claiming questions and money, and saving what is finished."""

import asyncio
import contextlib
import math
import time
from collections.abc import Callable, Collection, Iterable, Sequence
from typing import Any, TypeVar

from judge_pipeline.engine.judging.budget import Budget
from judge_pipeline.engine.judging.presence import has_died
from judge_pipeline.judges.questions import Judgment, Usage
from judge_pipeline.store.ledger import LEASE, Line
from judge_pipeline.store.records import PENDING, Outcome, Run
from judge_pipeline.store.store import Store

T = TypeVar("T")
INTERVAL = 0.2
RENEWAL = 1.0
LARGEST_GROUP = 20_000
STALLED = 3
"""Seconds. A pooler whose database has gone, like a cut cable, gives no error: the query just does not return."""
COMEBACK = 3
"""Seconds in which the other processes get to renew their lines, after an outage has let this one's run out."""


class Recorder:
    """Its transactions take turns, so that each writes a ledger line newer than the last."""

    def __init__(self, run: Run, store: Store, budget: Budget, line_id: str) -> None:
        self._run, self._store, self._budget, self.line_id = run, store, budget, line_id
        self._claims: set[str] = set()
        self._failures: dict[str, Judgment] = {}
        self._judgments: list[Judgment] = []
        self._outcomes: list[Outcome] = []
        self._saved_at = time.monotonic()
        self._saved_usage = Usage()
        self._renewed_at: float | None = None
        """By the wall clock, which goes on while a laptop sleeps."""
        self._unsure_until = 0.0
        self._doubtful: set[str] = set()
        """Claims that were held when the line ran out. Another process may have taken them over."""
        self._busy_since = math.inf
        self._turn = asyncio.Lock()
        self._done = asyncio.Event()

    @property
    def behind(self) -> bool:
        """Whether judging should pause, so that no more is bought than can be kept."""
        stalled = time.monotonic() - self._busy_since > STALLED
        return stalled or self._lapsed or self._store.database.away or len(self._outcomes) > LARGEST_GROUP

    @property
    def _lapsed(self) -> bool:
        return self._renewed_at is not None and time.time() - self._renewed_at > LEASE

    def still_holds(self, keys: Collection[str]) -> bool:
        """If not, the claims are given up, and the keys have to be looked up again."""
        if self._doubtful.isdisjoint(keys):
            return True
        self.release(keys)
        return False

    async def claim(self, wanted: Sequence[Sequence[str]]) -> tuple[dict[str, Judgment], set[str]]:
        """The judgments that these cases' keys have, and the keys that are now this process's to ask.

        A question that has failed here comes back with its failure, so that identical rows do not each pay for it.
        """
        async with self._turn:
            failed = {key: self._failures[key] for keys in wanted for key in keys if key in self._failures}
            if failed:
                wanted = [[key for key in keys if key not in failed] for keys in wanted]
            ledger, run = self._store.ledger, self._run
            found, claimed = await self._call(ledger.claim, self._line(), wanted, run.only_reuses, has_died)
            if time.monotonic() < self._unsure_until:
                claimed = set()
            self._claims |= claimed
            self._doubtful -= claimed
            return found | failed, claimed

    async def set_aside(self, amount: float) -> bool:
        """False if the money is not there now. Raises `RunStopped` if it never will be."""
        budget = self._budget
        if budget.take(amount):
            return True
        async with self._turn:
            line, in_flight = self._line(), budget.set_aside
            reserve = self._store.ledger.reserve
            reserved, held = await self._call(reserve, line, budget.cap, budget.price, in_flight + amount, has_died)
            budget.granted = line.spent.at_most + reserved
            if budget.take(amount):
                return True
        if not (in_flight or held):
            raise budget.exhausted()
        return False

    def add_judgment(self, judgment: Judgment) -> None:
        self._judgments.append(judgment)
        if judgment.cause:
            self._failures[judgment.key] = judgment._replace(usage=Usage())

    def put_off(self, pending: Judgment) -> None:
        """Until `take_up_again`, identical cases get this in place of a claim."""
        self._failures[pending.key] = pending

    def take_up_again(self) -> None:
        self._failures = {key: each for key, each in self._failures.items() if each.cause != PENDING}

    def release(self, keys: Iterable[str]) -> None:
        """Give up the claims to questions that this process will not ask now."""
        self._claims.difference_update(keys)

    def add_outcome(self, outcome: Outcome) -> None:
        self._outcomes.append(outcome)

    async def flush(self, alive: bool = True) -> None:
        async with self._turn:
            judgments, outcomes, self._judgments, self._outcomes = self._judgments, self._outcomes, [], []
            self._claims.difference_update(judgment.key for judgment in judgments)
            self._saved_usage = self._budget.spent.usage
            line = self._line() if alive else Line(self.line_id, self._run.id, spent=self._budget.spent, alive=False)
            self._saved_at = time.monotonic()
            await self._call(self._store.ledger.save, line, judgments, outcomes)

    async def keep_saving(self) -> None:
        """Until `finish`, and then give up all claims. Raises `RunStopped` if the database stays away."""
        while not self._done.is_set():
            if self._judgments or self._outcomes or time.monotonic() - self._saved_at > RENEWAL:
                await self.flush()
            with contextlib.suppress(TimeoutError):
                await asyncio.wait_for(self._done.wait(), INTERVAL)
        await self.flush(alive=False)

    def finish(self) -> None:
        self._done.set()

    def _line(self) -> Line:
        """Money that is not about to be used goes back, for other processes.

        Calls are counted when their judgments are saved, or those that a checkpoint brings back would count twice.
        """
        budget = self._budget
        budget.granted = min(budget.granted, budget.spent.at_most + 2 * budget.set_aside)
        reserved = max(budget.granted - budget.spent.at_most, budget.set_aside)
        spent = budget.spent._replace(usage=self._saved_usage)
        return Line(self.line_id, self._run.id, frozenset(self._claims), spent, reserved)

    async def _call(self, work: Callable[..., T], *arguments: Any) -> T:
        """`work` renews the line."""
        self._busy_since = time.monotonic()
        try:
            result = await asyncio.to_thread(work, *arguments)
        finally:
            self._busy_since = math.inf
        if self._lapsed:
            self._doubtful, self._unsure_until = set(self._claims), time.monotonic() + COMEBACK
        self._renewed_at = time.time()
        return result
