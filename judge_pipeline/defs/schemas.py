"""The pandera schema of each asset's DataFrame, as a Dagster type and as the columns that the UI shows."""

from typing import Any

import dagster as dg
import pandas as pd
import pandera.pandas as pa
from pandera.errors import SchemaError

from judge_pipeline.analysis.comparison.records import Conclusion

SHARE, CHANGE, COUNT = pa.Check.in_range(0, 1), pa.Check.in_range(-2, 2), pa.Check.ge(0)
IN_ORDER = pa.Check(lambda frame: ~(frame["ci_low"] > frame["ci_high"]), name="ci_low <= ci_high")


def _column(kind: type, description: str, *checks: pa.Check, **options: Any) -> pa.Column:
    return pa.Column(kind, list(checks), description=description, **options)


def _number(description: str, *checks: pa.Check, **options: Any) -> pa.Column:
    return _column(float, description, *checks, nullable=True, **options)


RUN = {"run_id": _column(str, "The run that the row belongs to.")}
CASE = RUN | {
    "position": _column(int, "The row's index in the dataset.", COUNT, unique=True),
    "id": _column(str, "The row's id, or its index if the dataset has none."),
    "category": _column(str, "Empty if the dataset has none."),
}
INTERVAL = {"ci_low": _number("The interval's lower end."), "ci_high": _number("The interval's upper end.")}

SCHEMAS = {
    "dataset": pa.DataFrameSchema(
        CASE
        | {
            "model_a": _column(str, "The model of the output, or of side A."),
            "model_b": _column(str, "The model of side B."),
            "content_hash": _column(str, "A hash of the graded text.", pa.Check.str_length(32, 32)),
            "length_a": _column(int, "Characters in the output, or in side A's.", COUNT),
            "length_b": _column(int, "Characters in side B's output.", COUNT),
            "must_pass": _column(bool, "Whether the row must reach the pass mark."),
            "skipped": _column(str, "Why the row is invalid. Empty if it is to be judged."),
        }
    ),
    "judged_rows": pa.DataFrameSchema(
        CASE
        | {
            "ok": _column(bool, "Whether the row has its scores."),
            "cause": _column(str, "Empty if ok; else skipped, pending or the kind of failure."),
            "error": _column(str, "Why the row has no scores."),
            "reused": _column(bool, "Whether its judgments were bought for another run or an identical row."),
            "overall_score(_a|_b)?$": _number("The weighted mean of the criteria.", SHARE, regex=True),
        },
        checks=[
            pa.Check(lambda rows: rows["ok"] == (rows["cause"] == ""), name="a row is ok or has a cause"),
            pa.Check(
                lambda rows: rows["ok"] | rows.filter(regex="^overall_score(_a|_b)?$").isna().all(axis=1),
                name="a failed row has no score",
            ),
        ],
    ),
    "run_summary": pa.DataFrameSchema(
        RUN
        | {
            "model": _column(str, "The model, or `all`."),
            "metric": _column(str, "Such as mean_score, win_rate or criterion:Safety."),
            "value": _number("The mean."),
            **INTERVAL,
            "scored": _column(int, "The model's rows that have a score.", COUNT),
            "total": _column(int, "All the model's rows.", COUNT),
        },
        checks=[IN_ORDER, pa.Check(lambda frame: frame["scored"] <= frame["total"], name="scored <= total")],
        unique=["model", "metric"],
    ),
    "comparison": pa.DataFrameSchema(
        RUN
        | {
            "baseline_id": _column(str, "The run that it is compared with."),
            "dimension": _column(str, "overall, or what the slice is of, such as model or category."),
            "name": _column(str, "The slice. Empty for the whole run."),
            "verdict": _column(str, "What the comparison found.", pa.Check.isin([str(each) for each in Conclusion])),
            "pairs": _column(int, "Rows with a score in both runs.", COUNT),
            "baseline_mean": _number("The mean before.", CHANGE),
            "candidate_mean": _number("The mean after.", CHANGE),
            "change": _number("After minus before.", CHANGE),
            **INTERVAL,
        },
        checks=[IN_ORDER],
    ),
    "audit": pa.DataFrameSchema(
        RUN
        | {
            "metric": _column(str, "Such as accuracy, kappa or spearman.", unique=True),
            "value": _number("Its estimate."),
            **INTERVAL,
            "labelled": _column(int, "Rows with both a label and a judgment.", COUNT),
        },
        checks=[IN_ORDER],
    ),
}


def conformed(name: str, frame: pd.DataFrame, run_id: str) -> pd.DataFrame:
    """The frame with its run's id and its schema's types, which an empty or all-null column would lack."""
    types = {key: column.dtype.type for key, column in SCHEMAS[name].columns.items() if not column.regex}
    whole = frame.assign(run_id=run_id).reindex(columns=list(dict.fromkeys(["run_id", *frame, *types])))
    return whole.astype({key: kind for key, kind in types.items() if kind.kind != "O" or frame.empty})


def _frame_type(name: str) -> dg.DagsterType:
    def check(_: dg.TypeCheckContext, frame: Any) -> dg.TypeCheck:
        try:
            SCHEMAS[name].validate(frame, inplace=True)
        except SchemaError as error:
            return dg.TypeCheck(False, str(error))
        return dg.TypeCheck(True)

    return dg.DagsterType(check, name=f"judge_{name}", typing_type=pd.DataFrame)


TYPES = {name: _frame_type(name) for name in SCHEMAS}


def column_metadata(name: str, frame: pd.DataFrame | None = None) -> dict[str, dg.TableSchema]:
    """The schema's columns, or with a frame all of its own, such as one for each criterion."""
    schema, columns = SCHEMAS[name], []
    known = {key.partition("(")[0]: column for key, column in schema.columns.items()}
    kinds = {key: column.dtype for key, column in known.items()} if frame is None else frame.dtypes.to_dict()
    for key, kind in kinds.items():
        column = known.get(str(key))
        rules = column and dg.TableColumnConstraints(column.nullable, column.unique, [c.error for c in column.checks])
        columns.append(dg.TableColumn(str(key), str(kind), column and column.description, rules))
    return {"dagster/column_schema": dg.TableSchema(columns, dg.TableConstraints([c.name for c in schema.checks]))}
