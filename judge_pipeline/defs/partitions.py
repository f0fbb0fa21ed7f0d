"""A run is a partition: the key is the run's id, and the store maps it to the file and the settings."""

import warnings

import dagster as dg

RUNS = dg.DynamicPartitionsDefinition(name="judge_runs")
PARTITION_TAG = "dagster/partition"


def check_per_run(name: str, asset: str, description: str) -> dg.AssetCheckSpec:
    with warnings.catch_warnings():
        warnings.simplefilter("ignore", dg.PreviewWarning)
        return dg.AssetCheckSpec(name, asset=asset, description=description, blocking=True, partitions_def=RUNS)
