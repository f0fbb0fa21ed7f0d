"""The gate that every request passes: it opens when there is room in flight and the rate allows."""

import asyncio
import math
from typing import NamedTuple

from judge_pipeline.engine.pacing.capacity import Gauge
from judge_pipeline.engine.pacing.in_flight_limit import FIRST_WAVE, Window, most_in_flight
from judge_pipeline.engine.pacing.per_second_limit import HeaderRate, Refusal, RefusalRate
from judge_pipeline.engine.pacing.slots import Slots
from judge_pipeline.engine.pacing.spacing import Spacing
from judge_pipeline.judges.failures import Cause, JudgeFailure, stopped
from judge_pipeline.judges.model import Capacity
from judge_pipeline.judges.providers.exchange import Reply

CATCH_UP = 0.005
"""Seconds by which a late timer may be made up, so that a busy event loop does not lower the rate."""


class Ticket(NamedTuple):
    sent: float
    number: int
    in_flight: int


class Pacer:
    def __init__(self, workers: int | None, timeout: float, shards: int, known: Capacity) -> None:
        """`known` is what the endpoint bore from all the shards of an earlier run."""
        self._loop = asyncio.get_running_loop()
        self._most = most_in_flight(workers, shards)
        self._shards, self._known = shards, known
        share = known._replace(in_flight=known.in_flight // shards)
        self._window = None if workers else Window(self._most, timeout, self._loop.time(), share.in_flight)
        self._gauge = Gauge(share)
        self._refusals = RefusalRate()
        self._slots = Slots()
        self._spacing = Spacing()
        self._headers = HeaderRate(shards)
        self._flying: dict[int, float] = {}
        """For each ticket in flight, by number, when the last request before it that was not refused was sent."""
        self._last_sent = -math.inf
        self._issued = 0
        self._last_due = 0.0
        self._turn = asyncio.Lock()
        self._changed = asyncio.Event()
        self._closed = False

    @property
    def in_flight(self) -> int:
        return len(self._flying)

    @property
    def capacity(self) -> Capacity:
        """For the next run. One with a fixed number of workers has not looked."""
        borne = self._gauge.capacity(self._slots.explain_refusals)
        return borne._replace(in_flight=borne.in_flight * self._shards) if self._window else self._known

    async def acquire(self) -> Ticket:
        """First come, first served. Every ticket must be released."""
        async with self._turn:
            while not self._closed:
                now, timer = self._loop.time(), None
                if self.in_flight < int(self._room):
                    due = max(self._last_due + 1 / self._rate(), self._refusals.paused_until)
                    if due <= now:
                        self._last_due = max(due, now - CATCH_UP)
                        self._flying[self._issued], self._last_sent = self._last_sent, now
                        self._issued += 1
                        return Ticket(now, self._issued - 1, self.in_flight)
                    timer = self._loop.call_at(due, self._changed.set)
                self._changed.clear()
                await self._changed.wait()
                if timer:
                    timer.cancel()
        raise stopped()

    def release(self, ticket: Ticket, result: Reply | JudgeFailure | None) -> None:
        now, previous = self._loop.time(), self._flying.pop(ticket.number)
        if isinstance(result, Reply):
            self._refusals.replied(ticket.sent)
            self._slots.replied()
            self._gauge.waited(ticket.number, ticket.in_flight, now - ticket.sent, answered=True)
            self._spacing.replied(ticket.sent - previous)
            self._headers.replied(result, self.in_flight, now - ticket.sent)
            if self._window:
                self._window.replied(ticket.sent, ticket.in_flight, now)
        elif result and result.cause is Cause.RATE_LIMITED:
            self._refused(ticket, previous, result.retry_after)
        elif result and result.cause is Cause.TIMEOUT and self._window:
            self._window.timed_out(ticket.sent, now)
            self._gauge.waited(ticket.number, ticket.in_flight, now - ticket.sent, answered=False)
        self._changed.set()

    def close(self) -> None:
        self._closed = True
        self._changed.set()

    @property
    def _room(self) -> float:
        """How many requests may be in flight."""
        return min(self._window.size if self._window else self._most, self._most_slots)

    @property
    def _most_slots(self) -> float:
        """Spacing gets the first chance to explain refusals, since under it a try at one more slot comes too soon."""
        return math.inf if self._spacing.explains_refusals and not self._slots.much_evidence else self._slots.most

    def _refused(self, ticket: Ticket, previous: float, retry_after: float | None) -> None:
        """Each kind of limit hears of every refusal, and says whether it explains them."""
        self._refusals.refused(Refusal(ticket.number, ticket.sent, retry_after or 0), self._loop.time())
        held = sum(number < ticket.number for number in self._flying)
        self._slots.refused(held, sent_since=self._issued - 1 - ticket.number)
        self._gauge.refused()
        self._spacing.refused(ticket.sent - previous)
        # The next request's gap counts from before this one.
        if self._last_sent == ticket.sent:
            self._last_sent = previous
        for number, follows in self._flying.items():
            if follows == ticket.sent:
                self._flying[number] = previous

    def _rate(self) -> float:
        explained = self._slots.explain_refusals or self._spacing.explains_refusals
        rate = min(self._spacing.per_second if explained else self._refusals.per_second, self._headers.per_second)
        if self._window and self._issued >= FIRST_WAVE and (latency := self._window.latency or self._known.latency):
            # Room is filled evenly, not in one burst of which a limiter would refuse the most.
            each_round_trip = min(2 * self._room, 1.25 * self._most_slots + 8, 4 * self.in_flight + 32)
            return min(rate, each_round_trip / latency)
        return rate
