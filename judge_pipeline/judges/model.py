"""Which model judges, and how it is set."""

from pydantic import BaseModel, ConfigDict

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

    @property
    def label(self) -> str:
        """How the judge is named wherever its numbers appear."""
        if self.provider == NO_PROVIDER:
            return "none (checks in code)"
        return MOCK_LABEL if self.provider == MOCK else f"{self.provider}/{self.model}"
