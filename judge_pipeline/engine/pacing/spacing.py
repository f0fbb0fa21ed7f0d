"""Telling from its refusals that a provider allows no burst: each request must leave a gap after the last one."""

import math

TOGETHER = 0.002
"""Seconds. Requests that are sent closer than this are a burst."""
BLUR = 1.5
"""How many times longer than an admitted gap a refused one may be, since the network delays requests unevenly."""
MARGIN = 1.08
"""The gap that is left, over the longest that was refused."""
SHRINK = 0.999
"""Each reply shortens the gap by this factor, in case the limit has risen."""


class Spacing:
    """A limiter that allows bursts admits the first wave, whose requests leave together. One that does not refuses only
    requests that follow more closely than any that it has admitted. It also saves nothing up, so a rate just above its
    limit loses every second request, and the rate must stay just below.

    A request's gap is the time since the last one that was not refused.
    """

    def __init__(self) -> None:
        self._shortest_admitted = math.inf
        self._longest_refused = 0.0

    @property
    def explains_refusals(self) -> bool:
        return (
            TOGETHER < self._shortest_admitted < math.inf and 0 < self._longest_refused < BLUR * self._shortest_admitted
        )

    @property
    def per_second(self) -> float:
        return 1 / (MARGIN * self._longest_refused) if self.explains_refusals else math.inf

    def refused(self, gap: float) -> None:
        if gap < math.inf:
            self._longest_refused = max(self._longest_refused, gap)

    def replied(self, gap: float) -> None:
        self._shortest_admitted = min(self._shortest_admitted, gap)
        self._longest_refused *= SHRINK
