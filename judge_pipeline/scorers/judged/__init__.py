"""Criteria that put a question of their own to the judge."""
