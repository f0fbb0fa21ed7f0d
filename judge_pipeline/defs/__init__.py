"""Dagster wiring: assets, checks, jobs, the sensor, the schedule and the I/O manager."""
