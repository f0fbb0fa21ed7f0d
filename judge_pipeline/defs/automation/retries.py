"""Taking up runs that did not finish: those that died with the deployment, and those with failed rows."""

import time
from collections.abc import Iterator

import dagster as dg

from judge_pipeline.defs import tags
from judge_pipeline.defs.distributed.broker import Broker
from judge_pipeline.defs.evaluate import evaluate_file
from judge_pipeline.defs.jobs import judge_run
from judge_pipeline.defs.partitions import RUNS
from judge_pipeline.defs.resources import JudgeStore
from judge_pipeline.engine.stores import Stores
from judge_pipeline.environment import environment
from judge_pipeline.store.records import Run, Status

DEAD_AFTER = 60
"""Seconds without an event or a sign of life in the store. A live run logs its progress every ten."""
MOST_TRIES = 3
"""Some rows fail every time, and each try is paid for."""
RETRY, REPLACES, DEATHS = "judge_pipeline/retry", "judge_pipeline/replaces", "judge_pipeline/deaths"
UNDER_WAY = [dg.DagsterRunStatus.STARTING, dg.DagsterRunStatus.STARTED]


@dg.sensor(jobs=[evaluate_file, judge_run], minimum_interval_seconds=5, default_status=dg.DefaultSensorStatus.RUNNING)
def dead_runs(context: dg.SensorEvaluationContext, judge_store: JudgeStore) -> Iterator[dg.RunRequest]:
    """Resumes each run that died with the deployment, which Dagster would take for running until its time limit.

    Its replacement is queued first, and the run is marked as failed a tick later, so that no newer version slips in.
    """
    instance = context.instance
    ours = (evaluate_file.name, judge_run.name)
    quiet = [run for run in instance.get_runs(dg.RunsFilter(statuses=UNDER_WAY)) if run.job_name in ours]
    for run in (run for run in quiet if _quiet_for(run, instance) > DEAD_AFTER):
        with judge_store.open(instance) as stores:
            if _is_alive(run, stores):
                continue
        deaths = int(run.tags.get(DEATHS, 0)) + 1
        # One that the dagster command ran is for its user to repeat, from their own folder.
        resumable = run.remote_job_origin is not None and deaths <= MOST_TRIES
        if resumable and not instance.get_runs_count(dg.RunsFilter(tags={REPLACES: run.run_id})):
            own = {key: value for key, value in run.tags.items() if key.startswith("judge_pipeline/")}
            own |= {REPLACES: run.run_id, DEATHS: str(deaths), "dagster/priority": "1"}
            partition = run.tags.get(tags.PARTITION)
            yield dg.RunRequest(run.run_id, run.run_config, own, job_name=run.job_name, partition_key=partition)
        else:
            instance.add_run_tags(run.run_id, {"dagster/max_retries": "0"})
            dead = instance.get_run_by_id(run.run_id) or run
            instance.report_run_failed(dead, f"The run showed no sign of life for {DEAD_AFTER} s.")


def _quiet_for(run: dg.DagsterRun, instance: dg.DagsterInstance) -> float:
    records = instance.get_records_for_run(run.run_id, limit=1, ascending=False).records
    return time.time() - records[0].timestamp if records else 0


def _is_alive(run: dg.DagsterRun, stores: Stores) -> bool:
    """A run that waits, for an earlier version or for a Celery worker, logs nothing meanwhile."""
    if environment().broker_url and Broker().attended(run.run_id):
        return True
    return stores.main().ledger.silence(run.tags.get(tags.RUN, "")) <= DEAD_AFTER


@dg.schedule(job=judge_run, cron_schedule="0 * * * *", default_status=dg.DefaultScheduleStatus.STOPPED)
def retry_failed_rows(context: dg.ScheduleEvaluationContext, judge_store: JudgeStore) -> Iterator[dg.RunRequest]:
    """Every hour, resumes the incomplete runs that were launched here, each up to three times."""
    with judge_store.open(context.instance) as stores:
        runs = stores.main().runs.all(status=Status.INCOMPLETE)
        incomplete = [run for run in runs if run.settings.input and not _was_cancelled(run, stores)]
    known = set(context.instance.get_dynamic_partitions(RUNS.name or ""))
    for run in (run for run in incomplete if run.id in known):
        launches = launches_of(run, context.instance)
        tries = sum(RETRY in each.tags for each in launches)
        if launches and tries < MOST_TRIES and all(each.is_finished for each in launches):
            own = {tags.EXPERIMENT: run.experiment or "", RETRY: str(tries + 1)}
            yield dg.RunRequest(f"{run.id} {tries}", tags=own, partition_key=run.id)


def _was_cancelled(run: Run, stores: Stores) -> bool:
    batches = stores.main().batches.all(run.id)
    return bool(batches) and batches[-1].cancelled


def launches_of(run: Run, instance: dg.DagsterInstance) -> list[dg.DagsterRun]:
    filters = (dg.RunsFilter(tags={tag: run.id}) for tag in (tags.RUN, tags.PARTITION))
    return list({each.run_id: each for found in map(instance.get_runs, filters) for each in found}.values())
