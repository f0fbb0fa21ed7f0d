"""Prompt caching, for the providers that charge to write their cache and must be told what to put in it.

Only the text that every row shares is ever marked. The other providers cache it unasked, and for nothing.
"""

from collections import Counter
from dataclasses import replace
from typing import Any

import orjson

from judge_pipeline.judges.model import JudgeModel
from judge_pipeline.judges.providers.exchange import Request
from judge_pipeline.judges.providers.listing import Listing, bundled_table

CLAUDE_MARK = {"cache_control": {"type": "ephemeral"}}
OPENAI_MARK = {"prompt_cache_breakpoint": {"mode": "explicit"}}
ONLY_WHAT_IS_MARKED = {"prompt_cache_options": {"mode": "explicit"}}
"""Without this, OpenAI and Azure charge to cache each whole prompt, row and all."""
FEWEST_BYTES_PER_TOKEN = 2
"""Low, since a mark on a text that is too short to be cached costs nothing."""
UNMARKED_IN_A_BATCH = 32
"""A batch's lines may all be answered at once, so a small one could write the cache for each, and never read it."""


class Caching:
    """Marks a shared text when it is seen for the second time. Until that request is back, no other is marked, since
    each would pay to write the same text.
    """

    def __init__(self, judge: JudgeModel) -> None:
        self._mark: dict[str, Any] = {}
        self._shortest = 0
        self._seen = Counter[int]()
        self._writing = set[int]()
        self._written = set[int]()
        openai = judge.provider in ("openai", "azure")
        if openai or ("claude" in judge.model and judge.provider != "openai_compatible"):
            listing = Listing(bundled_table(), judge.provider, judge.model)
            if listing.charges_to_cache:
                self._mark = OPENAI_MARK if openai else CLAUDE_MARK
                self._shortest = FEWEST_BYTES_PER_TOKEN * listing.fewest_cached_tokens

    @property
    def parameters(self) -> dict[str, Any]:
        return ONLY_WHAT_IS_MARKED if self._mark is OPENAI_MARK else {}

    def mark(self, request: Request, in_a_batch: bool = False) -> Request:
        """Outside a batch, call `returned` with what comes back."""
        if not self._mark or len(request.shared.encode()) < self._shortest:
            return request
        self._seen[prefix := _prefix(request)] += 1
        if in_a_batch:
            marked = self._seen[prefix] > UNMARKED_IN_A_BATCH
        elif prefix in self._written:
            marked = True
        elif marked := self._seen[prefix] > 1 and prefix not in self._writing:
            self._writing.add(prefix)
        return replace(request, cache_mark=self._mark if marked else {})

    def returned(self, request: Request, answered: bool) -> None:
        if request.cache_mark is None:
            return
        prefix = _prefix(request)
        self._seen[prefix] -= not answered
        if request.cache_mark:
            self._writing.discard(prefix)
            if answered:
                self._written.add(prefix)


def _prefix(request: Request) -> int:
    """Providers put the reply's schema before the prompt, so another schema has another entry in the cache."""
    return hash((request.shared, orjson.dumps(request.schema)))
