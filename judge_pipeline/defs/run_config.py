"""The run config of `evaluate_file`: the keys of `judge.yaml`, flat and typed."""

from typing import Any, Literal, get_args, get_origin

import dagster as dg
from pydantic.fields import FieldInfo

from judge_pipeline.settings import Settings

STARTING_CONFIG = {"input": "", "experiment": "", "provider": "", "model": "", "fail_on_regression": False}
"""What the Launchpad opens with. An empty text is a setting left out."""
NAMES = ("experiment", "run_name", "baseline", "model", "subject", "against")
"""Text that YAML may read as a number."""
QUIET = {"loggers": {"console": {"config": {"log_level": "CRITICAL"}}}}
"""Dagster's console log puts a stack trace under every message, so the steps print for themselves."""
judge_launch = dg.ResourceDefinition(lambda context: context.resource_config, dict, "This launch's config.")


def flat_config(defaults: dict[str, Any]) -> dg.ConfigMapping:
    """The values reach the steps as the resource `judge_launch`."""
    schema = {}
    for name, field in Settings.model_fields.items():
        given: dict[str, Any] = {"default_value": defaults[name]} if name in defaults else {"is_required": False}
        schema[name] = dg.Field(_config_type(name, field), description=field.description, **given)

    def for_the_steps(config: dict[str, Any]) -> dict[str, Any]:
        values = {name: value for name, value in config.items() if value != ""}
        return {"resources": {"judge_launch": {"config": values}}, **QUIET}

    return dg.ConfigMapping(for_the_steps, schema)


def _config_type(name: str, field: FieldInfo) -> Any:
    """A setting that may be written in several shapes is left to `Settings` to check."""
    kinds = (
        [field.annotation]
        if get_origin(field.annotation) in (None, Literal, list, dict)
        else get_args(field.annotation)
    )
    kind, *others = (each for each in kinds if each is not type(None))
    if get_origin(kind) is Literal:
        return dg.Noneable(dg.Enum(f"judge_{name}", [dg.EnumValue(value) for value in get_args(kind)]))
    return dg.Noneable(kind) if kind in (bool, int, float, str) and not others and name not in NAMES else dg.Any
