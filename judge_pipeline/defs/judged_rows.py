"""The `judged_rows` asset: plan, shards, collect. The steps pass nothing on, since the store holds all state."""

from collections.abc import Iterator

import dagster as dg

from judge_pipeline import stages
from judge_pipeline.datasets.source import open_source
from judge_pipeline.defs.broker import check_distributable
from judge_pipeline.defs.io_manager import IO_MANAGER
from judge_pipeline.defs.partitions import RUNS
from judge_pipeline.defs.session import Session
from judge_pipeline.engine.progress import occasional_lines
from judge_pipeline.engine.shard import Shard
from judge_pipeline.environment import environment
from judge_pipeline.reports.terminal import say

AFTER = {"after": dg.In(dg.Nothing)}


@dg.op(ins=AFTER, out=dg.DynamicOut(dg.Nothing, io_manager_key=IO_MANAGER))
def plan(context: dg.OpExecutionContext, judge_session: dg.ResourceParam[Session]) -> Iterator[dg.DynamicOutput[None]]:
    """Take in what only the checkpoint holds, and split the run into shards."""
    with judge_session.step(context) as run, judge_session.checkpoint(run) as checkpoint:
        if environment().broker_url:
            check_distributable(run)
        stages.plan(run, judge_session.stores, checkpoint)
    for index in range(run.settings.shards):
        yield dg.DynamicOutput(None, mapping_key=str(index))


@dg.op(ins=AFTER, out=dg.Out(dg.Nothing, io_manager_key=IO_MANAGER))
def shard(context: dg.OpExecutionContext, judge_session: dg.ResourceParam[Session]) -> None:
    """Judge this shard's rows, saving each as it finishes."""
    index = int(context.get_mapping_key() or 0)

    def log(text: str) -> None:
        context.log.info(text)
        say(text)  # under `evaluate_file`, Dagster's console log is off

    with judge_session.step(context) as run, judge_session.checkpoint(run) as checkpoint:
        if not (index and run.stop_reason):  # what stopped an earlier shard would stop this one
            work = Shard(run, open_source(run.settings), judge_session.stores, index, run.settings.shards)
            stages.judge(work, checkpoint, occasional_lines(log))


@dg.op(ins=AFTER, out=dg.Out(dg.Any, io_manager_key=IO_MANAGER))
def collect(context: dg.OpExecutionContext, judge_session: dg.ResourceParam[Session]) -> dg.Output[None]:
    """Count what the store holds, and write the result file."""
    with judge_session.step(context) as run:
        run = stages.collect(run, judge_session.stores)
        stages.write_output(run, judge_session.stores)
    counts = {"dagster/row_count": run.rows, "judged": run.ok, "failed": run.failed}
    return dg.Output(None, metadata=counts | {"status": str(run.status), "judge": run.judge.label})


@dg.graph_asset(
    partitions_def=RUNS,
    group_name="judge",
    kinds={"python"},
    ins={"dataset": dg.AssetIn(dagster_type=dg.Nothing)},
    description="One row per row of the dataset: its scores and the judge's explanations, or why it has none.",
)
def judged_rows(dataset: None) -> None:
    return collect(plan(dataset).map(shard).collect())  # type: ignore[no-any-return]
