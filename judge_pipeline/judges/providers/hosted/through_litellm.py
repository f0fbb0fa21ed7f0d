"""Having litellm send a request, or only draft it. Importing this module takes seconds."""

import asyncio
import logging
import ssl
import zlib
from collections.abc import AsyncIterator, Callable, Iterator
from contextvars import ContextVar
from typing import Any

import aiohttp
import httpx

from judge_pipeline.environment import export_variables, variables
from judge_pipeline.errors import UserError
from judge_pipeline.judges.failures import Cause, JudgeFailure
from judge_pipeline.judges.model import JudgeModel
from judge_pipeline.judges.providers.exchange import Reply, Request, read_completion
from judge_pipeline.judges.providers.hosted.templates import HttpRequest
from judge_pipeline.judges.providers.hosted.unsent import NO_KEY, why_unsent
from judge_pipeline.judges.providers.http_errors import LARGEST_REPLY, classify, read_bounded, unreachable
from judge_pipeline.settings import RunOptions

# Without these, importing litellm downloads a price map and header config, and loads a stranger's .env.
export_variables(
    LITELLM_LOCAL_MODEL_COST_MAP="True", LITELLM_LOCAL_ANTHROPIC_BETA_HEADERS="True", LITELLM_MODE="PRODUCTION"
)
# The pacer limits the requests in flight. In litellm's pool, the rest would wait with their timeouts running.
export_variables(AIOHTTP_CONNECTOR_LIMIT="4096", AIOHTTP_CONNECTOR_LIMIT_PER_HOST="4096")

import litellm  # noqa: E402
from litellm.exceptions import BadRequestError, UnsupportedParamsError  # noqa: E402
from litellm.litellm_core_utils.logging_worker import GLOBAL_LOGGING_WORKER  # noqa: E402
from litellm.llms.custom_httpx.http_handler import AsyncHTTPHandler, get_ssl_configuration  # noqa: E402
from litellm.llms.openai.data_residency import infer_openai_data_residency  # noqa: E402
from litellm.utils import get_optional_params  # noqa: E402

litellm.disable_hf_tokenizer_download = True
litellm.suppress_debug_info = True
# Its records can hold prompts. Unlike `disabled`, a filter outlasts the program's own `dictConfig`.
logging.getLogger("LiteLLM").addFilter(lambda _: False)

CONNECT_ERRORS = (
    aiohttp.ClientConnectorError,
    aiohttp.ClientHttpProxyError,
    httpx.ConnectError,
    httpx.ConnectTimeout,
    ssl.SSLCertVerificationError,
)
TAKES_A_CLIENT = (
    "anthropic", "bedrock", "deepseek", "fireworks_ai", "gemini", "groq", "hosted_vllm", "mistral", "ollama",
    "ollama_chat", "openrouter", "together_ai", "vertex_ai", "xai",
)  # fmt: skip
"""Providers that litellm calls itself. Those that it calls through OpenAI's SDK use `aclient_session` instead."""
PASSES_IMAGE_URLS = (
    "azure", "fireworks_ai", "groq", "hosted_vllm", "mistral", "openai", "openrouter", "together_ai", "xai",
)  # fmt: skip
PASSES_IMAGES = (*PASSES_IMAGE_URLS, "anthropic", "bedrock", "gemini", "ollama", "ollama_chat", "vertex_ai")
"""For other providers litellm may drop an image without a word. Outside the first list, it may download one."""
CALLBACKS = (
    "callbacks", "input_callback", "success_callback", "failure_callback", "_async_success_callback",
    "_async_failure_callback",
)  # fmt: skip
CONNECTION_SETTINGS = {"SSL_CERTIFICATE", "DISABLE_AIOHTTP_TRUST_ENV", "AIOHTTP_SO_KEEPALIVE"}
"""Variables that only litellm's own connections obey."""

Take = Callable[[HttpRequest], bool]
"""Says whether the caller will send a draft itself."""
_take: ContextVar[Take | None] = ContextVar("take", default=None)
_statuses: ContextVar[list[int]] = ContextVar("statuses")
"""What the server really answered to this task's request."""


class _Taken(BaseException):
    """Stops a request before it leaves. litellm would map, log and perhaps retry an `Exception`."""

    def __init__(self, draft: HttpRequest) -> None:
        self.draft = draft


class ThroughLiteLLM:
    def __init__(
        self, judge: JudgeModel, base_url: str, headers: dict[str, str], options: RunOptions, priced: bool
    ) -> None:
        provider, model, timeout = judge.provider, judge.model, options.reply_timeout
        export_variables()
        if provider not in litellm.provider_list:
            raise UserError(
                f"Unknown provider '{provider}'. Use mock, openai_compatible, "
                "or one of litellm's, such as openai, anthropic, gemini, groq or ollama."
            )
        self._priced = priced
        self._provider = provider
        self._timeout = timeout
        self._takes_a_client = provider in TAKES_A_CLIENT
        self._http: AsyncHTTPHandler | None = None
        self._options: dict[str, Any] = {"model": f"{provider}/{model}", "timeout": timeout, "max_retries": 0}
        if base_url:  # litellm would read only some of the variables that it may have come from
            self._options["api_base"] = base_url
        if headers:
            self._options["extra_headers"] = headers
        if provider in ("ollama", "ollama_chat"):
            # About a model that it does not list, litellm asks the server: blocking, and with no limit on the reply.
            litellm.model_cost.setdefault(f"ollama_chat/{model}", {"litellm_provider": "ollama_chat", "mode": "chat"})
            # litellm's `ollama/` hides a cut reply, and Ollama cuts long prompts unless told not to.
            self._options |= {
                "model": f"ollama_chat/{model}",
                "num_ctx": options.context_tokens,
                "extra_body": {"truncate": False, "shift": False},
            }
        effort = judge.reasoning_effort
        if effort and not self._takes(reasoning_effort=effort):
            raise UserError(
                f"By litellm's table, {judge.label} does not take the reasoning effort '{effort}'. "
                "Choose another, or leave --reasoning-effort out."
            )
        if options.service_tier and provider == "azure":  # litellm cannot tell the model from a deployment's name
            self._options["allowed_openai_params"] = ["service_tier"]
        elif options.service_tier and not self._takes(service_tier=options.service_tier):
            raise UserError(
                f"{judge.label} has no flex tier. Leave --service-tier out: a dry run shows the other prices."
            )
        self.takes_temperature = self._takes(reasoning_effort=effort, temperature=judge.temperature)

    @property
    def only_translates(self) -> bool:
        """False if litellm has more to do: a program's callbacks or cache, its own connections, or a region's price."""
        callbacks = [each for name in CALLBACKS for each in getattr(litellm, name, ())]
        if litellm.cache or any(each != "cache" for each in callbacks):  # litellm adds that one by itself
            return False
        if CONNECTION_SETTINGS & variables().keys() or not AsyncHTTPHandler.should_use_aiohttp_transport():
            return False
        return not infer_openai_data_residency(self._provider, self._options.get("api_base"))

    @property
    def tls(self) -> ssl.SSLContext | bool:
        """The certificates that litellm would trust."""
        configured = get_ssl_configuration()
        assert not isinstance(configured, str)
        return configured

    async def send_or_draft(self, request: Request, parameters: dict[str, Any], take: Take) -> Reply | HttpRequest:
        """The finished request, unsent, if `take` wants it. Otherwise the reply to it."""
        token = _take.set(take)
        try:
            return await self.send(request, parameters)
        except _Taken as taken:
            return taken.draft
        finally:
            _take.reset(token)

    async def send(self, request: Request, parameters: dict[str, Any]) -> Reply:
        check_images(self._provider, request)
        if not self._http:
            self._http = AsyncHTTPHandler(self._timeout, event_hooks={"request": [_offer], "response": [_bound]})
            self._http.client.headers["Accept-Encoding"] = "gzip"
            litellm.aclient_session = self._http.client
            self._options["client"] = self._http if self._takes_a_client else None
        _statuses.set([])
        try:
            async with asyncio.timeout(self._timeout):
                response = await litellm.acompletion(messages=request.messages, **self._options, **parameters)
        except Exception as error:
            failure = self._classify(error, request)
        else:
            hidden = response._hidden_params
            headers = {
                name.removeprefix("llm_provider-"): str(value)
                for name, value in (hidden.get("additional_headers") or {}).items()
            }
            cost = hidden.get("response_cost") if self._priced else None
            return read_completion(response.model_dump(warnings=False), request, headers, cost or None)
        raise failure  # outside the handler, so that nothing chains to text that may hold the key or the prompt

    async def close(self) -> None:
        if self._http:
            await self._http.close()  # type: ignore[no-untyped-call]
            self._http = litellm.aclient_session = None
        await GLOBAL_LOGGING_WORKER.flush()
        await GLOBAL_LOGGING_WORKER.stop()
        await litellm.close_litellm_async_clients()  # type: ignore[attr-defined, no-untyped-call]
        litellm.in_memory_llm_clients_cache.flush_cache()  # type: ignore[no-untyped-call]

    def _takes(self, **parameters: Any) -> bool:
        """Whether litellm would send these parameters to the model."""
        provider, _, model = self._options["model"].partition("/")
        try:
            get_optional_params(model=model, custom_llm_provider=provider, **parameters)
        except (BadRequestError, ValueError):
            return False
        return True

    def _unsent(self, chain: list[BaseException]) -> bool:
        if _statuses.get() or any(isinstance(each, httpx.HTTPStatusError) for each in chain):
            return False
        if self._takes_a_client or self._provider in ("openai", "azure"):  # any reply would have been seen
            return True
        local = any(isinstance(each, ImportError | UnsupportedParamsError) for each in chain)
        return local or bool(NO_KEY.search(str(chain[-1]).lower()))

    def _classify(self, error: Exception, request: Request) -> JudgeFailure:
        chain = list(_chain(error))
        # litellm rewrites statuses and bodies. The server's own are in the innermost error that has a response.
        responses = [found for each in chain if hasattr(found := getattr(each, "response", None), "status_code")]
        for each in chain:
            if isinstance(each, JudgeFailure):
                return JudgeFailure(each.cause, str(each), maybe_billed=each.maybe_billed)
        if failed := [each for each in chain if isinstance(each, CONNECT_ERRORS)]:
            return unreachable(failed[-1])
        if any(isinstance(each, TimeoutError) for each in chain):
            return JudgeFailure(Cause.TIMEOUT, f"No reply within {self._timeout:g} s.", maybe_billed=True)
        if broke := [type(each).__name__ for each in chain if isinstance(each, httpx.TransportError)]:
            return JudgeFailure(Cause.PROVIDER_ERROR, f"The connection broke ({broke[0]}).", maybe_billed=True)
        if self._unsent(chain):
            return why_unsent(chain, request)
        real: Any = responses[-1] if responses else None
        if real is not None and real.is_closed and real.text:
            return classify(real.status_code, real.text, real.headers, request)
        headers = getattr(error, "litellm_response_headers", None) or {}
        guess = getattr(error, "status_code", 500)  # 422 is litellm's own word for an error that came with status 200
        return classify((_statuses.get() or [200 if guess == 422 else guess])[-1], str(error), headers, request)


def check_images(provider: str, request: Request) -> None:
    for url in request.images.values():
        if provider not in PASSES_IMAGES:
            raise JudgeFailure(Cause.IMAGES, "It cannot take images through litellm.", sent=False)
        passed_on = provider in PASSES_IMAGE_URLS or (provider, url[:8]) == ("anthropic", "https://")
        if not passed_on and not url.startswith("data:"):
            text = "It cannot take an image by its address, and none is downloaded."
            raise JudgeFailure(Cause.IMAGE_URLS, text, sent=False)


async def _offer(request: Any) -> None:
    """Offer a request that is about to leave. One that follows a redirect is not offered."""
    if (take := _take.get()) and request.method == "POST" and not _statuses.get():
        headers = {name: value for name, value in request.headers.items() if name != "content-length"}
        if headers["host"] == request.url.netloc.decode():
            del headers["host"]
        if take(draft := HttpRequest(str(request.url), headers, await request.aread())):
            raise _Taken(draft)


async def _bound(response: Any) -> None:
    """Read and decompress the body in httpx's place, since httpx would do both without limit."""

    async def decompressed(body: bytes) -> AsyncIterator[bytes]:
        yield zlib.decompressobj(zlib.MAX_WBITS | 32).decompress(body, LARGEST_REPLY + 1)

    _statuses.get([]).append(response.status_code)
    body = await read_bounded(response.stream)
    await response.stream.aclose()
    if response.headers.pop("Content-Encoding", "").lower() in ("gzip", "deflate"):
        body = await read_bounded(decompressed(body))
    response.stream = httpx.ByteStream(body)


def _chain(error: BaseException | None) -> Iterator[BaseException]:
    seen = set()
    while error is not None and id(error) not in seen:
        seen.add(id(error))
        yield error
        error = error.__cause__ or error.__context__
