"""A request in its provider's own format, as litellm would send it. Importing this module imports litellm."""

from typing import Any, NamedTuple

from judge_pipeline.judges.model import JudgeModel
from judge_pipeline.judges.providers.exchange import Request
from judge_pipeline.judges.providers.through_litellm import check_images
from judge_pipeline.judges.providers.unsent import why_unsent


class Body(NamedTuple):
    fields: dict[str, Any]
    headers: dict[str, str]
    """Those that turn on what the body asks for."""


def body_of(judge: JudgeModel, request: Request, parameters: dict[str, Any]) -> Body:
    """Raises `JudgeFailure` if the model does not take the request."""
    from litellm.llms.vertex_ai.gemini.transformation import transform_request_body
    from litellm.types.utils import LlmProviders
    from litellm.utils import ProviderConfigManager, get_optional_params

    check_images(judge.provider, request)
    headers: dict[str, str] = {}
    try:
        options = get_optional_params(model=judge.model, custom_llm_provider=judge.provider, **parameters)
        options.pop("json_mode", None)  # litellm's note to itself
        options.pop("stream", None)
        further = options.pop("extra_body", None) or {}
        messages: Any = request.messages
        if judge.provider == "gemini":
            fields = dict(transform_request_body(messages, judge.model, options, "gemini", {}, None))
        else:
            config = ProviderConfigManager.get_provider_chat_config(judge.model, LlmProviders(judge.provider))
            assert config
            fields = config.transform_request(judge.model, messages, options, {}, headers)
    except Exception as error:
        failure = why_unsent([error], request)
    else:
        return Body(fields | further, headers)
    raise failure  # outside the handler, so that nothing chains to text that may hold the prompt
