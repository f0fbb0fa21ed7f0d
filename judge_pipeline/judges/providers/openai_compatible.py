"""Any server that speaks OpenAI's chat API, reached without litellm."""

from typing import TYPE_CHECKING, Any

import orjson
from yarl import URL

from judge_pipeline.environment import extra_headers
from judge_pipeline.errors import UserError
from judge_pipeline.judges.model import JudgeModel, ModelFacts, asks_for_reasoning
from judge_pipeline.judges.providers.exchange import Reply, Request, read_completion
from judge_pipeline.judges.providers.prices import Price

if TYPE_CHECKING:
    from judge_pipeline.judges.providers.connection import Connection


class OpenAICompatible:
    price: Price | None = None

    def __init__(self, judge: JudgeModel, base_url: str, api_key: str | None, timeout: float) -> None:
        self.facts = ModelFacts(reasons=asks_for_reasoning(judge.reasoning_effort))
        base = URL(base_url)
        path = base.path.rstrip("/").removesuffix("/chat/completions") + "/chat/completions"
        self._url = base.with_path(path, keep_query=True)
        self._model = judge.model
        self._timeout = timeout
        self._headers = {"content-type": "application/json"}
        if api_key and not base.user:
            self._headers["authorization"] = f"Bearer {api_key}"
        self._headers |= {name.lower(): value for name, value in extra_headers().items()}
        if base.user and "authorization" in self._headers:
            raise UserError("JUDGE_OPENAI_BASE_URL has a user, and JUDGE_HEADERS has Authorization. Keep one.")
        self._connection: Connection | None = None

    async def open(self) -> None:
        from judge_pipeline.judges.providers.connection import Connection  # a run without calls needs no aiohttp

        self._connection = self._connection or Connection(self._url, self._timeout)

    async def send(self, request: Request, parameters: dict[str, Any]) -> Reply:
        assert self._connection
        payload = orjson.dumps({"model": self._model, "messages": request.messages, **parameters})
        completion, headers = await self._connection.post(payload, self._headers, request)
        return read_completion(completion, request, headers)

    async def close(self) -> None:
        if self._connection:
            await self._connection.close()
