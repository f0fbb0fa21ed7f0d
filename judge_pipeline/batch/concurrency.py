"""How many requests may be in flight, when the user has not said."""

from collections import deque

MOST_IN_FLIGHT = 256
FIRST_WAVE = 4
QUEUE_RATIO = 2.5
"""Replies this many times slower than the best so far suggest a queue at the server."""
QUICK = 0.1
"""Seconds. Replies quicker than this grow the window no faster, and a rise smaller than this is no queue."""


class Window:
    """Triples each round trip, as TCP's slow start does, until latency shows that requests only wait longer."""

    def __init__(self, ceiling: int, timeout: float, now: float) -> None:
        self.size = float(min(FIRST_WAVE, ceiling))
        self.latency = 0.0
        """A moving average, in seconds."""
        self._ceiling = ceiling
        self._timeout = timeout
        self._finishes = deque([now], maxlen=32)
        self._round: list[float] = []
        self._best = float("inf")
        self._cut_at = float("-inf")
        self._before_cut: float | None = None
        self._queues = False

    def replied(self, sent: float, in_flight: int, now: float) -> None:
        latency = now - sent
        self.latency += (latency - self.latency) * (0.1 if self.latency else 1)
        self._finishes.append(now)
        if sent < self._cut_at:
            return
        if in_flight >= self.size / 2 and self._before_cut is None:
            step = 0.5 / self.size if self._queues else 2 * min(1, latency / QUICK)
            self.size = max(self.size, min(self.size + step, self._ceiling, self._safe_size()))
        self._round.append(latency)
        if len(self._round) >= min(max(8, self.size / 2), 64):
            self._review(sum(self._round) / len(self._round), now)

    def timed_out(self, sent: float, now: float) -> None:
        """Only if the replies that do come are slow too: a lone hang says nothing about load."""
        if sent >= self._cut_at and not 0 < self.latency < self._timeout / 4:
            self._queues = True
            self._halve(now)

    def _safe_size(self) -> float:
        """The size at which nothing times out even if the server is already doing all it can."""
        span = self._finishes[-1] - self._finishes[0]
        return 0.6 * self._timeout * (len(self._finishes) - 1) / span if span else self._ceiling

    def _review(self, mean: float, now: float) -> None:
        self._round.clear()
        if self._before_cut is not None:
            # Halving the window shortens a queue. If it did not, the rows or the provider just got slower.
            self._queues = mean < 0.8 * self._before_cut
            self._best = self._best if self._queues else mean
            self._before_cut = None
        self._best = min(self._best, mean)
        if mean > QUEUE_RATIO * self._best + QUICK:
            self._before_cut = mean
            self._halve(now)

    def _halve(self, now: float) -> None:
        self.size = max(1, self.size / 2)
        self._cut_at = now
        self._round.clear()
