"""The request parameters, and how they step down when a provider rejects one."""

from dataclasses import replace
from typing import Any

from judge_pipeline.judges.caching import Caching
from judge_pipeline.judges.failures import Cause, JudgeFailure
from judge_pipeline.judges.model import JudgeModel
from judge_pipeline.judges.providers.exchange import Request

STEPS: dict[str, tuple[str | None, ...]] = {
    "temperature": ("temperature", None),
    "max_tokens": ("max_tokens", "max_completion_tokens", None),
    "response_format": ("json_schema", "json_object", None),
    "system_role": ("system", None),
    "prompt_cache": ("marked", None),
}


class Parameters:
    """Shared by a run's requests, so that each step down is taken once."""

    def __init__(self, judge: JudgeModel, service_tier: str | None = None) -> None:
        self._judge = judge
        self._service_tier = service_tier
        self.caching = Caching(judge)
        self.forms = {parameter: steps[0] for parameter, steps in STEPS.items()}
        """Replaced, never changed, so a request can tell which forms it was sent with."""
        self.accepted: Request | None = None
        """The last request that got a reply."""

    def shape(self, request: Request, in_a_batch: bool = False) -> Request:
        request = self.caching.mark(request, in_a_batch) if self.forms["prompt_cache"] else request
        return request if self.forms["system_role"] else replace(request, system_role=False)

    def build(self, request: Request) -> dict[str, Any]:
        built: dict[str, Any] = {}
        if self.forms["temperature"]:
            built["temperature"] = self._judge.temperature
        if self._judge.reasoning_effort:  # never stepped down, since the run is recorded as judged with it
            built["reasoning_effort"] = self._judge.reasoning_effort
        if self._service_tier:  # never stepped down, since that would double the bill
            built["service_tier"] = self._service_tier
        if self.forms["prompt_cache"]:
            built |= self.caching.parameters
        if name := self.forms["max_tokens"]:
            built[name] = request.max_tokens
        form = self.forms["response_format"]
        if form == "json_schema" or (form and request.rubric):  # only our own prompts say which JSON to write
            built["response_format"] = {"type": form}
            if form == "json_schema":
                built["response_format"][form] = {"name": "verdict", "strict": True, "schema": request.schema}
        return built

    def step_down(self, failure: JudgeFailure, sent_with: dict[str, str | None]) -> bool:
        """Whether the rejected request is worth sending again.

        Once a reply has come the fault is the row's, except that a later question may have a larger schema.
        """
        parameter = failure.parameter
        form = self.forms[parameter]
        if form != sent_with[parameter]:
            return True
        if form is None or (self.accepted and failure.cause is not Cause.SCHEMA):
            return False
        self.forms = self.forms | {parameter: STEPS[parameter][STEPS[parameter].index(form) + 1]}
        return True

    def catch_up(self, forms: dict[str, str | None]) -> None:
        """Take the steps down that an earlier launch has taken."""
        if forms != self.forms:
            self.forms = {
                name: max(self.forms[name], forms.get(name, steps[0]), key=steps.index) for name, steps in STEPS.items()
            }

    def record(self) -> dict[str, Any]:
        """What was really sent, for the run's record. Empty until a reply has come."""
        if not self.accepted:
            return {}
        sent = self.build(self.accepted) | {"response_format": self.forms["response_format"] or "prompt only"}
        return sent if self.forms["system_role"] else sent | {"system_role": False}
