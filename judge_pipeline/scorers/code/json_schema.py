"""The check that an output is JSON which fits a schema. Nothing that a schema names is ever fetched."""

from collections.abc import Iterator
from functools import cached_property
from typing import TYPE_CHECKING, Any, ClassVar, Self

from jsonschema import Draft202012Validator, SchemaError, ValidationError, validators
from jsonschema.exceptions import best_match
from pydantic import JsonValue
from referencing import Registry, Resource
from referencing.exceptions import Unresolvable
from referencing.jsonschema import DRAFT202012

from judge_pipeline.datasets.cases import Case
from judge_pipeline.errors import UserError
from judge_pipeline.judges.failures import Cause, JudgeFailure
from judge_pipeline.scorers.code.checks import Check, parse_json, search
from judge_pipeline.scorers.definition import read_text

if TYPE_CHECKING:
    from judge_pipeline.datasets.scan import Dataset


class JsonSchema(Check):
    json_schema: dict[str, JsonValue] | str
    """The schema, its JSON text, or the path of a JSON file."""

    slow: ClassVar[bool] = True

    def settled(self, dataset: "Dataset") -> Self:
        schema = self.json_schema
        if isinstance(schema, str):
            schema, fault = parse_json(schema if schema.lstrip().startswith("{") else read_text(schema))
            if not isinstance(schema, dict):
                raise UserError(f"The schema must be a JSON object. {fault}".strip())
        try:
            _draft_of(schema).check_schema(schema)
        except SchemaError as error:
            raise UserError(f"The schema is not valid at {error.json_path}: {error.message[:200]}.") from None
        resource = Resource.from_contents(schema, default_specification=DRAFT202012)
        _check_references(resource, Registry().resolver_with_root(resource))
        return self.model_copy(update={"json_schema": schema})

    def fault(self, case: Case, side: int) -> str:
        value, fault = parse_json(case.answers[side])
        if fault:
            return fault
        try:
            error = best_match(self._validator.iter_errors(value))
        except (RecursionError, Unresolvable, ArithmeticError) as failure:
            problem = f"The schema of '{self.name}' could not be applied ({type(failure).__name__})."
            raise JudgeFailure(Cause.SCORER, problem) from None
        if error is None:
            return ""
        return f"It breaks the schema at /{'/'.join(map(str, error.absolute_schema_path))}."

    @cached_property
    def _validator(self) -> Any:
        assert isinstance(self.json_schema, dict)
        draft = _draft_of(self.json_schema)
        keywords = {"pattern": _pattern, "patternProperties": _by_pattern, "additionalProperties": _additional}
        timed = validators.extend(draft, keywords)  # type: ignore[no-untyped-call]
        # With `$schema` in it, a reference to the root would bring back the draft's own keywords.
        return timed({key: value for key, value in self.json_schema.items() if key != "$schema"}, registry=Registry())


def _draft_of(schema: dict[str, Any]) -> Any:
    if not isinstance(schema.get("$schema", ""), str):
        return Draft202012Validator
    return validators.validator_for(schema, default=Draft202012Validator)


def _check_references(resource: Resource[Any], resolver: Any) -> None:
    resolver = resolver.in_subresource(resource)
    if isinstance(resource.contents, dict) and (reference := resource.contents.get("$ref")):
        try:
            resolver.lookup(reference)
        except Unresolvable:
            raise UserError(
                f"The schema refers to {reference}, which is not in it, and nothing is fetched. Copy it under $defs."
            ) from None
    for each in resource.subresources():
        _check_references(each, resolver)


# The library's own three keywords match with no time limit.


def _pattern(validator: Any, pattern: str, value: Any, schema: Any) -> Iterator[ValidationError]:
    if isinstance(value, str) and not search(pattern, value):
        yield ValidationError("no match")


def _by_pattern(validator: Any, patterns: dict[str, Any], value: Any, schema: Any) -> Iterator[ValidationError]:
    for pattern, subschema in patterns.items():
        for key in value if isinstance(value, dict) else ():
            if search(pattern, key):
                yield from validator.descend(value[key], subschema, path=key, schema_path=pattern)


def _additional(validator: Any, subschema: Any, value: Any, schema: Any) -> Iterator[ValidationError]:
    for key in value if isinstance(value, dict) else ():
        named = key in schema.get("properties", {})
        if not named and not any(search(pattern, key) for pattern in schema.get("patternProperties", {})):
            yield from validator.descend(value[key], subschema, path=key)
