"""The jobs that act on a recorded run, and the executor."""

import dagster as dg

from judge_pipeline.defs import tags
from judge_pipeline.defs.outputs import DESCRIPTIONS
from judge_pipeline.defs.resources import JudgeStore
from judge_pipeline.environment import environment

judge_run = dg.define_asset_job(
    "judge_run",
    selection=[dg.AssetKey(name) for name in DESCRIPTIONS],
    description="Resume a recorded run. It needs no config: the store has the partition's file and settings.",
    run_tags=tags.RETRY_CRASHES,
)


@dg.op(config_schema={"run": dg.Field(str, description="A run id, or experiment/run-name.")})
def accept(context: dg.OpExecutionContext, judge_store: JudgeStore) -> None:
    with judge_store.open(context.instance) as stores:
        run = stores.main().runs.find(context.op_config["run"])
        stores.main().runs.accept(run)
    context.log.info(f"Accepted {run.id}. Later versions of {run.experiment} are compared with it.")


@dg.job(
    config=dg.ConfigMapping(lambda config: {"ops": {"accept": {"config": config}}}, accept.config_schema.as_field()),
    executor_def=dg.in_process_executor,
)
def accept_run() -> None:
    """Accept a run that failed its gate, so that later versions are compared with it."""
    accept()


def executor() -> dg.ExecutorDefinition:
    """Dagster's default would start a process for each step, which takes seconds."""
    if environment().broker_url:
        from judge_pipeline.defs.distributed.executor import celery_executor

        return celery_executor
    return dg.in_process_executor
