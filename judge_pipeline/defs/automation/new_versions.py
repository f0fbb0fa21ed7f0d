"""The sensor on new dataset versions. A tick opens no store and parses no dataset: the run that it asks for does."""

import hashlib
import json
import time
from typing import Any

import dagster as dg
from upath import UPath

from judge_pipeline.defs import tags
from judge_pipeline.defs.automation.watched_folder import Watched, list_watched, watched_root
from judge_pipeline.defs.evaluate import evaluate_file
from judge_pipeline.environment import environment
from judge_pipeline.errors import UserError
from judge_pipeline.files import without_credentials
from judge_pipeline.flag_names import in_config_keys

INTERVAL = 5
"""Seconds between the turns of Dagster's daemon, and so between ticks."""
TICK_SECONDS = 20
"""No further file is opened after this long: Dagster gives a tick 60 s."""
HASHED_BYTES = 4_000_000
"""Up to this size, a file that was only touched launches nothing. A larger one gets a run that makes no call."""

Entry = dict[str, Any]
"""A file in the cursor: its `stamp`, since when it is `waiting` to settle, and the `version` last launched."""


@dg.op(config_schema={"reason": str})
def reject(context: dg.OpExecutionContext) -> None:
    raise dg.Failure(context.op_config["reason"], allow_retries=False)


@dg.job(executor_def=dg.in_process_executor, run_tags={"dagster/max_retries": "0"})
def rejected_file() -> None:
    """Launched by the sensor only to fail, in plain sight, with the reason why a file could not be judged."""
    reject()


@dg.sensor(
    jobs=[evaluate_file, rejected_file],
    minimum_interval_seconds=1,  # at INTERVAL, the daemon would often come a moment too early and skip a turn
    default_status=dg.DefaultSensorStatus.RUNNING if environment().watch_dir else dg.DefaultSensorStatus.STOPPED,
)
def new_dataset_versions(context: dg.SensorEvaluationContext) -> dg.SensorResult | dg.SkipReason:
    """Judges each new version of JUDGE_WATCH_DIR/<experiment>/<dataset file>, with the judge.yaml beside it."""
    if not (root := watched_root()):
        return dg.SkipReason("Set JUDGE_WATCH_DIR to the folder to watch.")
    cursor: dict[str, Entry] = json.loads(context.cursor or "{}")
    files = _look(root, cursor)
    # A file that settles before the next tick is waited for, unless an earlier tick has not seen it as it is.
    soon = [wait for each in files if 0 < (wait := _wait(each, cursor[each.name])) < INTERVAL]
    if soon and any(cursor[each.name].get("seen") for each in files if "waiting" in cursor[each.name]):
        time.sleep(min(soon))
        files = _look(root, cursor)
    began, requests = time.time(), list[dg.RunRequest]()
    for watched in files:
        entry = cursor[watched.name]
        if "waiting" in entry and _wait(watched, entry) <= 0 and time.time() - began < TICK_SECONDS:
            del entry["waiting"]
            requests += filter(None, [_request(watched, root, entry)])
    return dg.SensorResult(
        run_requests=requests,
        skip_reason=None if requests else "No new versions.",
        cursor=json.dumps({each.name: cursor[each.name] for each in files}, separators=(",", ":")),
    )


def _look(root: UPath, cursor: dict[str, Entry]) -> list[Watched]:
    """List the files, and note in the cursor those that have changed."""
    files = list_watched(root)
    for watched in files:
        entry = cursor.setdefault(watched.name, {})
        entry["seen"] = entry.get("stamp") == watched.stamp
        if not entry["seen"]:
            entry.update(stamp=watched.stamp, waiting=time.time())
    return files


def _wait(watched: Watched, entry: Entry) -> float:
    """Seconds until a changed file has settled."""
    since = min(watched.modified, entry.get("waiting", 0))
    return float(since + environment().watch_settle - time.time())


def _request(watched: Watched, root: UPath, entry: Entry) -> dg.RunRequest | None:
    """None if the file is no dataset, or if it and its settings are the same as last time."""
    file_tag = {"judge_pipeline/file": watched.name}
    try:
        settings = watched.settings(root)
    except UserError as error:
        config = {"ops": {"reject": {"config": {"reason": in_config_keys(f"{watched.name}: {error}")}}}}
        return dg.RunRequest(f"{watched.name} {watched.stamp}", config, file_tag, job_name=rejected_file.name)
    if settings is None:
        return None
    config = settings.with_paths(without_credentials).model_dump(mode="json", exclude_defaults=True)
    contents = [_contents(UPath(path)) for path in settings.files_read]
    version = hashlib.sha256(ascii((config, contents)).encode()).hexdigest()[:12]
    if entry.get("version") == version:
        return None
    entry["version"], run_tags = version, file_tag | {tags.EXPERIMENT: settings.experiment or ""}
    return dg.RunRequest(f"{watched.name} {watched.stamp} {version}", config, run_tags, job_name=evaluate_file.name)


def _contents(path: UPath) -> object:
    """Something that changes with a file's contents."""
    try:
        found = path.stat()
        return hashlib.sha256(path.read_bytes()).digest() if found.st_size <= HASHED_BYTES else time.time()
    except OSError:
        return time.time()  # the run will say why
