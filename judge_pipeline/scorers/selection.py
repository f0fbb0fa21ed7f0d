"""From the settings and a dataset to the spec of how it will be scored."""

import contextlib
import difflib
from collections.abc import Iterator, Sequence
from typing import TYPE_CHECKING

from judge_pipeline.datasets.cases import Kind
from judge_pipeline.errors import UserError
from judge_pipeline.judges.model import NO_PROVIDER
from judge_pipeline.judges.selection import choose_model, endpoint
from judge_pipeline.scorers.criteria import check_direction, check_names, resolve_criteria, slug
from judge_pipeline.scorers.registry import BY_KEY, BY_NAME, definition_class
from judge_pipeline.scorers.spec import PROMPT_VERSION, JudgeSpec, OtherCriterion
from judge_pipeline.settings import CriterionOptions, JudgeOptions

if TYPE_CHECKING:
    from judge_pipeline.datasets.scan import Dataset


def model_for(options: JudgeOptions) -> tuple[str, str]:
    """The provider and the model. Criteria that are all in code need neither."""
    kinds = list(map(_kind_of, options.criteria))
    if kinds and all(kind and not definition_class(kind).needs_judge for kind in kinds):
        return NO_PROVIDER, ""
    return choose_model(options)


def choose_judge(options: JudgeOptions, dataset: "Dataset") -> JudgeSpec:
    """Check each criterion against the dataset, and read the files and functions that it names."""
    provider, model = model_for(options)
    asked = options.criteria or ([CriterionOptions(name="Rubric")] if "rubric" in dataset.columns else [])
    check_names([each.name for each in asked])
    on_a_scale = [each for each in asked if not _kind_of(each)]
    others = [_settle(kind, each, options, dataset) for each in asked if (kind := _kind_of(each))]
    criteria = resolve_criteria(on_a_scale, dataset.kind) if on_a_scale or not others else ()
    return JudgeSpec(
        provider=provider,
        model=model,
        endpoint=endpoint(provider),
        temperature=options.temperature,
        reasoning_effort=options.reasoning_effort,
        max_tokens=options.max_tokens or 1024 + 256 * len(criteria),
        prompt_version=PROMPT_VERSION,
        criteria=criteria,
        others=tuple(sorted(others, key=lambda each: slug(each.name))),
        instructions=options.instructions.strip(),
        mitigate_bias=options.mitigate_bias and dataset.kind is Kind.PAIRWISE,
    )


def _kind_of(options: CriterionOptions) -> str | None:
    """The criterion's entry in the registry, or None if it is on a scale."""
    keys = list(options.further_keys)
    kinds = [key for key in keys if key in BY_KEY]
    if len(kinds) > 1:
        raise UserError(f"The criterion '{options.name}' has both {kinds[0]} and {kinds[1]}. Keep one.")
    if kinds:
        return kinds[0]
    named = [name for name in BY_NAME if slug(name) == slug(options.name)]
    if named and not options.description:
        return named[0]
    if keys:
        raise UserError(_unknown_key(options.name, keys))
    return None


def _unknown_key(name: str, keys: Sequence[str]) -> str:
    known = [*CriterionOptions.model_fields, *BY_KEY]
    close = difflib.get_close_matches(keys[0], known, n=1)
    hint = f"Did you mean '{close[0]}'?" if close else f"A criterion is a name, or has some of {', '.join(known)}."
    if keys[0] == "choices":
        hint = "It goes with a prompt or a prompt_file."
    return f"Unknown key '{keys[0]}' in the criterion '{name}'. {hint}"


def _settle(kind: str, asked: CriterionOptions, options: JudgeOptions, dataset: "Dataset") -> OtherCriterion:
    definition_type = definition_class(kind)
    given = {key: value for key, value in asked if key in asked.model_fields_set}
    if kind in BY_NAME:
        given["name"] = kind
    if "max_tokens" in definition_type.model_fields:
        given["max_tokens"] = given.get("max_tokens") or options.max_tokens
    with _naming(asked.name):
        definition = definition_type.parse(given).settled(dataset)
    check_direction(definition.name, definition.lower_is_better)
    settings = definition.model_dump(mode="json", by_alias=True, exclude={"name", "weight"}, exclude_defaults=True)
    if not definition.lower_is_better:
        settings.pop("lower_is_better", None)
    incidental = {key: settings.pop(key) for key in ("description", *definition.incidental) if key in settings}
    return OtherCriterion(
        kind="prompt" if kind == "prompt_file" else kind,
        name=definition.name,
        weight=definition.weight,
        needs_judge=definition.needs_judge,
        settings=settings,
        incidental=incidental,
    )


@contextlib.contextmanager
def _naming(criterion: str) -> Iterator[None]:
    try:
        yield
    except UserError as error:
        raise UserError(f"In the criterion '{criterion}': {error}") from None
