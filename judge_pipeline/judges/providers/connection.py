"""A plain POST of a finished request, and the naming of whatever goes wrong with it."""

import json
import ssl
from collections.abc import Callable, Mapping
from typing import Any

import aiohttp
from yarl import URL

from judge_pipeline.environment import proxy_for
from judge_pipeline.judges.failures import Cause, JudgeFailure
from judge_pipeline.judges.providers.exchange import Request
from judge_pipeline.judges.providers.http_errors import classify, read_bounded, unreachable

ToCompletion = Callable[[Any], dict[str, Any]]
"""Turns a provider's own reply into a chat completion."""


class Connection:
    """A pool of connections to one address."""

    def __init__(
        self,
        url: URL,
        timeout: float,
        to_completion: ToCompletion | None = None,
        tls: ssl.SSLContext | bool = True,
        follow_redirects: bool = False,
    ) -> None:
        self._url, self._timeout = url, timeout
        self._to_completion = to_completion
        self._follow_redirects = follow_redirects
        # aiohttp's trust_env would look the proxy up again, in a thread, for every request.
        self._session = aiohttp.ClientSession(
            connector=aiohttp.TCPConnector(limit=0, ssl=tls),
            cookie_jar=aiohttp.DummyCookieJar(),
            proxy=proxy_for(url.scheme, url.host or ""),
            timeout=aiohttp.ClientTimeout(total=timeout),
        )

    async def post(
        self, payload: bytes, headers: Mapping[str, str], request: Request
    ) -> tuple[dict[str, Any], Mapping[str, str]]:
        """The reply as a chat completion, and its headers. Raises `JudgeFailure` for anything else."""
        posting = self._session.post(self._url, data=payload, headers=headers, allow_redirects=self._follow_redirects)
        try:
            async with posting as response:
                raw = await read_bounded(response.content.iter_any())
        except TimeoutError:
            raise JudgeFailure(Cause.TIMEOUT, f"No reply within {self._timeout:g} s.", maybe_billed=True) from None
        except aiohttp.ClientConnectorError as error:
            raise unreachable(error) from None
        except aiohttp.ClientError as error:
            text = f"The connection broke ({type(error).__name__})."
            sent = not isinstance(error, aiohttp.ClientHttpProxyError)
            raise JudgeFailure(Cause.PROVIDER_ERROR, text, maybe_billed=sent, sent=sent) from None
        if response.status == 200 and (completion := self._completion(raw)):
            return completion, response.headers
        raise classify(response.status, raw.decode(errors="replace"), response.headers, request)

    async def close(self) -> None:
        await self._session.close()

    def _completion(self, raw: bytes) -> dict[str, Any] | None:
        try:
            body: dict[str, Any] = json.loads(raw)  # not orjson, which refuses the half emoji that a judge may quote
            if self._to_completion and "error" not in body:
                body = self._to_completion(body)
            return body if body.get("choices") else None
        except (ValueError, RecursionError, LookupError, TypeError, AttributeError):
            return None
