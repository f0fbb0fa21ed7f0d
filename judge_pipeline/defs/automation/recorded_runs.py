"""The sensor that shows in the UI the runs which CI or a colleague has recorded in the store."""

import json
import time
from collections.abc import Iterator
from typing import Any

import dagster as dg

from judge_pipeline.defs import outputs, tags
from judge_pipeline.defs.partitions import RUNS
from judge_pipeline.defs.resources import JudgeStore
from judge_pipeline.engine.evaluation import Evaluation
from judge_pipeline.engine.stores import Stores
from judge_pipeline.errors import UserError
from judge_pipeline.store import tables
from judge_pipeline.store.records import Run, Status

TICK_SECONDS = 20


@dg.sensor(minimum_interval_seconds=15, default_status=dg.DefaultSensorStatus.RUNNING)
def recorded_runs(context: dg.SensorEvaluationContext, judge_store: JudgeStore) -> dg.SensorResult:
    """Adds each run that was judged elsewhere to the assets' partitions, and to its experiment's history."""
    shown: dict[str, str] = json.loads(context.cursor or "{}")
    began, events, keys = time.monotonic(), list[Any](), []
    with judge_store.open(context.instance) as stores:
        runs = [run for run in stores.main().runs.all() if _is_concluded(run, stores)]
        for run in runs:
            state = f"{run.status} {run.ok} {run.verdict}"
            if shown.get(run.id) != state and time.monotonic() - began < TICK_SECONDS:
                shown[run.id] = state
                if not _is_shown(run, context.instance):
                    keys.append(run.id)
                    events += _events(run, stores)
    return dg.SensorResult(
        asset_events=events,
        dynamic_partitions_requests=[RUNS.build_add_request(keys)] if keys else [],
        cursor=json.dumps({run.id: shown[run.id] for run in runs if run.id in shown}, separators=(",", ":")),
    )


def _is_concluded(run: Run, stores: Stores) -> bool:
    """Runs from database 0001 have no stored verdict, and no sign of life either."""
    return run.verdict is not None or (run.status is Status.COMPLETE and stores.main().ledger.silence(run.id) > 3600)


def _is_shown(run: Run, instance: dg.DagsterInstance) -> bool:
    """Whether a run of this instance has made it, or is about to."""
    active = dg.RunsFilter(tags={tags.RUN: run.id}, statuses=[dg.DagsterRunStatus.STARTED])
    if instance.get_runs_count(active):
        return True
    for wanted in (
        dg.AssetRecordsFilter(dg.AssetKey("comparison"), asset_partitions=[run.id]),
        dg.AssetRecordsFilter(outputs.experiment_key(run.experiment or "")),
    ):
        for record in instance.fetch_materializations(wanted, limit=20).records:
            made = record.asset_materialization
            facts = {name: each.value for name, each in made.metadata.items()} if made else {}
            if (facts.get("run"), facts.get("verdict")) == (run.id, run.verdict):
                return True
    return False


def _events(run: Run, stores: Stores) -> Iterator[Any]:
    """Its dataset and its labels may be on another machine, so the first is not read and the second may be missed."""
    evaluation = Evaluation(stores, run)
    cases = evaluation.store.frames.load(tables.cases, run.id)
    made = [outputs.Made("dataset", run, cases, {"kind": str(run.kind), "fingerprint": run.fingerprint})]
    made += [outputs.made_judged_rows(evaluation), outputs.made_summary(evaluation)]
    made.append(outputs.Made("audit", run, evaluation.store.frames.load(tables.audits, run.id), {}))
    try:
        made.append(outputs.made_comparison(evaluation, evaluation.own_verdict()))
    except UserError:
        return  # an old run that its baseline can no longer be compared with
    for each in made:
        yield from each.events()
    yield made[-1].experiment_event()
