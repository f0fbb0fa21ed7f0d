"""What the criteria that ask the judge have in common."""

from collections.abc import Sequence
from dataclasses import replace
from typing import Any, ClassVar

from pydantic import Field

from judge_pipeline.datasets.cases import Case, Kind
from judge_pipeline.datasets.rows.entry import make_case
from judge_pipeline.datasets.text import storable
from judge_pipeline.judges.questions import digest_of
from judge_pipeline.scorers.definition import Definition
from judge_pipeline.scorers.replies import invalid
from judge_pipeline.scorers.scale.prompt import RULES
from judge_pipeline.scorers.spec import JudgeSpec


class JudgedDefinition(Definition):
    max_tokens: int | None = Field(None, gt=0)
    """Room for each reply. Default: the run's `max_tokens` if that was set, and else the kind's own."""

    needs_judge: ClassVar[bool] = True


def request_digest(spec: JudgeSpec, max_tokens: int, **asked: Any) -> str:
    """The digest of a question with its own room, so that the run's other criteria are no part of it."""
    return digest_of(spec.model_copy(update={"max_tokens": max_tokens}), **asked)


def each_side(case: Case) -> list[Case]:
    """A case for each output, hashed as if it had a row to itself, so that the other side is no part of its keys."""
    if len(case.outputs) == 1:
        return [case]
    sides = []
    for side in map(case.side, range(len(case.outputs))):
        kind = Kind.REFERENCE if side.references else Kind.POINTWISE
        alone, _ = make_case(kind.encode(), 0, "", side.task, side.outputs, side.references, side.context, {})
        sides.append(replace(side, content_hash=alone.content_hash))
    return sides


def briefing(job: str, spec: JudgeSpec, reply_format: str) -> str:
    """A system prompt, which is the same for every row."""
    guidance = [f"Further guidance:\n{spec.instructions}"] if spec.instructions else []
    return "\n\n".join([job, RULES, *guidance, reply_format])


def read_boolean(entry: Any, key: str, where: str) -> bool:
    value = entry.get(key) if isinstance(entry, dict) else None
    if isinstance(value, str) and value.lower() in ("true", "false"):
        return value.lower() == "true"
    if not isinstance(value, bool):
        raise invalid(f'{where} must appear once, as an object whose "{key}" is true or false')
    return value


def first_text(entry: dict[str, Any], keys: Sequence[str]) -> str:
    """The first of these members that is a text, as it can be stored."""
    return next((storable(entry[key]) for key in keys if isinstance(entry.get(key), str)), "")
