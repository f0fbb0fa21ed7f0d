"""What makes a row valid, as a pandera schema over facts about each row. The facts hold no graded text."""

from collections.abc import Iterator

import pandas as pd

from judge_pipeline.datasets.facts import Problem

IDENTITY = ["id", "model_a", "model_b"]
UNNUMBERED = "pass '--column id=' to number the rows"
NEVER = {
    "blank_task_description": "Blank task. Fill it in",
    "blank_id": f"Blank id. Fill it in, {UNNUMBERED}",
    "repeated": f"Repeated id. Give each row of a model its own id, {UNNUMBERED}",
}
"""The facts that must be false, each with its cause and its fix."""


def find_problems(facts: pd.DataFrame, has_ids: bool) -> Iterator[Problem]:
    """Rows that could not be parsed are reported as that, and not also for what they lack."""
    broken = facts["problem"] != ""
    for text, rows in facts.loc[broken, ["problem"]].groupby("problem", sort=False):
        yield _problem(str(text), rows.index)
    parsed = facts.loc[~broken]
    checked = parsed[["blank_task_description"]]
    if has_ids:
        checked = checked.assign(
            blank_id=parsed["blank_id"], repeated=parsed.duplicated(IDENTITY) & ~parsed["blank_id"]
        )
    if checked.to_numpy().any():  # otherwise the schema is met, and pandera's import would be a tenth of a short run
        yield from _by_schema(checked)


def _by_schema(checked: pd.DataFrame) -> Iterator[Problem]:
    import pandera.pandas as pa
    from pandera.errors import SchemaErrors

    # Rows are read from each check's output, so pandera need not copy every failure.
    checks = {name: pa.Check(lambda fact: ~fact, error=NEVER[name], n_failure_cases=1) for name in checked.columns}
    try:
        pa.DataFrameSchema({name: pa.Column(bool, check) for name, check in checks.items()}).validate(
            checked, lazy=True
        )
    except SchemaErrors as errors:
        for error in errors.schema_errors:
            yield _problem(error.check.error, error.check_output.index[~error.check_output])


def _problem(text: str, index: "pd.Index[int]") -> Problem:
    cause, _, fix = text.partition(". ")
    return Problem(cause, fix, index.to_numpy())
