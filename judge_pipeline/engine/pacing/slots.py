"""Telling from its refusals that a provider limits the requests in flight, and not their rate."""

import math
from collections import deque

REMEMBERED = 24
"""Refusals, all of which must agree."""
LEAST_PATIENCE, MOST_PATIENCE = 4, 200
"""Replies to wait for, after a refusal, before trying one more slot."""


class Slots:
    """A provider with a fixed number of slots always refuses while it holds that many requests. A limit on the rate
    refuses at any number.
    """

    def __init__(self) -> None:
        self.explain_refusals = False
        self._held: deque[int] = deque(maxlen=REMEMBERED)
        self._most_on_the_way = 0
        self._replies_since = 0
        self._patience = LEAST_PATIENCE

    @property
    def much_evidence(self) -> bool:
        return len(self._held) >= REMEMBERED / 2

    @property
    def most(self) -> float:
        """What was held at the last refusal, and ever more while no other comes."""
        if not self.explain_refusals:
            return math.inf
        return self._held[-1] + (self._replies_since / self._patience) ** 2

    def refused(self, held: int, sent_since: int) -> None:
        """Of the requests in flight, `held` were sent before the refused one. `sent_since` were sent after it."""
        if self._held:
            self._patience = min(self._patience + 3 * self._replies_since, MOST_PATIENCE)
        self._replies_since = 0
        self._held.append(held)
        # Requests that are on the way together may overtake each other, which blurs the count.
        self._most_on_the_way = max(self._most_on_the_way, sent_since)
        fewest = min(self._held)
        blur = min(self._most_on_the_way / 2 + fewest / 50, fewest / 8)
        self.explain_refusals = fewest > 0 and max(self._held) - fewest <= blur

    def replied(self) -> None:
        self._replies_since += 1
