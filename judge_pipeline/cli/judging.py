"""`batch` and `benchmark`."""

import os
from pathlib import Path
from typing import Annotated, Any

import typer

from judge_pipeline.cli.options import GATE_NEEDS_BASELINE, AsJson, ConfigFile, with_flags
from judge_pipeline.errors import UserError
from judge_pipeline.settings import Settings


@with_flags(Settings)
def batch(context: typer.Context, given: dict[str, Any], config: ConfigFile = None, as_json: AsJson = False) -> None:
    """Judge every row of a dataset."""
    settings = _settings(context, given, config)
    if settings.input and not (settings.output or settings.experiment or settings.dry_run):
        raise UserError("Nothing would show each row's scores. Add --output results.csv, or --experiment NAME.")
    _judge(settings, context.obj.arguments, as_json)


@with_flags(Settings, without=["input"])
def benchmark(
    context: typer.Context,
    given: dict[str, Any],
    name: Annotated[str, typer.Argument(metavar="NAME_OR_PATH", help="A bundled sample, or a dataset file.")],
    config: ConfigFile = None,
    as_json: AsJson = False,
) -> None:
    """Judge a bundled sample, or a file, and print the summary."""
    from judge_pipeline.datasets.samples import SAMPLES

    if name not in SAMPLES and not Path(name).suffix and not os.path.exists(name):
        raise UserError(f"'{name}' is neither a file nor a sample. The samples are {', '.join(SAMPLES)}.")
    _judge(_settings(context, given | {"input": name}, config), context.obj.arguments, as_json)


def _settings(context: typer.Context, given: dict[str, Any], config: str | None) -> Settings:
    from judge_pipeline.config_file import read_config

    settings = Settings.parse(read_config(config) | context.obj.given | given)
    if settings.fail_on_regression and not settings.baseline:
        raise UserError(GATE_NEEDS_BASELINE)
    return settings


def _judge(settings: Settings, arguments: list[str], as_json: bool) -> None:
    from judge_pipeline.judges.selection import choose_model

    choose_model(settings)  # the commonest mistake, answered before pandas is imported
    from judge_pipeline.cli.run import judge

    raise typer.Exit(judge(settings, arguments, as_json))
