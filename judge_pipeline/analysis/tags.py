"""The values of a run's `--slice-by` columns."""

import json

import numpy as np
import pandas as pd


def tag_columns(rows: pd.DataFrame) -> dict[str, "pd.Series[str]"]:
    """Each column's value in each row, by the column's name. A row that lacks one has an empty text."""
    codes, distinct = pd.factorize(rows["tags"])
    tags = [json.loads(each or "{}") for each in distinct.tolist()]
    columns = {}
    for name in dict.fromkeys(name for each in tags for name in each):
        values = np.array([each.get(name, "") for each in tags], dtype=object)
        columns[name] = pd.Series(values[codes], index=rows.index, dtype="str")
    return columns
