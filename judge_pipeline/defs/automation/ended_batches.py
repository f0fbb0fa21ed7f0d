"""The sensors that take a run up again when a batch that it awaits has ended, so that no process has to wait."""

import contextlib
import time
from collections.abc import Iterator

import dagster as dg

from judge_pipeline import stages
from judge_pipeline.defs import tags
from judge_pipeline.defs.assets import AssetGroup
from judge_pipeline.defs.automation.retries import launches_of
from judge_pipeline.defs.jobs import judge_run
from judge_pipeline.defs.outputs import DESCRIPTIONS
from judge_pipeline.defs.partitions import RUNS
from judge_pipeline.defs.resources import JudgeStore
from judge_pipeline.engine.batches.tracker import Tracker
from judge_pipeline.engine.history import waiting_before
from judge_pipeline.engine.stores import Stores
from judge_pipeline.errors import UserError
from judge_pipeline.store.records import WAITING, Run, Status

INTERVAL = 30
RETRY_EVERY = 3600
"""Seconds, for a launch that did not get as far as collecting."""
RECENT_LAUNCHES = 1000


@dg.sensor(job=judge_run, minimum_interval_seconds=INTERVAL, default_status=dg.DefaultSensorStatus.RUNNING)
def ended_batches(context: dg.SensorEvaluationContext, judge_store: JudgeStore) -> Iterator[dg.RunRequest]:
    """Finishes each run that was launched here with batch_api, once the provider has answered."""
    known = set(context.instance.get_dynamic_partitions(RUNS.name or ""))

    with judge_store.open(context.instance) as stores:
        ours = [run for run in _unfinished(stores) if run.id in known and run.settings.input]
        launches = {run.id: launches_of(run, context.instance) for run in ours}
        for run, key in _due([run for run in ours if launches[run.id]], stores, context):
            if all(each.is_finished for each in launches[run.id]):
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
        with store.open(context.instance) as stores:
            unfinished = _unfinished(stores)
            judged = _runs_made(group, context.instance) if unfinished else []
            partitions = {run_id: partition for partition, run_id in dict(judged).items()}
            replaced = {run_id for _, run_id in judged} - partitions.keys()
            for run in (each for each in unfinished if each.id in replaced):
                if run.status is Status.WAITING:
                    stages.mark_overwritten(run, stores)
                with _errors_logged(run, context):
                    _collect(run, stores)
            for run, key in _due([run for run in unfinished if run.id in partitions], stores, context):
                yield dg.RunRequest(key, partition_key=partitions[run.id])

    return sensor


def _runs_made(group: AssetGroup, instance: dg.DagsterInstance) -> list[tuple[str | None, object]]:
    """The partition and the run of each recent launch of the group's assets, oldest first."""
    records = instance.fetch_materializations(group.key("dataset"), RECENT_LAUNCHES).records
    made = [each.asset_materialization for each in reversed(records) if each.asset_materialization]
    return [(each.partition, each.metadata["run"].value) for each in made if "run" in each.metadata]


def _unfinished(stores: Stores) -> list[Run]:
    """The runs that wait or have a batch at a provider, in the order of their versions."""
    found: list[Run] = []
    for store in stores.all():
        with_batches = filter(None, map(store.runs.get, {each.run_id for each in store.batches.open()}))
        found += {run.id: run for run in (*with_batches, *store.runs.waiting())}.values()
    return sorted(found, key=lambda run: run.launched_at)


def _due(runs: list[Run], stores: Stores, context: dg.SensorEvaluationContext) -> Iterator[tuple[Run, str]]:
    """The runs to take up, each with a run key. An experiment's versions are taken in their order."""
    experiments: set[str] = set()
    for run in runs:
        with _errors_logged(run, context):
            if run.status in (Status.OVERWRITTEN, Status.INCOMPLETE):
                _collect(run, stores)
            elif (run.awaits or run.verdict == WAITING) and run.experiment not in experiments:
                experiments.update([run.experiment] if run.experiment else [])
                if news := _news(run, stores):
                    yield run, f"{run.id} {news} {int(time.time() / RETRY_EVERY)}"


@contextlib.contextmanager
def _errors_logged(run: Run, context: dg.SensorEvaluationContext) -> Iterator[None]:
    """One run's provider or key must not hold up the others."""
    try:
        yield
    except UserError as error:
        context.log.warning(f"{run.id}: {error}")


def _collect(run: Run, stores: Stores) -> None:
    """No launch will come for these batches, but other runs can use what they have answered."""
    for batch in stores.of(run).batches.open(run.id):
        Tracker(run.judge, stores.of(run)).collect_if_ended(batch)


def _news(run: Run, stores: Stores) -> str | None:
    """What the run need no longer wait for. If its own batch was cancelled, it is left for a person to resume."""
    if run.status is Status.COMPLETE and run.verdict == WAITING:
        return None if waiting_before(run, stores.of(run)) else "its baseline"
    ended = []
    for name in run.awaits.split() if run.status is Status.WAITING else ():
        holding = (store for store in stores.all() if store.batches.get(name))
        seen = next((Tracker(run.judge, store).look(name) for store in holding), None)
        if seen and seen.job.cancelled and seen.batch.run_id == run.id:
            stores.of(run).runs.stop_waiting(run.id, f"The batch {seen.job.id} was cancelled.")
            return None
        if not seen or seen.job.ended:
            ended.append(name)
    return f"{ended[-1]} {len(ended)}" if ended else None
