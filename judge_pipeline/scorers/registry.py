"""The kinds of scorer. Each is imported only when a run uses it."""

from pkgutil import resolve_name
from typing import TYPE_CHECKING

from judge_pipeline.datasets.cases import Kind
from judge_pipeline.scorers.protocol import Scorer
from judge_pipeline.scorers.spec import JudgeSpec

if TYPE_CHECKING:
    from judge_pipeline.scorers.definition import Definition

BY_KEY = {
    "prompt": "judged.prompt:OwnPrompt",
    "prompt_file": "judged.prompt:OwnPrompt",
    "json": "code.checks:Json",
    "json_schema": "code.json_schema:JsonSchema",
    "regex": "code.checks:Regex",
    "contains": "code.checks:Contains",
    "not_contains": "code.checks:NotContains",
    "equals_reference": "code.checks:EqualsReference",
    "max_words": "code.checks:MaxWords",
    "python": "code.function:PythonFunction",
}
"""The kinds that a criterion chooses by having a key."""
BY_NAME = {
    "Rubric": "judged.rubric:Rubric",
    "Faithfulness": "judged.faithfulness:Faithfulness",
}
"""The kinds that it chooses by its name alone."""


def definition_class(kind: str) -> "type[Definition]":
    found: type[Definition] = resolve_name(f"{__package__}.{(BY_KEY | BY_NAME)[kind]}")
    return found


def definitions_in(spec: JudgeSpec) -> "list[Definition]":
    """The run's criteria that are not on a scale."""
    return [definition_class(each.kind).model_validate(each.fields) for each in spec.others]


def scorers_for(spec: JudgeSpec, kind: Kind) -> list[Scorer]:
    from judge_pipeline.scorers.overlap import overlap_scorers
    from judge_pipeline.scorers.scale.scorer import scale_scorers

    others = [definition.scorer(spec, kind) for definition in definitions_in(spec)]
    return [*overlap_scorers(spec, kind), *scale_scorers(spec, kind), *others]
