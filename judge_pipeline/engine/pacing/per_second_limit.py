"""How many requests a second the provider allows, learned from its refusals and its headers."""

import bisect
import math
from typing import NamedTuple

from judge_pipeline.judges.providers.exchange import Reply
from judge_pipeline.judges.providers.limits import allowances

SLOWEST = 0.1
EVIDENCE = 100
"""Requests admitted between two refusals that measure the limit to about 1%."""
FIRST_PROBE_GAP, LONGEST_PROBE_GAP = 60, 960
PROBE_ADMITTED, PROBE_REFUSALS = 5, 3
"""A probe is decided by whichever count is reached first."""
SHORTEST_SPAN = 0.02


class Refusal(NamedTuple):
    number: int
    """Counts the requests sent before this one."""
    sent: float
    retry_after: float


def _span(first: Refusal, last: Refusal) -> float:
    """Seconds in which the limiter earned what it admitted between two refusals.

    One that counts in fixed windows earns nothing until the wait that it names is over, which can halve the span.
    """
    span = last.sent - first.sent
    idle = min(max(first.retry_after - last.retry_after, 0), span / 2)
    return max(span - idle, SHORTEST_SPAN)


class RefusalRate:
    """A limiter has less than one request to give at each refusal, so between two refusals it earned what it admitted,
    to within one request. Sending a fraction of a request faster than that wastes no capacity, and draws about one
    refusal in `EVIDENCE` requests.

    An overloaded provider refuses at any speed, and slowing down for it would never end. So now and then a probe
    doubles the rate: a real limit answers with refusals at once, and is probed more and more rarely.
    """

    def __init__(self) -> None:
        self.per_second = math.inf
        self.paused_until = 0.0
        self._refusals: list[Refusal] = []
        """The recent ones, in the order they were sent, which need not be the order they came back in."""
        self._evidence = 0
        self._replies_since = 0
        self._probe: Refusal | None = None
        self._probed_from = 0.0
        self._probe_gap = self._next_probe = FIRST_PROBE_GAP

    def refused(self, refusal: Refusal, now: float) -> None:
        refusals = self._refusals
        self._replies_since = 0
        self._next_probe += 0 if refusals else refusal.number
        bisect.insort(refusals, refusal)
        if len(refusals) == 1:
            return
        if refusal.retry_after > 1 and not self._admitted_since(len(refusals) - 2):
            self.paused_until = max(self.paused_until, now + refusal.retry_after)  # the door is shut for every row
        if self._probe and not self._probe_ends(refusals.index(self._probe)):
            return
        while len(refusals) > 2 and self._admitted_since(1) >= EVIDENCE:
            del refusals[0]
        self._evidence = self._admitted_since(0)
        rate = max(SLOWEST, (self._evidence + 0.6) / _span(refusals[0], refusals[-1]))
        if not self._probed_from and self._evidence >= PROBE_ADMITTED:
            self._probed_from = rate
        if refusals[-1].number >= self._next_probe or rate < 0.75 * self._probed_from:
            self._probe, self._probed_from = refusals[-1], rate
        self.per_second = 2 * rate if self._probe else rate

    def replied(self, sent: float) -> None:
        """Speeds up once a refusal is overdue, and the faster the less is known."""
        if not self._refusals or sent > self._refusals[-1].sent:
            self._replies_since += 1
            if self._replies_since > self._evidence + 1:
                self.per_second *= 1 + 1 / (self._evidence + 1)

    def _admitted_since(self, index: int) -> int:
        return self._refusals[-1].number - self._refusals[index].number - (len(self._refusals) - 1 - index)

    def _probe_ends(self, start: int) -> bool:
        if self._admitted_since(start) >= PROBE_ADMITTED:
            del self._refusals[:start]
            self._probe_gap, self._next_probe = FIRST_PROBE_GAP, 0
        elif len(self._refusals) - 1 - start >= PROBE_REFUSALS:
            self._probe_gap = min(4 * self._probe_gap, LONGEST_PROBE_GAP)
            self._next_probe = self._refusals[-1].number + self._probe_gap
        else:
            return False
        self._probe = None
        return True


class HeaderRate:
    """Spends what the headers say is left, then settles at the speed at which they say it comes back."""

    def __init__(self, shards: int) -> None:
        self.per_second = math.inf
        self._shards = shards
        self._used: dict[str, float] = {}

    def replied(self, reply: Reply, in_flight: int, latency: float) -> None:
        rates = []
        for allowance in allowances(reply.headers):
            each = self._use(allowance.unit, reply)
            refill = (allowance.limit - allowance.remaining) / allowance.reset / each / self._shards
            spare = allowance.remaining / each / self._shards - in_flight
            if refill > 0:
                rates.append(max(refill + spare / max(1, 2 * latency), refill, SLOWEST))
        self.per_second = min(rates, default=math.inf)

    def _use(self, unit: str, reply: Reply) -> float:
        """A moving average of how much of this allowance one request takes."""
        tokens = {"input_tokens": reply.input_tokens or 1, "output_tokens": reply.output_tokens or 1}
        used = (tokens | {"tokens": sum(tokens.values()), "requests": 1})[unit]
        self._used[unit] = 0.9 * self._used.get(unit, used) + 0.1 * used
        return self._used[unit]
