"""Criteria, prompts, reply parsing, scoring and providers."""
