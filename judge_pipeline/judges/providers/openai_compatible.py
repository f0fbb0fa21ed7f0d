"""A plain POST to any server that speaks OpenAI's chat API. It costs about a fiftieth of litellm's CPU a call."""

import json
from typing import Any

import aiohttp
import orjson
from yarl import URL

from judge_pipeline.environment import extra_headers, proxy_for
from judge_pipeline.errors import UserError
from judge_pipeline.judges.failures import Cause, JudgeFailure
from judge_pipeline.judges.model import JudgeModel, ModelFacts, asks_for_reasoning
from judge_pipeline.judges.providers.exchange import Reply, Request, read_completion
from judge_pipeline.judges.providers.http_errors import classify, read_bounded, unreachable
from judge_pipeline.judges.providers.prices import Price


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
        self._session: aiohttp.ClientSession | None = None

    async def send(self, request: Request, parameters: dict[str, Any]) -> Reply:
        self._session = self._session or self._connect()
        payload = orjson.dumps({"model": self._model, "messages": request.messages, **parameters})
        try:
            async with self._session.post(self._url, data=payload, allow_redirects=False) as response:
                raw = await read_bounded(response.content.iter_any())
        except TimeoutError:
            raise JudgeFailure(Cause.TIMEOUT, f"No reply within {self._timeout:g} s.", maybe_billed=True) from None
        except aiohttp.ClientConnectorError as error:
            raise unreachable(error) from None
        except aiohttp.ClientError as error:
            text = f"The connection broke ({type(error).__name__})."
            sent = not isinstance(error, aiohttp.ClientHttpProxyError)
            raise JudgeFailure(Cause.PROVIDER_ERROR, text, maybe_billed=sent, sent=sent) from None
        body = _json(raw)
        if response.status != 200 or not isinstance(body, dict) or not body.get("choices"):
            raise classify(response.status, raw.decode(errors="replace"), response.headers, request)
        return read_completion(body, request, response.headers)

    async def close(self) -> None:
        if self._session:
            await self._session.close()

    def _connect(self) -> aiohttp.ClientSession:
        # aiohttp's trust_env would look the proxy up again, in a thread, for every request.
        return aiohttp.ClientSession(
            connector=aiohttp.TCPConnector(limit=0),
            cookie_jar=aiohttp.DummyCookieJar(),
            headers=self._headers,
            proxy=proxy_for(self._url.scheme, self._url.host or ""),
            timeout=aiohttp.ClientTimeout(total=self._timeout),
        )


def _json(raw: bytes) -> Any:
    try:
        return json.loads(raw)  # not orjson, which refuses the half emoji that a judge may quote
    except (ValueError, RecursionError):
        return None
