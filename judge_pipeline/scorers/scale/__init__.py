"""Criteria on an integer scale, all scored by the judge in one call."""
