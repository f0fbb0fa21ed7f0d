"""Everything about a judge that can change a score."""

import hashlib

from pydantic import BaseModel, ConfigDict

from judge_pipeline.scorers.criteria import Criterion

MOCK = "mock"
MOCK_LABEL = "mock (a text heuristic, not an LLM)"


class JudgeSpec(BaseModel):
    model_config = ConfigDict(frozen=True, defer_build=True)

    provider: str
    model: str
    endpoint: str | None
    """The server's address without credentials or query, if it is not the provider's own."""
    temperature: float
    max_tokens: int
    prompt_version: str
    criteria: tuple[Criterion, ...]
    instructions: str
    mitigate_bias: bool

    @property
    def digest(self) -> str:
        return hashlib.sha256(self.model_dump_json().encode()).hexdigest()[:32]

    @property
    def label(self) -> str:
        """How the judge is named wherever its numbers appear."""
        return MOCK_LABEL if self.provider == MOCK else f"{self.provider}/{self.model}"

    def differences(self, other: "JudgeSpec") -> dict[str, str]:
        """For each field that differs, a phrase such as `model (gpt-4o -> gpt-5)`."""
        found = {}
        for name in type(self).model_fields:
            before, after = getattr(self, name), getattr(other, name)
            if before == after:
                continue
            if name == "criteria":
                before, after = (", ".join(criterion.name for criterion in each) for each in (before, after))
            title = "bias setting" if name == "mitigate_bias" else name.replace("_", " ")
            found[name] = title if name == "instructions" or before == after else f"{title} ({before} -> {after})"
        return found
