"""The gate that every request passes: it opens when there is room in flight and the rate allows."""

import asyncio
from typing import NamedTuple

from judge_pipeline.engine.pacing.in_flight_limit import MOST_IN_FLIGHT, Window
from judge_pipeline.engine.pacing.per_second_limit import HeaderRate, Refusal, RefusalRate
from judge_pipeline.judges.failures import Cause, JudgeFailure, stopped
from judge_pipeline.judges.providers.exchange import Reply

CATCH_UP = 0.005
"""Seconds by which a late timer may be made up, so that a busy event loop does not lower the rate."""


class Ticket(NamedTuple):
    sent: float
    number: int
    in_flight: int


class Pacer:
    def __init__(self, workers: int | None, timeout: float, shards: int = 1) -> None:
        self.in_flight = 0
        self._loop = asyncio.get_running_loop()
        self._most = max(1, (workers or MOST_IN_FLIGHT) // shards)
        self._window = None if workers else Window(self._most, timeout, self._loop.time())
        self._refusals = RefusalRate()
        self._headers = HeaderRate(shards)
        self._issued = 0
        self._last_due = 0.0
        self._turn = asyncio.Lock()
        self._changed = asyncio.Event()
        self._closed = False

    async def acquire(self) -> Ticket:
        """First come, first served. Every ticket must be released."""
        async with self._turn:
            while not self._closed:
                now, timer = self._loop.time(), None
                if self.in_flight < (int(self._window.size) if self._window else self._most):
                    due = max(self._last_due + 1 / self._rate(), self._refusals.paused_until)
                    if due <= now:
                        self._last_due = max(due, now - CATCH_UP)
                        self.in_flight += 1
                        self._issued += 1
                        return Ticket(now, self._issued - 1, self.in_flight)
                    timer = self._loop.call_at(due, self._changed.set)
                self._changed.clear()
                await self._changed.wait()
                if timer:
                    timer.cancel()
        raise stopped()

    def release(self, ticket: Ticket, result: Reply | JudgeFailure | None) -> None:
        now = self._loop.time()
        if isinstance(result, Reply):
            self._refusals.replied(ticket.sent)
            self._headers.replied(result, self.in_flight - 1, now - ticket.sent)
            if self._window:
                self._window.replied(ticket.sent, ticket.in_flight, now)
        elif result and result.cause is Cause.RATE_LIMITED:
            self._refusals.refused(Refusal(ticket.number, ticket.sent), result.retry_after, now)
        elif result and result.cause is Cause.TIMEOUT and self._window:
            self._window.timed_out(ticket.sent, now)
        self.in_flight -= 1
        self._changed.set()

    def close(self) -> None:
        self._closed = True
        self._changed.set()

    def _rate(self) -> float:
        rate = min(self._refusals.per_second, self._headers.per_second)
        if self._window and self._window.latency:
            # A window that grows is filled evenly, not in one burst of which a limiter would refuse the most.
            return min(rate, 2 * self._window.size / self._window.latency)
        return rate
