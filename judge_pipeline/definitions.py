"""The code location."""

import dagster as dg

from judge_pipeline.defs.assets import RECORDED, RESOURCES
from judge_pipeline.defs.automation.ended_batches import ended_batches
from judge_pipeline.defs.automation.new_versions import new_dataset_versions, rejected_file
from judge_pipeline.defs.automation.recorded_runs import recorded_runs
from judge_pipeline.defs.automation.retries import dead_runs, retry_failed_rows
from judge_pipeline.defs.automation.watched_folder import watched_experiments
from judge_pipeline.defs.evaluate import evaluate_file, evaluate_sample
from judge_pipeline.defs.jobs import accept_run, executor, judge_run
from judge_pipeline.defs.outputs import experiment_key

# Dagster plots only the assets that are defined.
watched = [
    dg.AssetSpec(experiment_key(name), description=f"The verdict on each version of {name}.", group_name="experiments")
    for name in watched_experiments()
]

defs = dg.Definitions(
    assets=[*RECORDED.assets(), *watched],
    jobs=[evaluate_file, evaluate_sample, judge_run, accept_run, rejected_file],
    sensors=[new_dataset_versions, recorded_runs, dead_runs, ended_batches],
    schedules=[retry_failed_rows],
    resources=RESOURCES,
    executor=executor(),
)
