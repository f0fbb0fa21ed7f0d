"""How many requests may be in flight, when the user has not said."""

import contextlib
import sys
from collections import deque
from statistics import fmean
from typing import NamedTuple

MOST_IN_FLIGHT = 2048
OTHER_FILES = 128
"""File descriptors that are left for everything but requests."""
FIRST_WAVE = 4
STEP = 15
"""By how much each reply may grow the window."""
QUEUE_RATIO = 2.5
"""Replies this many times slower than when throughput last grew suggest a queue at the server."""
QUICK = 0.1
"""Seconds. A rise in latency smaller than this is no queue."""
ROUND_TRIP = 1.0
"""Seconds. Quicker replies grow the window no faster, so that a refusal is heard of before many more are earned."""


def most_in_flight(workers: int | None, shards: int) -> int:
    """One shard's share. Each request needs a socket, so the process's limit on open files is raised if it can be."""
    wanted = max(1, (workers or MOST_IN_FLIGHT) // shards)
    if sys.platform == "win32":
        return wanted
    import resource

    soft, hard = resource.getrlimit(resource.RLIMIT_NOFILE)
    needed = wanted + OTHER_FILES
    if soft == resource.RLIM_INFINITY or soft >= needed:
        return wanted
    with contextlib.suppress(ValueError, OSError):
        raised = needed if hard == resource.RLIM_INFINITY else min(needed, hard)
        resource.setrlimit(resource.RLIMIT_NOFILE, (raised, hard))
        soft = raised
    return min(wanted, max(FIRST_WAVE, soft - OTHER_FILES))


class Timing(NamedTuple):
    latency: float
    in_flight: int
    finished: float


class Window:
    """Grows up to tenfold a round trip, like TCP's slow start, until latency shows that requests only wait longer."""

    def __init__(self, ceiling: int, timeout: float, now: float, borne: int) -> None:
        self.size = float(min(max(FIRST_WAVE, borne), ceiling))
        self.latency = 0.0
        """A moving average, in seconds."""
        self._ceiling = ceiling
        self._timeout = timeout
        self._finishes = deque([now], maxlen=32)
        self._round: list[Timing] = []
        self._knee = float("inf")
        self._most_per_second = 0.0
        self._cut_at = float("-inf")
        self._before_cut: float | None = None
        self._queues = False

    def replied(self, sent: float, in_flight: int, now: float) -> None:
        """`in_flight` is as it was when the request was sent."""
        latency = now - sent
        self.latency += (latency - self.latency) * (0.1 if self.latency else 1)
        self._finishes.append(now)
        if sent < self._cut_at:
            return
        if in_flight >= self.size / 10 and self._before_cut is None:
            step = 0.5 / self.size if self._queues else STEP * min(1, latency / ROUND_TRIP)
            safe = self._safe_size(in_flight / max(latency, self.latency))
            self.size = max(self.size, min(self.size + step, self._ceiling, safe))
        self._round.append(Timing(latency, in_flight, now))
        if len(self._round) >= min(max(8, self._round[0].in_flight), 64):
            self._review(now)

    def timed_out(self, sent: float, now: float) -> None:
        """Only if the replies that do come are slow too: a lone hang says nothing about load."""
        if sent >= self._cut_at and not 0 < self.latency < self._timeout / 4:
            self._queues = True
            self._cut(self.size / 2, now)

    def _safe_size(self, per_second: float) -> float:
        """Even if the server is already doing all it can, this size makes no long queue, and nothing times out.

        `per_second` is what the latest reply shows the server to manage. Timeouts go by the slower count of replies.
        """
        span = self._finishes[-1] - self._finishes[0]
        in_time = 0.4 * self._timeout * (len(self._finishes) - 1) / span if span else self._ceiling
        return min(in_time, per_second * (10 * min(self._knee, self.latency) + QUICK))

    def _review(self, now: float) -> None:
        samples, self._round = self._round, []
        latency, level = fmean(each.latency for each in samples), fmean(each.in_flight for each in samples)
        if self._before_cut is not None:
            # Halving the window shortens a queue. If it did not, the rows or the provider just got slower.
            self._queues = latency < 0.75 * self._before_cut
            self._knee = self._knee if self._queues else latency
            self._before_cut = None
        per_second = (len(samples) - 1) / max(now - samples[0].finished, latency * len(samples) / self.size, 1e-9)
        if per_second > 1.3 * self._most_per_second:
            self._most_per_second, self._knee = per_second, latency
        if latency > QUEUE_RATIO * self._knee + QUICK:
            self._before_cut = latency
            self._cut(level / 2, now)

    def _cut(self, size: float, now: float) -> None:
        self.size = max(1, size)
        self._cut_at = now
        self._round.clear()
