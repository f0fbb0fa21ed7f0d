"""What makes a row valid, as pandera schemas over facts about each row. The facts hold no graded text."""

from collections.abc import Iterator
from dataclasses import dataclass

import numpy as np
import pandas as pd
import pandera.pandas as pa
from numpy.typing import NDArray
from pandera.errors import SchemaErrors

from judge_pipeline.datasets.rows import Kind

IDENTITY = ["id", "model_a", "model_b"]


@dataclass(frozen=True)
class Problem:
    cause: str
    fix: str
    positions: NDArray[np.int64]


def _filled(role: str, cause: str, fix: str) -> dict[str, pa.Column]:
    return {f"blank_{role}": pa.Column(bool, pa.Check(lambda blank: ~blank, error=f"{cause}. {fix}"))}


def row_schema(kind: Kind, has_ids: bool) -> pa.DataFrameSchema:
    """Each check's error is its cause and then its fix."""
    columns = _filled("task_description", "Blank task", "Fill it in")
    if kind is Kind.REFERENCE:
        columns |= _filled("reference", "No reference", "Add one, pass --kind pointwise to use no references")
    if has_ids:
        columns |= _filled("id", "Blank id", "Fill it in, pass '--column id=' to number the rows")
        columns["repeated"] = pa.Column(
            bool,
            pa.Check(
                lambda repeated: ~repeated,
                error="Repeated id. Give each row of a model its own id, pass '--column id=' to number the rows",
            ),
        )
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
