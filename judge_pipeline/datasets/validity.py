"""What makes a row valid, as rules over facts about each row. The facts hold no graded text."""

from collections.abc import Iterator

import pandas as pd

from judge_pipeline.datasets.facts import Problem

IDENTITY = ["id", "model_a", "model_b"]
UNNUMBERED = "pass '--column id=' to number the rows"


def find_problems(facts: pd.DataFrame, has_ids: bool) -> Iterator[Problem]:
    """Rows that could not be parsed are reported as that, and not also for what they lack."""
    broken = facts["problem"] != ""
    for text, rows in facts.loc[broken, ["problem"]].groupby("problem", sort=False):
        cause, _, fix = str(text).partition(". ")
        yield Problem(cause, fix, rows.index.to_numpy())
    parsed = facts.loc[~broken]
    rules = [("Blank task", "Fill it in", parsed["blank_task_description"])]
    if has_ids:
        repeated = parsed.duplicated(IDENTITY) & ~parsed["blank_id"]
        rules.append(("Blank id", f"Fill it in, {UNNUMBERED}", parsed["blank_id"]))
        rules.append(("Repeated id", f"Give each row of a model its own id, {UNNUMBERED}", repeated))
    for cause, fix, faulty in rules:
        if faulty.any():
            yield Problem(cause, fix, parsed.index[faulty].to_numpy())
