"""Running the assets' job for a launch, from inside the `evaluate_file` job."""

from typing import Any

import dagster as dg

from judge_pipeline.defs.broker import check_distributable
from judge_pipeline.defs.partitions import PARTITION_TAG, RUNS
from judge_pipeline.defs.pipeline import distributed_job, local_job
from judge_pipeline.defs.session import Session
from judge_pipeline.engine.launch import Launch, register
from judge_pipeline.engine.stores import Stores
from judge_pipeline.environment import environment

QUIET: dict[str, Any] = {"loggers": {"console": {"config": {"log_level": "CRITICAL"}}}}
INTERRUPTS = ("DagsterExecutionInterruptedError", "KeyboardInterrupt")
INNER_TAGS = {"dagster/max_retries": "0"}
"""After a crash, the run that launched this one is retried, and resumes it."""


def execute(launch: Launch, stores: Stores, instance: dg.DagsterInstance, tags: dict[str, str]) -> tuple[bool, str]:
    """Returns whether the last step did its work, and why the job failed if it did. The caller reports both."""
    distributed = environment().broker_url is not None
    if distributed:
        check_distributable(launch.run)
    run = register(launch, stores)
    instance.add_dynamic_partitions(RUNS.name or "", [run.id])
    tags = INNER_TAGS | {PARTITION_TAG: run.id} | tags
    if distributed:
        config = QUIET | {"resources": {"judge_session": {"config": {"settings": run.settings.model_dump_json()}}}}
        with dg.execute_job(dg.reconstructable(distributed_job), instance, run_config=config, tags=tags) as result:
            return _concluded(result), _failure(result)
    resources = {"judge_session": Session(stores, run.settings, launch.dataset)}
    local = local_job(with_audit=bool(run.settings.labels)).execute_in_process(
        QUIET, instance, partition_key=run.id, tags=tags, resources=resources, raise_on_error=False
    )
    return _concluded(local), _failure(local)


def _concluded(result: dg.ExecuteInProcessResult | dg.JobExecutionResult) -> bool:
    return any(each.step_key == "comparison" for each in result.get_asset_materialization_events())


def _failure(result: dg.ExecuteInProcessResult | dg.JobExecutionResult) -> str:
    if result.success:
        return ""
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
