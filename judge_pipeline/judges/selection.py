"""Which judge the settings and the environment ask for."""

from collections.abc import Mapping
from typing import Any
from urllib.parse import urlsplit

from judge_pipeline.environment import environment, variables
from judge_pipeline.errors import UserError
from judge_pipeline.judges.model import MOCK, NO_PROVIDER, JudgeModel
from judge_pipeline.judges.providers.exchange import Provider
from judge_pipeline.settings import JudgeOptions, RunOptions

COMPATIBLE = "openai_compatible"
FIRST_ADDRESS = {
    COMPATIBLE: "JUDGE_OPENAI_BASE_URL",
    "bedrock": "AWS_BEDROCK_RUNTIME_ENDPOINT",
    "fireworks_ai": "FIREWORKS_API_BASE",
    "friendliai": "FRIENDLI_API_BASE",
    "meta_llama": "LLAMA_API_BASE",
    "mistral": "MISTRAL_AZURE_API_BASE",
    "openai": "OPENAI_BASE_URL",
    "vertex_ai": "VERTEXAI_API_BASE",
}
"""The variable that a provider reads first, where that is not `<PROVIDER>_API_BASE`."""
NO_JUDGE = """No judge is configured. Pick one, by flags, in judge.yaml, or with JUDGE_PROVIDER and JUDGE_MODEL:
  --provider openai --model gpt-6-luna      any litellm provider, with its usual key variable
  --provider openai_compatible --model M    your own server, at JUDGE_OPENAI_BASE_URL
  --provider mock                           an offline text heuristic, not an LLM"""


def choose_model(options: JudgeOptions) -> tuple[str, str]:
    """The provider and the model."""
    env = environment()
    provider = (options.provider or env.provider or "").strip().lower().replace("-", "_")
    if provider == MOCK:
        return MOCK, MOCK
    model = options.model or (env.openai_model if provider == COMPATIBLE else None) or env.model or ""
    if provider in ("", "litellm"):
        provider, _, model = model.partition("/") if "/" in model else ("", "", model)
    if not provider:
        raise UserError(NO_JUDGE)
    if not model:
        raise UserError(f"The provider '{provider}' needs a model. Pass --model, or set JUDGE_MODEL.")
    endpoint(provider)
    return provider, model if provider == COMPATIBLE else model.removeprefix(f"{provider}/")


def key_variable(provider: str) -> str:
    return "JUDGE_OPENAI_API_KEY" if provider == COMPATIBLE else f"{provider.upper()}_API_KEY"


def _address(provider: str) -> tuple[str, str]:
    """The variable that says where this provider's requests go, and its value, which is empty if none does."""
    prefix = provider.upper().removesuffix("_CHAT")
    names = [FIRST_ADDRESS[provider]] if provider in FIRST_ADDRESS else []
    if provider != COMPATIBLE:
        names += [f"{prefix}_API_BASE", f"{prefix}_BASE_URL"]
    values = variables()
    return next(((name, values[name]) for name in names if name in values), (names[0], ""))


def endpoint(provider: str) -> str | None:
    """Where the environment points this provider, without credentials or query."""
    name, address = _address(provider)
    if not address and provider != COMPATIBLE:
        return None
    try:
        url = urlsplit(address)
        if url.scheme in ("http", "https") and url.hostname and url.port != 0:
            path = url.path.rstrip("/").removesuffix("/chat/completions")
            return f"{url.scheme}://{url.netloc.rpartition('@')[2]}{path}"
    except ValueError:
        pass
    raise UserError(f"Set {name} to the server's address, such as http://localhost:8000/v1.")


def checked_address(spec: JudgeModel) -> str:
    """A stored judge's address with its credentials, refused if this process would in fact ask a different one."""
    if (here := endpoint(spec.provider)) != spec.endpoint:
        raise UserError(f"The run began at another endpoint ({spec.endpoint} -> {here}). Restore it, or start anew.")
    return _address(spec.provider)[1]


def open_provider(spec: JudgeModel, options: RunOptions, sent_before: Mapping[str, Any] | None = None) -> Provider:
    url = checked_address(spec)
    if spec.provider in (MOCK, NO_PROVIDER):  # a run with no provider sends nothing
        from judge_pipeline.judges.providers.mock import Mock

        return Mock()
    key = variables().get(key_variable(spec.provider), "")
    if not (key.isascii() and key.isprintable()):
        raise UserError(
            f"{key_variable(spec.provider)} holds a curly quote or another stray character. Paste it again."
        )
    if spec.provider == COMPATIBLE:
        from judge_pipeline.judges.providers.openai_compatible import OpenAICompatible

        return OpenAICompatible(spec, url, key, options.reply_timeout)
    from judge_pipeline.judges.providers.hosted.provider import Hosted

    return Hosted(spec, url, key, options, sent_before or {})
