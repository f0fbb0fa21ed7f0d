"""How many requests a second the provider allows, learned from its refusals and its headers."""

import math
from collections import deque
from typing import NamedTuple

from judge_pipeline.judges.providers.exchange import Reply
from judge_pipeline.judges.providers.limits import allowances

SLOWEST = 0.1
EVIDENCE = 100
"""Requests admitted between two refusals that measure the limit to about 1%."""
ROUGH_EVIDENCE = 15
SHORTEST_SPAN = 0.02


class Refusal(NamedTuple):
    sent: float
    admitted: int
    """Requests before this one that were not refused."""


class RefusalRate:
    """A limiter has less than one request to give at each refusal, so between two refusals it earned less than one
    request more than it admitted. That bounds its rate from just above: sending at the bound wastes no capacity, and
    draws about one refusal in `EVIDENCE` requests.
    """

    def __init__(self) -> None:
        self.per_second = math.inf
        self.paused_until = 0.0
        self._refusals: deque[Refusal] = deque()
        self._refused = 0
        self._evidence = 0
        self._replies_since = 0
        self._first_measure: float | None = None

    def refused(self, sent: float, number: int, retry_after: float | None, now: float) -> None:
        """`number` counts the requests sent before this one."""
        refusal = Refusal(sent, number - self._refused)
        self._refused += 1
        self._replies_since = 0
        if self._refusals and refusal.admitted <= self._refusals[-1].admitted and (retry_after or 0) > 1:
            self.paused_until = max(self.paused_until, now + (retry_after or 0))  # the door is shut for every row
        self._refusals.append(refusal)
        while len(self._refusals) > 2 and refusal.admitted - self._refusals[1].admitted >= EVIDENCE:
            self._refusals.popleft()
        anchor = self._refusals[0]
        if anchor is refusal:
            return
        self._evidence = max(0, refusal.admitted - anchor.admitted)
        self.per_second = max(SLOWEST, (self._evidence + 1) / max(sent - anchor.sent, SHORTEST_SPAN))
        if self._evidence >= ROUGH_EVIDENCE:
            self._first_measure = max(self._first_measure or 0, self.per_second)
            if self.per_second < 0.75 * self._first_measure:
                # A fixed limit would measure the same each time. Either it fell, or refusals come at any speed,
                # and slowing down would never end. Measuring again from above is right in both cases.
                self.per_second, self._first_measure = 1.5 * self._first_measure, None
                self._refusals.clear()

    def replied(self, sent: float) -> None:
        """Speeds up once a refusal is overdue, and the faster the less is known."""
        if not self._refusals or sent > self._refusals[-1].sent:
            self._replies_since += 1
            if self._replies_since > self._evidence + 1:
                self.per_second *= 1 + 1 / (self._evidence + 1)


class HeaderRate:
    """Spends what the headers say is left, then settles at the speed at which they say it comes back."""

    def __init__(self, shards: int) -> None:
        self.per_second = math.inf
        self._shards = shards
        self._used = {"requests": 1.0}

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
