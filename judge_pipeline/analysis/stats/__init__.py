"""Intervals and tests, which know nothing of runs."""
