"""Judging through a provider's batch API, without ever buying a batch twice."""
