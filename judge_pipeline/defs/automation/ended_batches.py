"""The sensors that take a run up again when a batch that it awaits has ended, so that no process has to wait."""

import time
from collections.abc import Callable, Iterator

import dagster as dg

from judge_pipeline.defs import tags
from judge_pipeline.defs.assets import AssetGroup
from judge_pipeline.defs.automation.retries import launches_of
from judge_pipeline.defs.jobs import judge_run
from judge_pipeline.defs.outputs import DESCRIPTIONS
from judge_pipeline.defs.partitions import RUNS
from judge_pipeline.defs.resources import JudgeStore
from judge_pipeline.engine.batches.tracker import Tracker
from judge_pipeline.engine.stores import Stores
from judge_pipeline.errors import UserError
from judge_pipeline.store.records import Run, Status

INTERVAL = 30
RETRY_EVERY = 3600
"""Seconds, for a launch that did not get as far as collecting."""
RECENT_LAUNCHES = 1000


@dg.sensor(job=judge_run, minimum_interval_seconds=INTERVAL, default_status=dg.DefaultSensorStatus.RUNNING)
def ended_batches(context: dg.SensorEvaluationContext, judge_store: JudgeStore) -> Iterator[dg.RunRequest]:
    """Finishes each run that was launched here with batch_api, once the provider has answered."""
    known = set(context.instance.get_dynamic_partitions(RUNS.name or ""))

    def is_ours(run: Run) -> bool:
        launches = launches_of(run, context.instance)
        return bool(run.settings.input and launches) and all(each.is_finished for each in launches) and run.id in known

    with judge_store.open(context.instance) as stores:
        for run, key in _due(context, stores, is_ours):
            yield dg.RunRequest(key, tags={tags.EXPERIMENT: run.experiment or ""}, partition_key=run.id)


def ended_batches_of(group: AssetGroup, store: JudgeStore) -> dg.SensorDefinition:
    """The same for one experiment's own assets. It judges the upstream's stored value again, and does not remake it."""

    @dg.sensor(
        name=group.own("ended_batches"),
        target=dg.AssetSelection.assets(*(group.key(name) for name in DESCRIPTIONS if name != "dataset")),
        minimum_interval_seconds=INTERVAL,
        default_status=dg.DefaultSensorStatus.RUNNING,
        description=f"Finishes each run of {group.name} once the provider has answered its batch.",
    )
    def sensor(context: dg.SensorEvaluationContext) -> Iterator[dg.RunRequest]:
        records = context.instance.fetch_materializations(group.key("dataset"), RECENT_LAUNCHES).records
        made = [each.asset_materialization for each in reversed(records) if each.asset_materialization]
        latest = {each.partition: each.metadata["run"].value for each in made if "run" in each.metadata}
        partitions = {run_id: partition for partition, run_id in latest.items()}
        with store.open(context.instance) as stores:
            for run, key in _due(context, stores, lambda run: run.id in partitions):
                yield dg.RunRequest(key, partition_key=partitions[run.id])

    return sensor


def _due(
    context: dg.SensorEvaluationContext, stores: Stores, is_ours: Callable[[Run], bool]
) -> Iterator[tuple[Run, str]]:
    """The runs to take up, each with a run key. A version waits for those before it, which may be its baseline."""
    waiting = [run for store in stores.all() for run in store.runs.all(status=Status.WAITING) if is_ours(run)]
    experiments: set[str | None] = set()
    for run in sorted(waiting, key=lambda each: each.launched_at):
        if run.experiment and run.experiment in experiments:
            continue
        try:
            ended = _ended(run, stores)
        except UserError as error:
            context.log.warning(f"{run.id}: {error}")
            continue
        experiments.add(run.experiment)
        if ended:
            yield run, f"{run.id} {ended[-1]} {len(ended)} {int(time.time() / RETRY_EVERY)}"


def _ended(run: Run, stores: Stores) -> list[str]:
    """The batches that the run need no longer wait for. If its own was cancelled, it is left for a person to resume."""
    ended = []
    for name in run.awaits.split():
        holding = (store for store in stores.all() if store.batches.get(name))
        seen = next((Tracker(run.judge, store).look(name) for store in holding), None)
        if seen and seen.job.cancelled and seen.batch.run_id == run.id:
            stores.of(run).runs.stop_waiting(run.id, f"The batch {seen.job.id} was cancelled.")
            return []
        if not seen or seen.job.ended:
            ended.append(name)
    return ended
