"""Dagster wiring: resources, assets, checks, jobs, sensors and the I/O manager."""
