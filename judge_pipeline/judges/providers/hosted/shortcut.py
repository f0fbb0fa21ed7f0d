"""Sending the requests that litellm drafts over a plain connection, for a small share of the CPU that litellm takes."""

import json
from typing import Any

from yarl import URL

from judge_pipeline.judges.providers.connection import Connection, ToCompletion
from judge_pipeline.judges.providers.exchange import Reply, Request, read_completion
from judge_pipeline.judges.providers.hosted.native_replies import from_anthropic, from_gemini
from judge_pipeline.judges.providers.hosted.templates import HttpRequest, Shaped, Templates
from judge_pipeline.judges.providers.hosted.through_litellm import ThroughLiteLLM

CHAT = "/chat/completions"
ROUTES: dict[str, tuple[str, ToCompletion | None]] = {
    **dict.fromkeys(("azure", "groq", "mistral", "openai", "openrouter", "together_ai", "xai"), (CHAT, None)),
    "anthropic": ("/messages", from_anthropic),
    "gemini": (":generateContent", from_gemini),
}
"""For each provider whose replies can be read and priced without litellm, the end of its path and its reader."""


class Shortcut:
    """litellm drafts the first requests of each shape, and any with images. The rest are filled into a template."""

    def __init__(self, litellm: ThroughLiteLLM, provider: str, key: str, timeout: float) -> None:
        self._litellm, self._key, self._timeout = litellm, key, timeout
        self._path, self._to_completion = ROUTES[provider]
        self._templates = Templates()
        self._connections: dict[str, Connection] = {}

    async def send(self, request: Request, parameters: dict[str, Any]) -> Reply:
        shaped = Shaped.of(request, parameters)
        draft = self._templates.fill(shaped) if shaped else None
        if not draft:
            drafted = await self._litellm.send_or_draft(request, parameters, self._is_plain)
            if isinstance(drafted, Reply):
                return drafted
            draft = drafted
            if shaped:
                self._templates.learn(shaped, draft)
        if not (connection := self._connections.get(draft.url)):
            url, tls = URL(draft.url, encoded=True), self._litellm.tls
            connection = Connection(url, self._timeout, self._to_completion, tls, follow_redirects=True)
            self._connections[draft.url] = connection
        completion, headers = await connection.post(draft.body, draft.headers, request)
        return read_completion(completion, request, headers)

    async def close(self) -> None:
        for connection in self._connections.values():
            await connection.close()
        await self._litellm.close()

    def _is_plain(self, draft: HttpRequest) -> bool:
        """Whether it goes to the usual path with the fixed key, since a token that litellm fetches would expire."""
        url = URL(draft.url, encoded=True)
        if url.user or not url.path.endswith(self._path):
            return False
        if not any(self._key in text for text in (draft.url, *draft.headers.values())):
            return False
        # For a model that takes no schema, litellm asks for a tool call, and reads the verdict out of it.
        return self._path != CHAT or "tools" not in json.loads(draft.body)
