"""The `judged_rows` asset: plan, shards, collect. The steps pass nothing on, since the store holds all state."""

from collections.abc import Iterator

import dagster as dg

from judge_pipeline.defs.broker import check_distributable
from judge_pipeline.defs.io_manager import IO_MANAGER
from judge_pipeline.defs.partitions import RUNS
from judge_pipeline.defs.session import Session
from judge_pipeline.engine import stages
from judge_pipeline.engine.budget import OutOfBudget
from judge_pipeline.engine.shard import Shard
from judge_pipeline.errors import RunStopped
from judge_pipeline.reports.results import write_results

AFTER = {"after": dg.In(dg.Nothing)}


@dg.op(ins=AFTER, out=dg.DynamicOut(dg.Nothing, io_manager_key=IO_MANAGER))
def plan(context: dg.OpExecutionContext, judge_session: dg.ResourceParam[Session]) -> Iterator[dg.DynamicOutput[None]]:
    """Take what was already paid for from the checkpoint and the store, and split the rest into shards."""
    with judge_session.step(context) as run:
        if judge_session.distributed:
            check_distributable(run)
        left = stages.plan(run, judge_session.stores)
    context.log.info(f"{left:,} of {run.rows:,} rows need the judge.")
    for index in range(run.settings.shards):
        yield dg.DynamicOutput(None, mapping_key=str(index))


@dg.op(ins=AFTER, out=dg.Out(dg.Nothing, io_manager_key=IO_MANAGER))
def shard(context: dg.OpExecutionContext, judge_session: dg.ResourceParam[Session]) -> None:
    """Judge this shard's rows, saving each as it finishes."""
    with judge_session.step(context) as run, judge_session.checkpoint(run.settings.output) as checkpoint:
        if judge_session.stopped:
            return
        index = int(context.get_mapping_key() or 0)
        work = Shard(run, index, judge_session.stores, checkpoint, judge_session.usage)
        try:
            reason = work.judge(judge_session.show_progress)
        except dg.DagsterExecutionInterruptedError:
            stages.collect(run, judge_session.stores)
            raise
        if reason:
            judge_session.stopped = not isinstance(reason, OutOfBudget)
            judge_session.stores.of(run.experiment).runs.update(run.id, stop_reason=str(reason))
            if not isinstance(reason, RunStopped):
                stages.collect(run, judge_session.stores)
                raise reason


@dg.op(ins=AFTER, out=dg.Out(dg.Any, io_manager_key=IO_MANAGER))
def collect(context: dg.OpExecutionContext, judge_session: dg.ResourceParam[Session]) -> dg.Output[None]:
    """Count what the store holds, and write the result file."""
    with judge_session.step(context) as run:
        run = stages.collect(run, judge_session.stores)
        if run.settings.output:
            write_results(run.settings.output, run, judge_session.stores.of(run.experiment))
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
