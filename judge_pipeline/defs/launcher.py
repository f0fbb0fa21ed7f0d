"""Launching a run from settings: what `llm-judge` and the `evaluate_file` job both do."""

import contextlib
from collections.abc import Iterator
from typing import Any

import dagster as dg

from judge_pipeline.defs.broker import check_distributable
from judge_pipeline.defs.partitions import PARTITION_TAG, RUNS
from judge_pipeline.defs.pipeline import distributed_job, local_job
from judge_pipeline.defs.session import Session
from judge_pipeline.engine.launch import Launch, prepare, register
from judge_pipeline.files import RESULT_SUFFIXES, check_writable
from judge_pipeline.settings import Settings

QUIET: dict[str, Any] = {"loggers": {"console": {"config": {"log_level": "CRITICAL"}}}}
INTERRUPTS = ("DagsterExecutionInterruptedError", "KeyboardInterrupt")
INNER_TAGS = {"dagster/max_retries": "0"}
"""After a crash, the run that launched this one is retried, and resumes it."""


@contextlib.contextmanager
def prepared(settings: Settings, session: Session) -> Iterator[Launch]:
    """The output's checkpoint stays claimed from the first look at it until the run is over."""
    if settings.output:
        check_writable(settings.output, RESULT_SUFFIXES, room_for=".checkpoint.jsonl.lock")
    with session.checkpoint(settings.output):
        yield prepare(settings, session.stores)


def execute(
    launch: Launch, session: Session, instance: dg.DagsterInstance | None = None, tags: dict[str, str] | None = None
) -> str | None:
    """Run the pipeline for this launch's partition. Returns why it failed, if it did.

    Without an instance, Dagster keeps nothing. Its console log is off: the caller reports.
    """
    if session.distributed:
        check_distributable(launch.run)
    run = register(launch, session.stores)
    instance = instance or dg.DagsterInstance.ephemeral()
    instance.add_dynamic_partitions(RUNS.name or "", [run.id])
    tags = INNER_TAGS | {PARTITION_TAG: run.id} | (tags or {})
    session.settings = run.settings
    if session.distributed:
        config = QUIET | {"resources": {"judge_session": {"config": {"settings": run.settings.model_dump_json()}}}}
        with dg.execute_job(dg.reconstructable(distributed_job), instance, run_config=config, tags=tags) as result:
            session.finished = any(each.step_key == "comparison" for each in result.get_asset_materialization_events())
            return _failure(result)
    session.scanned = launch.dataset
    return _failure(
        local_job(with_audit=bool(run.settings.labels)).execute_in_process(
            QUIET,
            instance,
            partition_key=run.id,
            tags=tags,
            resources={"judge_session": session},
            raise_on_error=False,
        )
    )


def _failure(result: dg.ExecuteInProcessResult | dg.JobExecutionResult) -> str | None:
    if result.success:
        return None
    errors = [event.step_failure_data.error for event in result.get_step_failure_events()]
    errors += [event.job_failure_data.error for event in result.all_events if event.is_job_failure]
    if any(error and error.cls_name in INTERRUPTS for error in errors):
        raise KeyboardInterrupt  # Dagster has turned it into a failure
    told = [error.message.partition(": ")[2].strip() for error in errors if error and error.cls_name == "Failure"]
    checks = [
        check.description or check.check_name
        for check in result.get_asset_check_evaluations()
        if not check.passed and check.severity is dg.AssetCheckSeverity.ERROR
    ]
    return "\n".join(told or checks or [error.to_string() for error in errors if error]) or "The run was cancelled."
