"""Summaries, comparisons and audits, as pure functions of stored runs."""
