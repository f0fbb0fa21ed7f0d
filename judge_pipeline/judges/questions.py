"""A question to the judge, and the judgment that it buys."""

import hashlib
import json
from typing import Any, NamedTuple, Protocol

from judge_pipeline.datasets.cases import Case
from judge_pipeline.judges.failures import JudgeFailure
from judge_pipeline.judges.model import JudgeModel
from judge_pipeline.judges.providers.exchange import Reply, Request

Answer = dict[str, Any]
"""What a reply said, as plain JSON values. It is stored, so it holds no text but the judge's own."""


class Prompt(Protocol):
    """One way to ask about a case."""

    digest: str
    """From `digest_of`: all that reaches the judge, apart from what the case's content hash covers."""

    def request(self, case: Case) -> Request: ...

    def read(self, reply: str, material: str) -> Answer:
        """Raises `JudgeFailure` unless the reply holds a valid answer that was not copied from `material`."""


class Question(NamedTuple):
    case: Case
    """A row, or one side of it."""
    prompt: Prompt

    @property
    def key(self) -> str:
        """The address of its judgment."""
        return self.case.content_hash + self.prompt.digest


def digest_of(judge: JudgeModel, **asked: Any) -> str:
    """Hash the model's settings and what it is asked. Stored judgments rely on these values never changing."""
    settings = judge.model_dump(mode="json", include=set(JudgeModel.model_fields), exclude_defaults=True)
    given = settings | {name: value for name, value in asked.items() if value}
    return hashlib.sha256(json.dumps(given, sort_keys=True).encode()).hexdigest()[:16]


class Usage(NamedTuple):
    calls: int = 0
    input_tokens: int = 0
    output_tokens: int = 0
    cost: float | None = 0
    """In US dollars. None once the cost of any reply is unknown."""

    @classmethod
    def of(cls, reply: Reply, cost: float | None) -> "Usage":
        return cls(1, reply.input_tokens or 0, reply.output_tokens or 0, cost)

    def plus(self, other: "Usage") -> "Usage":
        cost = None if self.cost is None or other.cost is None else self.cost + other.cost
        return Usage(
            self.calls + other.calls,
            self.input_tokens + other.input_tokens,
            self.output_tokens + other.output_tokens,
            cost,
        )


class Judgment(NamedTuple):
    """The answer to one question or, if there is a `cause`, why there is none. Only answers are ever reused."""

    key: str
    answer: Answer
    answered_by: str = ""
    """The model's name in the provider's reply."""
    warnings: str = ""
    cause: str = ""
    error: str = ""
    usage: Usage = Usage()
    """What it has just cost. A judgment that comes from a store costs nothing."""

    @classmethod
    def failed(cls, key: str, failure: JudgeFailure, usage: Usage) -> "Judgment":
        return cls(key, {}, cause=failure.cause.value, error=str(failure), usage=usage)
