"""A Dagster project of your own, with the judge's assets and one that reads them."""

import dagster as dg
import pandas as pd

from judge_pipeline import definitions
from judge_pipeline.defs.partitions import RUNS


@dg.asset(partitions_def=RUNS)
def weak_answers(judged_rows: pd.DataFrame) -> dg.MaterializeResult:
    """The rows of one run that scored below a half."""
    weak = judged_rows[judged_rows["overall_score"] < 0.5]
    return dg.MaterializeResult(metadata={"ids": weak["id"].tolist()})


defs = dg.Definitions.merge(definitions.defs, dg.Definitions(assets=[weak_answers]))
