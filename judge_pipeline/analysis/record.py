"""The base of every result that `--json` prints."""

from collections.abc import Callable
from typing import Any, get_args

from pydantic import BaseModel, ConfigDict, model_serializer

from judge_pipeline.analysis.stats.intervals import Estimate


class Record(BaseModel):
    model_config = ConfigDict(frozen=True, defer_build=True, arbitrary_types_allowed=True)

    @model_serializer(mode="wrap")
    def _flatten_estimates(self, serialise: Callable[[Any], dict[str, Any]]) -> dict[str, Any]:
        """An estimate `x` is written as a plain number or null, with its interval under `x_ci`."""
        document, fields = serialise(self), type(self).model_fields
        for name, value in self:
            if isinstance(value, Estimate) or (name in fields and Estimate in get_args(fields[name].annotation)):
                document |= {name: value and value.value, f"{name}_ci": value and list(value.ci)}
        return document
