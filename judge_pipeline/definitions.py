"""The code location."""

import dagster as dg

from judge_pipeline.defs.automation import JUDGE_RUN, new_dataset_versions, rejected_file, retry_failed_rows
from judge_pipeline.defs.evaluate import evaluate_file, evaluate_sample
from judge_pipeline.defs.pipeline import ASSETS, RESOURCES, executor

defs = dg.Definitions(
    assets=ASSETS,
    jobs=[evaluate_file, evaluate_sample, JUDGE_RUN, rejected_file],
    sensors=[new_dataset_versions],
    schedules=[retry_failed_rows],
    resources=RESOURCES,
    executor=executor(),
)
