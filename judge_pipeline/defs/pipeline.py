"""The assets, their resources, and the job that makes them for one run."""

from typing import Any

import dagster as dg

from judge_pipeline.defs.dataset import dataset
from judge_pipeline.defs.io_manager import IO_MANAGER, judge_store
from judge_pipeline.defs.judged_rows import judged_rows
from judge_pipeline.defs.results import audit, comparison, run_summary
from judge_pipeline.defs.session import judge_session
from judge_pipeline.environment import environment

ASSETS = [dataset, judged_rows, run_summary, audit, comparison]
RESOURCES = {"judge_session": judge_session, IO_MANAGER: judge_store}

RETRY_CRASHES = {
    "dagster/max_retries": "3",
    # A regression or a bad file would only fail again.
    "dagster/retry_on_asset_or_op_failure": "false",
    # Retrying from the failure drops shards that had not started. Finished rows cost nothing to go over again.
    "dagster/retry_strategy": "ALL_STEPS",
}


def executor() -> dg.ExecutorDefinition:
    """Dagster's default would start a process for each step, which takes seconds."""
    if environment().broker_url:
        from judge_pipeline.defs.celery import celery_executor

        return celery_executor
    return dg.in_process_executor


def judge_run(assets: list[dg.AssetsDefinition] = ASSETS) -> Any:
    return dg.define_asset_job(
        "judge_run",
        selection=assets,
        description="Resume a known run. It needs no config: the store has the partition's file and settings.",
        run_tags=RETRY_CRASHES,
    )


def local_job(with_audit: bool) -> dg.JobDefinition:
    return _resolve([asset for asset in ASSETS if with_audit or asset is not audit], dg.in_process_executor)


def distributed_job() -> dg.JobDefinition:
    return _resolve(ASSETS, executor())


def _resolve(assets: list[dg.AssetsDefinition], executor: dg.ExecutorDefinition) -> dg.JobDefinition:
    definitions = dg.Definitions(assets=assets, jobs=[judge_run(assets)], resources=RESOURCES, executor=executor)
    return definitions.resolve_job_def("judge_run")
