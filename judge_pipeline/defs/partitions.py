"""A run is a partition: the key is the run's id, and the store maps it to the file and the settings."""

import dagster as dg

RUNS = dg.DynamicPartitionsDefinition(name="judge_runs")
