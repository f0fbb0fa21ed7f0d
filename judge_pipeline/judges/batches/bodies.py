"""A request in its provider's own format, as litellm would send it. Importing this module imports litellm."""

from typing import Any

import orjson

from judge_pipeline.judges.model import JudgeModel
from judge_pipeline.judges.providers.exchange import Request
from judge_pipeline.judges.providers.hosted.templates import HttpRequest, Shaped, Templates
from judge_pipeline.judges.providers.hosted.through_litellm import check_images
from judge_pipeline.judges.providers.hosted.unsent import why_unsent


class Bodies:
    """litellm writes the first of each shape, and the rest are filled into a template. They have no URL."""

    def __init__(self, judge: JudgeModel) -> None:
        self._judge = judge
        self._templates = Templates()

    def write(self, request: Request, parameters: dict[str, Any]) -> HttpRequest:
        """Raises `JudgeFailure` if the model does not take the request."""
        shaped = Shaped.of(request, parameters)
        if shaped and (filled := self._templates.fill(shaped)):
            return filled
        written = _by_litellm(self._judge, request, parameters)
        if shaped:
            self._templates.learn(shaped, written)
        return written


def _by_litellm(judge: JudgeModel, request: Request, parameters: dict[str, Any]) -> HttpRequest:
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
        return HttpRequest("", headers, orjson.dumps(fields | further))
    raise failure  # outside the handler, so that nothing chains to text that may hold the prompt
