"""Which model judges, how it is set, and what is known of it."""

from datetime import date
from typing import NamedTuple

from pydantic import BaseModel, ConfigDict, Field

MOCK = "mock"
NO_PROVIDER = ""
"""That of a run whose criteria are all in code."""
MOCK_LABEL = "mock (a text heuristic, not an LLM)"


class JudgeModel(BaseModel):
    """Give each new field a default: digests leave defaults out, so what was paid for stays reusable."""

    model_config = ConfigDict(frozen=True, defer_build=True)

    provider: str
    model: str
    endpoint: str | None
    """The server's address without credentials or query, if it is not the provider's own."""
    temperature: float
    max_tokens: int
    reasoning_effort: str | None = Field(None, exclude_if=lambda effort: effort is None)
    """None leaves it to the provider."""

    @property
    def label(self) -> str:
        """How the judge is named wherever its numbers appear."""
        if self.provider == NO_PROVIDER:
            return "none (checks in code)"
        return MOCK_LABEL if self.provider == MOCK else f"{self.provider}/{self.model}"


class ModelFacts(NamedTuple):
    """What is known of a model before any call. It is never stored."""

    ends: date | None = None
    """When its provider stops serving it."""
    successor: str = ""
    reasons: bool = False
    """Whether it is known to reason, as it is set."""
    samples: bool = False
    """Whether it takes no temperature, as it is set."""


class Capacity(NamedTuple):
    """What a model's endpoint has borne with no long queue. All zero where that is not known."""

    in_flight: int = 0
    latency: float = 0


def asks_for_reasoning(effort: str | None) -> bool:
    return effort not in (None, "none")
