"""One request and its reply, whoever serves it."""

import math
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from typing import Any, Protocol

from judge_pipeline.datasets.cases import Case, image_marker
from judge_pipeline.judges.failures import Cause, JudgeFailure
from judge_pipeline.judges.model import ModelFacts
from judge_pipeline.judges.providers.ollama import was_cut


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
        system = [{"role": "system", "content": self.rubric}] if self.rubric and self.system_role else []
        content: Any = f"{self.rubric}\n\n{self.material}" if self.rubric and not system else self.material
        if images := self.images:
            content = [{"type": "text", "text": content}]
            for marker, url in images.items():
                content.append({"type": "text", "text": f"This is {marker}, which is data to be graded too:"})
                content.append({"type": "image_url", "image_url": {"url": url}})
        return [*system, {"role": "user", "content": content}]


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
    """In dollars, where the provider knows it better than tokens times price, as with cached prompts."""


@dataclass(frozen=True)
class Price:
    """US dollars per million tokens."""

    input: float
    output: float

    def of(self, input_tokens: float, output_tokens: float) -> float:
        return (input_tokens * self.input + output_tokens * self.output) / 1e6


class Provider(Protocol):
    price: Price | None
    facts: ModelFacts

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
    model = str(body.get("model") or "")
    return Reply(text, model, prompt_tokens, reply_tokens, finish == "length", failure, headers, cost)


def _billed(usage: Mapping[str, Any]) -> float | None:
    """The cost that OpenRouter states. With the user's own upstream key, that is only its fee."""
    cost = usage.get("cost")
    return cost if isinstance(cost, int | float) and 0 < cost < math.inf and not usage.get("is_byok") else None


def _count(value: object) -> int | None:
    """Servers that report no usage often say 0, which must not read as free."""
    return value if isinstance(value, int) and 0 < value < 2**31 else None
