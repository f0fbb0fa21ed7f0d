"""HTTP for the batch APIs."""

import contextlib
import json
import ssl
import time
from collections.abc import Iterator, Mapping
from typing import Any

import httpx

from judge_pipeline.datasets.cases import Case
from judge_pipeline.environment import export_variables, extra_headers
from judge_pipeline.judges.failures import Cause, JudgeFailure
from judge_pipeline.judges.providers.exchange import Reply, Request, read_completion
from judge_pipeline.judges.providers.http_errors import LARGEST_REPLY, classify, unreachable

NO_ROW = Request("", "", 0, Case(0, "", "", (), (), "", ""))
"""Stands for the request where a message is about a whole batch."""
PASSING = (Cause.PROVIDER_ERROR, Cause.TIMEOUT, Cause.UNREACHABLE, Cause.RATE_LIMITED)
TRIES = 5
FIRST_PAUSE = 0.5
TIMEOUT = httpx.Timeout(300, connect=20)


class NotFound(JudgeFailure):
    """The provider has no such batch or file, or none that this key may see."""


class Client:
    def __init__(self, base_url: str, headers: Mapping[str, str]) -> None:
        export_variables()  # for the proxy and the CA
        self._base = httpx.URL(base_url)
        self._headers = httpx.Headers(headers)
        self._headers.update(extra_headers())

    def json(self, method: str, path: str, tries: int = TRIES, **options: Any) -> Any:
        return parse(self.send(method, path, tries, **options).content)

    def lines(self, path: str, **options: Any) -> Iterator[Any]:
        """The objects in a JSONL file."""
        return (parse(line) for line in self.send("GET", path, **options).content.split(b"\n") if line.strip())

    def delete(self, path: str) -> None:
        """Something that is gone, or that the provider does not let go, is left to expire."""
        try:
            self.send("DELETE", path)
        except JudgeFailure as failure:
            if failure.cause in PASSING:
                raise

    def send(self, method: str, path: str, tries: int = TRIES, **options: Any) -> httpx.Response:
        """`path` is below the base URL, or is an address that the provider has handed out."""
        for attempt in range(tries - 1):
            try:
                return self._send_once(method, path, **options)
            except JudgeFailure as failure:
                if failure.cause not in PASSING:
                    raise
                time.sleep(min(failure.retry_after or FIRST_PAUSE * 2**attempt, 30))
        return self._send_once(method, path, **options)

    def _send_once(self, method: str, path: str, **options: Any) -> httpx.Response:
        url = httpx.URL(path) if "://" in path else self._base.copy_with(path=self._base.path.rstrip("/") + path)
        url = url.copy_merge_params(options.pop("params", {}))
        headers = httpx.Headers(self._headers if url.netloc == self._base.netloc else {})
        headers.update(options.pop("headers", {}))
        try:
            response = httpx.request(method, url, headers=headers, timeout=TIMEOUT, **options)
        except (httpx.ConnectError, httpx.ConnectTimeout, httpx.ProxyError) as error:
            raise unreachable(_certificate_error(error) or error) from None
        except httpx.HTTPError as error:
            text = f"The connection broke ({type(error).__name__})."
            raise JudgeFailure(Cause.PROVIDER_ERROR, text, maybe_billed=True) from None
        if response.is_success:
            return response
        failure = classify(response.status_code, response.text[:LARGEST_REPLY], response.headers, NO_ROW)
        failure.maybe_billed = response.status_code >= 500 or response.status_code == 408
        raise NotFound(failure.cause, str(failure)) if response.status_code == 404 else failure


def parse(content: bytes) -> Any:
    with understood():
        return json.loads(content)


@contextlib.contextmanager
def understood() -> Iterator[None]:
    """For code that picks a reply apart, which a gateway may have replaced with anything."""
    try:
        yield
    except (ValueError, LookupError, TypeError, AttributeError):
        text = "The reply was not that of a batch API."
        raise JudgeFailure(Cause.PROVIDER_ERROR, text, maybe_billed=True) from None


def reply_in(completion: Any) -> Reply:
    """One that cannot be read is an empty reply of unknown cost, so its question is asked again."""
    try:
        return read_completion(completion, NO_ROW, {})
    except JudgeFailure:
        return Reply("", "", None, None)


def _certificate_error(error: BaseException | None) -> BaseException | None:
    while error and not isinstance(error, ssl.SSLCertVerificationError):
        error = error.__cause__ or error.__context__
    return error
