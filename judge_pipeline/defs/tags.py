"""The tags on Dagster's runs."""

RUN = "judge_pipeline/run"
RUN_NAME = "judge_pipeline/run_name"
BASELINE = "judge_pipeline/baseline"
VERDICT = "judge_pipeline/verdict"
ESTIMATE = "judge_pipeline/estimate"
EXPERIMENT = "judge_pipeline/experiment"
"""`dagster.yaml` runs one at a time for each value, so that the sensor's versions start in order."""
PARTITION = "dagster/partition"

RETRY_CRASHES = {
    "dagster/max_retries": "3",
    # A regression or a bad file would only fail again.
    "dagster/retry_on_asset_or_op_failure": "false",
    # Retrying from the failure drops shards that had not started. Finished rows cost nothing to go over again.
    "dagster/retry_strategy": "ALL_STEPS",
}
