"""The names by which a section links to rows of the HTML page. A category or `--slice-by` column goes by its own."""

SHOW = "show"
DISAGREES = "disagrees with label"
"""A value of `SHOW`."""

MODEL = "model"
LEAD = "lead"
WORSE_ON, BETTER_ON = "worse on", "better on"
"""Their values are criteria and other metrics."""
