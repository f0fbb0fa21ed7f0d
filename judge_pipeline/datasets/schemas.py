"""What makes a row valid, as pandera schemas over facts about each row. The facts hold no graded text."""

from collections.abc import Iterator

import pandas as pd
import pandera.pandas as pa
from pandera.errors import SchemaErrors

from judge_pipeline.datasets.cases import Kind
from judge_pipeline.datasets.facts import Problem

IDENTITY = ["id", "model_a", "model_b"]


def _never(cause: str, fix: str) -> pa.Column:
    """A fact that must be false. Rows are read from the check's output, so pandera need not copy each failure."""
    return pa.Column(bool, pa.Check(lambda fact: ~fact, error=f"{cause}. {fix}", n_failure_cases=1))


def row_schema(kind: Kind, has_ids: bool) -> pa.DataFrameSchema:
    columns = {"blank_task_description": _never("Blank task", "Fill it in")}
    if has_ids:
        unnumbered = "pass '--column id=' to number the rows"
        columns["blank_id"] = _never("Blank id", f"Fill it in, {unnumbered}")
        columns["repeated"] = _never("Repeated id", f"Give each row of a model its own id, {unnumbered}")
    return pa.DataFrameSchema(columns, name=f"{kind} rows")


def find_problems(facts: pd.DataFrame, kind: Kind, has_ids: bool) -> Iterator[Problem]:
    """Rows that could not be parsed are reported as that, and not also for what they lack."""
    broken = facts["problem"] != ""
    for text, rows in facts.loc[broken, ["problem"]].groupby("problem", sort=False):
        yield _problem(str(text), rows.index)
    schema = row_schema(kind, has_ids)
    parsed = facts.loc[~broken]
    if has_ids:
        parsed = parsed.assign(repeated=parsed.duplicated(IDENTITY) & ~parsed["blank_id"])
    try:
        schema.validate(parsed[list(schema.columns)], lazy=True)
    except SchemaErrors as errors:
        for error in errors.schema_errors:
            yield _problem(error.check.error, error.check_output.index[~error.check_output])


def _problem(text: str, index: "pd.Index[int]") -> Problem:
    cause, _, fix = text.partition(". ")
    return Problem(cause, fix, index.to_numpy())
