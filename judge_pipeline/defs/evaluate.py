"""The jobs that judge a file from flat config, as one Dagster run.

A new run's partition key is not known until its file has been read, and `dagster job execute` takes no partition. So
these jobs have the assets' steps as plain ops, which report what they make to the run's partition.
"""

import contextlib
from collections.abc import Iterator
from typing import Any

import dagster as dg
import pandas as pd

from judge_pipeline import stages
from judge_pipeline.defs import outputs, tags
from judge_pipeline.defs.assets import RESOURCES
from judge_pipeline.defs.console import errors_said
from judge_pipeline.defs.io_manager import WITHOUT_REASONS, run_tag
from judge_pipeline.defs.outputs import Made
from judge_pipeline.defs.partitions import RUNS
from judge_pipeline.defs.run_config import STARTING_CONFIG, flat_config, judge_launch
from judge_pipeline.defs.schemas import TYPES
from judge_pipeline.defs.steps import Context, Steps, parse_launch, resume, start
from judge_pipeline.engine.dry_run import estimate
from judge_pipeline.engine.evaluation import Evaluation
from judge_pipeline.engine.stores import Stores
from judge_pipeline.flag_names import in_config_keys
from judge_pipeline.reports.publish import result_sections
from judge_pipeline.reports.sections.launch import launch_section
from judge_pipeline.reports.terminal import as_lines, emit, say
from judge_pipeline.settings import Settings

SAMPLE_CONFIG = {"input": "general_qa", "provider": "mock", "experiment": "samples"}
MANAGER = "judge_io_manager"
NEEDS = {"judge_store", "judge_model", "judge_launch"}
AFTER = {"after": dg.In(dg.Nothing)}
ROWS = {"judged_rows": dg.In(pd.DataFrame, metadata=WITHOUT_REASONS)}
PRINTED = "printed"
"""Metadata that holds what a step printed, for an executor whose steps run on other machines."""

Events = Iterator[Any]


@contextlib.contextmanager
def _stores(context: Context) -> Iterator[Stores]:
    with errors_said(), context.resources.judge_store.open(context.instance) as stores:
        yield stores


def _settings(context: Context) -> Settings:
    return parse_launch(context.resources.judge_model.under(context.resources.judge_launch))


@contextlib.contextmanager
def _steps(context: Context) -> Iterator[Steps]:
    """The `dataset` step has settled which run this is, and which baseline a name means."""
    with _stores(context) as stores:
        settings = _settings(context)
        if settings.baseline:
            settings = settings.model_copy(update={"baseline": run_tag(context, tags.BASELINE)})
        yield resume(context, stores, run_tag(context, tags.RUN), settings)


def _op(name: str, **options: Any) -> Any:
    """An op that makes the asset of this name."""
    out = {name: dg.Out(TYPES[name], io_manager_key=MANAGER, is_required=name != "dataset")}
    description = outputs.DESCRIPTIONS[name]
    return dg.op(name=f"make_{name}", description=description, out=out, required_resource_keys=NEEDS, **options)


def _report(made: Made, printed: str = "") -> Events:
    output = made.output(made.asset)
    yield output.with_metadata({"run": made.run.id} | ({PRINTED: dg.MetadataValue.text(printed)} if printed else {}))
    yield from made.events()


@_op("dataset")  # type: ignore[untyped-decorator]
def make_dataset(context: Context) -> Events:
    with _stores(context) as stores, stages.prepared(_settings(context), stores, default_baseline=True) as launch:
        emit(in_config_keys(as_lines(launch_section(launch))))
        if launch.run.settings.dry_run:
            launch.dataset.require_valid()
            emit(text := in_config_keys(str(estimate(launch, stores))))
            context.log.info(text)
            context.instance.add_run_tags(context.run.run_id, {tags.ESTIMATE: " ".join(text.split())})
            return
        _note_overwritten(context, launch.run.fingerprint, stores)
        context.instance.add_dynamic_partitions(RUNS.name or "", [launch.run.id])
        made = start(context, launch, stores).dataset(launch)
        if made.objections:
            yield from made.events()
            raise dg.Failure(made.objections[0], allow_retries=False)
    yield from _report(made)


def _note_overwritten(context: Context, fingerprint: str, stores: Stores) -> None:
    """A retry has the tags of the launch that it repeats, and may find another version in the file."""
    if earlier := stores.main().runs.get(context.run.tags.get(tags.RUN, "")):
        if earlier.fingerprint != fingerprint:
            stages.mark_overwritten(earlier, stores)
        context.instance.add_run_tags(context.run.run_id, {tags.VERDICT: "none yet"})


@dg.op(out=dg.DynamicOut(dg.Nothing, io_manager_key=MANAGER), required_resource_keys=NEEDS)
def plan(context: Context, dataset: pd.DataFrame) -> Iterator[dg.DynamicOutput[None]]:
    """Take in what only the checkpoint holds, and split the run into shards."""
    with _steps(context) as steps:
        yield from steps.plan(dataset)


@dg.op(ins=AFTER, out=dg.Out(dg.Nothing, io_manager_key=MANAGER), required_resource_keys=NEEDS)
def shard(context: Context) -> None:
    """Judge this shard's rows, saving each as it finishes."""
    with _steps(context) as steps:
        steps.shard(say=say)


@_op("judged_rows", ins=AFTER)  # type: ignore[untyped-decorator]
def make_judged_rows(context: Context) -> Events:
    with _steps(context) as steps:
        yield from _report(steps.collect())


@_op("run_summary", ins=ROWS)  # type: ignore[untyped-decorator]
def make_run_summary(context: Context, judged_rows: pd.DataFrame) -> Events:
    with _steps(context) as steps:
        yield from _report(outputs.made_summary(steps.evaluation(judged_rows)))


@_op("audit", ins=AFTER)  # type: ignore[untyped-decorator]
def make_audit(context: Context) -> Events:
    with _steps(context) as steps:
        yield from _report(outputs.made_audit(Evaluation(steps.stores, steps.run)))


@_op("comparison", ins=ROWS | AFTER)  # type: ignore[untyped-decorator]
def make_comparison(context: Context, judged_rows: pd.DataFrame) -> Events:
    with _steps(context) as steps:
        evaluation = steps.evaluation(judged_rows)
        verdict = stages.conclude(evaluation)
        made = outputs.made_comparison(evaluation, verdict)
        emit(printed := in_config_keys(as_lines(*result_sections(evaluation, verdict), tight=verdict.passed)))
        yield from _report(made, printed)
        if made.run.experiment and made.run.verdict != verdict.label:
            yield made.experiment_event()
        steps.announce(made)
    if made.objections:
        raise dg.Failure(made.description, allow_retries=False)


def _job(name: str, description: str, defaults: dict[str, Any]) -> dg.JobDefinition:
    @dg.job(
        name=name,
        description=description,
        config=flat_config(defaults),
        resource_defs=RESOURCES | {"judge_launch": judge_launch},
        run_tags=tags.RETRY_CRASHES,
    )
    def job() -> None:
        rows = make_judged_rows(plan(make_dataset()).map(shard).collect())
        make_audit(after=rows)
        make_comparison(rows, after=make_run_summary(rows))

    return job


evaluate_file = _job(
    "evaluate_file", "Judge a dataset file, and gate on it. Launching the same thing again resumes it.", STARTING_CONFIG
)
evaluate_sample = _job(
    "evaluate_sample", "evaluate_file, filled in to run as it is: a bundled sample and the mock judge.", SAMPLE_CONFIG
)
