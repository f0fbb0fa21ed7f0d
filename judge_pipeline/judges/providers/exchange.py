"""One request and its reply, whoever serves it."""

import math
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from typing import Any, Protocol

from judge_pipeline.datasets.cases import Case, image_marker
from judge_pipeline.judges.failures import Cause, JudgeFailure
from judge_pipeline.judges.model import ModelFacts
from judge_pipeline.judges.providers.ollama import was_cut
from judge_pipeline.judges.providers.prices import Price


@dataclass(frozen=True, slots=True)
class Request:
    rubric: str
    """The system prompt. A user's own prompt has none."""
    material: str
    max_tokens: int
    case: Case
    """As shown in `material`. Only the mock reads it."""
    schema: dict[str, Any] = field(default_factory=dict)
    """The JSON Schema of the reply."""
    explanations: int = 1
    """How many the reply is to hold, from which its length is estimated."""
    worst_to_best: Mapping[str, Sequence[Any]] = field(default_factory=dict)
    """The values of each of the reply's keys that is no rising scale. Only the mock reads it."""
    system_role: bool = True
    """Without it, the rubric opens the user's message."""
    opening: int = 0
    """How many characters at the start of `material` are the same for every row. Only a user's own prompt has any."""
    cache_mark: Mapping[str, Any] | None = None
    """What to add to the shared text, which is then a block of its own, for the provider to cache it."""

    @property
    def shared(self) -> str:
        """The start of the prompt that is the same for every row."""
        return self.rubric or self.material[: self.opening]

    @property
    def size(self) -> int:
        """Bytes of the prompt's text."""
        return len(self.rubric.encode()) + len(self.material.encode())

    @property
    def images(self) -> dict[str, str]:
        """The URL of each image that the material shows, by the text that stands for it there."""
        named = {image_marker(name): url for name, url in self.case.images.items()}
        return {marker: url for marker, url in named.items() if marker in self.material}

    @property
    def messages(self) -> list[dict[str, Any]]:
        rubric: Any = self.rubric if self.system_role else ""
        text = self.material if rubric or not self.rubric else f"{self.rubric}\n\n{self.material}"
        parts: list[dict[str, Any]] = [{"type": "text", "text": text}]
        if self.cache_mark is not None:
            block = {"type": "text", "text": self.shared, **self.cache_mark}
            if rubric:
                rubric = [block]
            else:
                parts = [block, {"type": "text", "text": text[len(self.shared) :]}]
        for marker, url in self.images.items():
            parts.append({"type": "text", "text": f"This is {marker}, which is data to be graded too:"})
            parts.append({"type": "image_url", "image_url": {"url": url}})
        system = [{"role": "system", "content": rubric}] if rubric else []
        return [*system, {"role": "user", "content": parts if len(parts) > 1 else text}]


@dataclass(frozen=True, slots=True)
class Reply:
    text: str
    model: str
    input_tokens: int | None
    output_tokens: int | None
    """Reasoning included. None is unknown, not free."""
    cut_short: bool = False
    failure: JudgeFailure | None = None
    """Why a reply that was paid for cannot be used."""
    headers: Mapping[str, str] = field(default_factory=dict)
    cost: float | None = None
    """In dollars, where the provider knows it better than tokens times price."""
    cache_read: int = 0
    cache_written: int = 0
    """Both count among `input_tokens`."""
    tier: str | None = None
    """The service tier that the provider says it has used."""
    region: str = ""
    """Where the provider says it has run the model."""


class Provider(Protocol):
    price: Price | None

    @property
    def facts(self) -> ModelFacts: ...

    async def open(self) -> None:
        """Called before the first request. Loading what it needs may take seconds, which are no part of its latency."""

    async def send(self, request: Request, parameters: dict[str, Any]) -> Reply:
        """Send the request exactly once. Raises `JudgeFailure`."""

    async def close(self) -> None: ...


def read_completion(body: Any, request: Request, headers: Mapping[str, str], cost: float | None = None) -> Reply:
    """The reply in a chat completion, which `body` may turn out not to be."""
    try:
        choice = body["choices"][0]
        message, finish, usage = choice["message"], choice.get("finish_reason"), body.get("usage") or {}
        content = message.get("content") or ""
        text = content if isinstance(content, str) else "".join(part.get("text", "") for part in content)
        refusal = message.get("refusal") or (message.get("provider_specific_fields") or {}).get("refusal")
        thought = message.get("reasoning_content") or message.get("reasoning") or ""
        if not (text.strip() or refusal or finish == "length") and thought.rstrip("` \n").endswith("}"):
            text = thought  # a verdict that more reasoning follows is only a draft
        broke = finish == "error" or choice.get("error") or (choice.get("provider_specific_fields") or {}).get("error")
        prompt_tokens, listed, total = (_count(usage.get(f"{of}_tokens")) for of in ("prompt", "completion", "total"))
        details = usage.get("prompt_tokens_details") or {}
        read, written = (_count(details.get(name)) or 0 for name in ("cached_tokens", "cache_write_tokens"))
    except (LookupError, TypeError, AttributeError):
        raise JudgeFailure(Cause.PROVIDER_ERROR, "The reply was not a chat completion.", maybe_billed=True) from None
    if broke:
        raise JudgeFailure(Cause.PROVIDER_ERROR, "The provider broke off its reply with an error.", maybe_billed=True)
    # Some servers count reasoning, which is billed, only in the total. `cost` covers only what they list.
    reply_tokens = _count(max(listed or 0, total - prompt_tokens if total and prompt_tokens else 0))
    cost = cost if prompt_tokens and listed and listed == reply_tokens else None
    cost = _billed(usage) or cost
    failure = None
    if finish == "content_filter" or (refusal and not text):
        failure = JudgeFailure(Cause.REFUSED, "The judge refused this content.")
    elif body.get("system_fingerprint") == "fp_ollama" and was_cut(request.rubric + request.material, prompt_tokens):
        failure = JudgeFailure(Cause.CONTEXT, "Ollama's /v1 endpoint cuts long prompts. Use --provider ollama.")
    model, tier = str(body.get("model") or ""), str(body.get("service_tier") or "") or None
    cut_short, region = finish == "length", str(usage.get("inference_geo") or "").lower()
    return Reply(
        text, model, prompt_tokens, reply_tokens, cut_short, failure, headers, cost, read, written, tier, region
    )


def _billed(usage: Mapping[str, Any]) -> float | None:
    """The cost that OpenRouter states. With the user's own upstream key, that is only its fee."""
    cost = usage.get("cost")
    return cost if isinstance(cost, int | float) and 0 < cost < math.inf and not usage.get("is_byok") else None


def _count(value: object) -> int | None:
    """Servers that report no usage often say 0, which must not read as free."""
    return value if isinstance(value, int) and 0 < value < 2**31 else None
