"""Runs that start by themselves: the sensor on new dataset versions, and the schedule that retries failed rows."""

import contextlib
import hashlib
import json
import time
from collections.abc import Iterator
from typing import Any

import dagster as dg
from upath import UPath

from judge_pipeline.defs.partitions import PARTITION_TAG, RUNS
from judge_pipeline.defs.pipeline import judge_run
from judge_pipeline.defs.watched_folder import Watched, list_watched
from judge_pipeline.engine.launch import prepare, register
from judge_pipeline.engine.stores import Stores
from judge_pipeline.environment import environment
from judge_pipeline.errors import RunStopped, UserError
from judge_pipeline.store.records import Status

JUDGE_RUN = judge_run()
EXPERIMENT_TAG = "judge_pipeline/experiment"
"""`dagster.yaml` runs one at a time per value, so a version's baseline is finished before its turn comes."""
TICK_SECONDS = 20
"""No further file is opened after this long: Dagster gives a tick 60 s."""
SCHEDULED_TRIES = 3
"""Some rows fail every time, and each try is paid for."""


@dg.op(config_schema={"reason": str})
def reject(context: dg.OpExecutionContext) -> None:
    raise dg.Failure(context.op_config["reason"], allow_retries=False)


@dg.job(executor_def=dg.in_process_executor, run_tags={"dagster/max_retries": "0"})
def rejected_file() -> None:
    """Launched by the sensor only to fail, in plain sight, with the reason why a file could not be judged."""
    reject()


@dg.sensor(
    jobs=[JUDGE_RUN, rejected_file],
    minimum_interval_seconds=5,
    default_status=dg.DefaultSensorStatus.RUNNING if environment().watch_dir else dg.DefaultSensorStatus.STOPPED,
)
def new_dataset_versions(context: dg.SensorEvaluationContext) -> dg.SensorResult | dg.SkipReason:
    """Judges each new version of JUDGE_WATCH_DIR/<experiment>/<dataset file>, with the judge.yaml beside it."""
    env, now = environment(), time.time()
    if not env.watch_dir:
        return dg.SkipReason("Set JUDGE_WATCH_DIR to the folder to watch.")
    root = UPath(env.watch_dir).expanduser().absolute()
    # For each file: its `stamp`, since when it has been `waiting` to settle, and the `version` last launched.
    before: dict[str, dict[str, Any]] = json.loads(context.cursor or "{}")
    cursor: dict[str, dict[str, Any]] = {}
    requests: list[dg.RunRequest] = []
    with contextlib.closing(Stores()) as stores:
        for watched in list_watched(root):
            entry = cursor[watched.name] = before.get(watched.name, {})
            if entry.get("stamp") != watched.stamp:
                entry.update(stamp=watched.stamp, waiting=now)
            settled = "waiting" in entry and now - min(watched.modified, entry["waiting"]) >= env.watch_settle
            if settled and time.time() - now < TICK_SECONDS:
                del entry["waiting"]
                requests += _request(watched, root, entry, stores)
    keys = [request.partition_key for request in requests if request.partition_key]
    return dg.SensorResult(
        run_requests=requests,
        skip_reason=None if requests else "No new versions.",
        dynamic_partitions_requests=[RUNS.build_add_request(keys)] if keys else [],
        cursor=json.dumps(cursor, separators=(",", ":")),
    )


def _request(watched: Watched, root: UPath, entry: dict[str, Any], stores: Stores) -> Iterator[dg.RunRequest]:
    """A request unless the file and its settings mean the same as last time."""
    stores.main(create=True)  # a database that is away fails the tick, which is tried again, and not the file
    launch = None
    try:
        settings = watched.settings(root)
        if settings is None:
            return
        launch = prepare(settings, stores, default_baseline=True)
        meaning = f"{launch.dataset.fingerprint} {launch.run.judge.digest} {settings.model_dump_json()}"
    except RunStopped:
        raise
    except UserError as error:
        meaning = f"{watched.name}: {error}"
    version = hashlib.sha256(ascii(meaning).encode()).hexdigest()[:12]
    if entry.get("version") == version:
        return
    entry["version"], key = version, f"{watched.name} {watched.stamp} {version}"
    if launch is None:
        config = {"ops": {"reject": {"config": {"reason": meaning}}}}
        yield dg.RunRequest(key, config, {"judge_pipeline/file": watched.name}, job_name=rejected_file.name)
    else:
        run = register(launch, stores)
        yield dg.RunRequest(key, tags={EXPERIMENT_TAG: run.experiment}, job_name=JUDGE_RUN.name, partition_key=run.id)


@dg.schedule(job=JUDGE_RUN, cron_schedule="0 * * * *", default_status=dg.DefaultScheduleStatus.STOPPED)
def retry_failed_rows(context: dg.ScheduleEvaluationContext) -> Iterator[dg.RunRequest]:
    """Every hour, resumes the incomplete runs that were launched here, each up to three times."""
    known = set(context.instance.get_dynamic_partitions(RUNS.name or ""))
    with contextlib.closing(Stores()) as stores:
        incomplete = [run for run in stores.main().runs.all(status=Status.INCOMPLETE) if run.id in known]
    for run in incomplete:
        earlier = context.instance.get_runs(dg.RunsFilter(tags={PARTITION_TAG: run.id}))
        tries = sum("judge_pipeline/retry" in each.tags for each in earlier)
        if tries < SCHEDULED_TRIES and all(each.is_finished for each in earlier[:1]):
            tags = {EXPERIMENT_TAG: run.experiment, "judge_pipeline/retry": str(tries + 1)}
            yield dg.RunRequest(f"{run.id} {tries}", tags=tags, partition_key=run.id)
