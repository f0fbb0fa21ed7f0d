"""Every provider that litellm serves. litellm takes seconds to import, so it is loaded only when it is needed."""

import asyncio
from collections.abc import Mapping
from functools import cached_property
from typing import TYPE_CHECKING, Any

from judge_pipeline.environment import extra_headers
from judge_pipeline.garbage import no_collections
from judge_pipeline.judges.model import JudgeModel, ModelFacts
from judge_pipeline.judges.providers.exchange import Reply, Request
from judge_pipeline.judges.providers.listing import Listing, bundled_table
from judge_pipeline.settings import RunOptions

if TYPE_CHECKING:
    from judge_pipeline.judges.providers.hosted.shortcut import Shortcut
    from judge_pipeline.judges.providers.hosted.through_litellm import ThroughLiteLLM


class Hosted:
    def __init__(
        self, judge: JudgeModel, base_url: str, key: str, options: RunOptions, sent_before: Mapping[str, Any]
    ) -> None:
        """`sent_before` has the parameters with which this judge has answered an earlier run, if it has."""
        self._judge, self._base_url, self._key, self._options = judge, base_url, key, options
        self._sent_before = sent_before
        self._headers = extra_headers()
        self._listing = Listing(bundled_table(), judge.provider, judge.model)
        self.price = self._listing.price
        self._sender: Shortcut | ThroughLiteLLM | None = None

    @cached_property
    def facts(self) -> ModelFacts:
        """Raises `UserError` if litellm does not know the provider, or would not send the reasoning effort."""
        listing, sent = self._listing, self._sent_before
        reasons = listing.reasons(self._judge.reasoning_effort)
        takes_temperature = "temperature" in sent if sent else self._litellm.takes_temperature
        return ModelFacts(listing.ends, listing.successor, reasons, samples=reasons and not takes_temperature)

    async def open(self) -> None:
        litellm = await asyncio.to_thread(lambda: self._litellm)
        from judge_pipeline.judges.providers.hosted.shortcut import ROUTES, Shortcut

        self._sender = litellm
        if self._judge.provider in ROUTES and self._key and litellm.only_translates:
            self._sender = Shortcut(litellm, self._judge.provider, self._key, self._options.reply_timeout)

    async def send(self, request: Request, parameters: dict[str, Any]) -> Reply:
        assert self._sender
        return await self._sender.send(request, parameters)

    async def close(self) -> None:
        if self._sender:
            await self._sender.close()

    @cached_property
    def _litellm(self) -> "ThroughLiteLLM":
        with no_collections():
            from judge_pipeline.judges.providers.hosted.through_litellm import ThroughLiteLLM

        return ThroughLiteLLM(self._judge, self._base_url, self._headers, self._options, priced=bool(self.price))
