"""Criteria that plain code scores, with no judge."""
