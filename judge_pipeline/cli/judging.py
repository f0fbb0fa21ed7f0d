"""`batch` and `benchmark`."""

import os
from pathlib import Path
from typing import Annotated, Any

import typer

from judge_pipeline.cli.options import GATE_NEEDS_BASELINE, AsJson, ConfigFile, RunName, with_flags
from judge_pipeline.cli.output import opened_stores
from judge_pipeline.errors import UserError
from judge_pipeline.settings import GateOptions, Settings


@with_flags(Settings)
def batch(context: typer.Context, given: dict[str, Any], config: ConfigFile = None, as_json: AsJson = False) -> None:
    """Judge every row of a dataset."""
    settings = _settings(context, given, config)
    if settings.input and not (settings.output or settings.experiment or settings.dry_run or settings.min_score):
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


def rejudge(
    context: typer.Context,
    run: RunName,
    path: Annotated[
        list[str] | None, typer.Option("--input", metavar="FILE", help="Its dataset, if that has moved.")
    ] = None,
    resume: Annotated[bool, typer.Option("--resume", help="Go on with an unfinished one.")] = False,
) -> None:
    """Judge a run's dataset afresh, in the same way. The new run takes its name, its place and its pin."""
    from judge_pipeline.cli.run import judge
    from judge_pipeline.datasets.source import open_source
    from judge_pipeline.engine.columns_read import ColumnsRead
    from judge_pipeline.engine.history import move_pin_to_newest_twin
    from judge_pipeline.store.records import Status

    with opened_stores() as stores:
        old = stores.main().runs.find(run)
    if old.blocked and old.status is Status.COMPLETE:
        fix = f"To make it a baseline, first run `llm-judge experiments accept {old.id}`."
        raise UserError(f"{old.id} has not passed its gate, and a run in its place would count as if it had. {fix}")
    unwanted = {*GateOptions.model_fields, "output", "report", "labels", "baseline", "early_stop", "no_wait"}
    values = old.settings.model_dump(exclude=unwanted, exclude_defaults=True) | {
        "input": path or old.settings.input,
        "run_name": old.name,
    }
    same_judge = {"provider": old.judge.provider, "model": old.judge.model}
    settings = Settings.parse(values | same_judge | {"no_reuse": True, "resume": resume})
    source = open_source(settings)
    if ColumnsRead(old.judge).add_to(source.scan(), source, settings.skip_invalid).fingerprint != old.fingerprint:
        raise UserError(
            f"The dataset is no longer that of {old.id}. Restore that version, or name a copy with --input."
        )
    code = judge(settings, context.obj.arguments, as_json=False, in_place_of=old)
    with opened_stores() as stores:
        move_pin_to_newest_twin(old, stores.main())
    raise typer.Exit(code)


def _settings(context: typer.Context, given: dict[str, Any], config: str | None) -> Settings:
    from judge_pipeline.config_file import read_config

    settings = Settings.parse(read_config(config) | context.obj.given | given)
    if settings.fail_on_regression and not settings.baseline:
        raise UserError(GATE_NEEDS_BASELINE)
    return settings


def _judge(settings: Settings, arguments: list[str], as_json: bool) -> None:
    from judge_pipeline.scorers.selection import model_for

    model_for(settings)  # the commonest mistake, answered before pandas is imported
    from judge_pipeline.cli.run import judge

    raise typer.Exit(judge(settings, arguments, as_json))
