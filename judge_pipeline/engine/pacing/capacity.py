"""Measuring what an endpoint bears, so that the next run need not find it out again."""

from statistics import fmean

from judge_pipeline.engine.pacing.in_flight_limit import FIRST_WAVE
from judge_pipeline.judges.model import Capacity

LONGEST_QUEUE = 2
"""How many times slower than the first wave replies may be at the number in flight that is remembered."""


class Gauge:
    def __init__(self, known: Capacity) -> None:
        self._known = known
        self._first_wave: list[float] = []
        self._count = self._peak = self._in_flight = 0
        self._seconds = 0.0
        self._refused = self._timed_out = False

    def waited(self, number: int, in_flight: int, seconds: float, answered: bool) -> None:
        """For a request that was answered or timed out. `number` and `in_flight` are as they were when it was sent."""
        self._count += 1
        self._in_flight += in_flight
        self._seconds += seconds
        self._timed_out |= not answered
        if answered:
            self._peak = max(self._peak, in_flight)
            if number < FIRST_WAVE:
                self._first_wave.append(seconds)

    def refused(self) -> None:
        self._refused = True

    def capacity(self, limits_slots: bool) -> Capacity:
        """Nothing for a provider that limits the rate, since a quick start would only earn more refusals."""
        if self._refused and not limits_slots:
            return Capacity()
        if not self._first_wave:
            return Capacity() if self._timed_out else self._known
        latency, tolerable = self._seconds / self._count, LONGEST_QUEUE * fmean(self._first_wave)
        queued = latency > tolerable
        if self._count < self._known.in_flight and not (queued or self._refused or self._timed_out):
            return self._known  # too few requests to put it to the test
        # With a queue, latency grows in step with the number in flight.
        in_flight = int(self._in_flight / self._count * tolerable / latency) if queued else self._peak
        return Capacity(in_flight, latency) if in_flight > 2 * FIRST_WAVE else Capacity()
