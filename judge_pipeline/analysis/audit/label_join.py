"""Which row of a run each label is for. Where that is in doubt, the answer is an error and not a guess."""

from dataclasses import dataclass

import numpy as np
import pandas as pd

from judge_pipeline.analysis.audit.label_file import Labels
from judge_pipeline.analysis.stats.intervals import Floats
from judge_pipeline.datasets.text import id_key
from judge_pipeline.errors import UserError
from judge_pipeline.store.records import SKIPPED, JudgedRun


@dataclass(frozen=True)
class Joined:
    values: Floats
    """One for each row of the run; NaN without a label."""
    unmatched: int
    changed: int
    """Of the unmatched labels, those whose id is in the run with other text."""


def join(judged: JudgedRun, labels: Labels) -> Joined:
    rows, sides = judged.rows, judged.run.kind.sides
    table = labels.table.assign(position=np.arange(len(labels.table)))
    if "id" in table:
        table["id"] = _as_in_run(table["id"], rows["id"])
    # With contexts, what counts as a task depends on the whole dataset, of which the labels may be a part.
    task = [] if "context" in judged.run.columns else ["task_hash"]
    text = [name for name in (*task, *(f"output_hash{side}" for side in sides), "content_hash") if name in table]
    models = [name for side in sides if (name := f"model{side}") in table and (rows[name] != "").any()]
    identity = _identity(judged, table, text, labels.path) + models
    keys, given = identity + text, table[table["value"].notna()]
    matched = _among(given, rows, keys)
    changed = int((_among(given, rows, identity) & ~matched).sum()) if "id" in identity and text else 0
    if not matched.any():
        raise UserError(
            f"The labels in {labels.path} are for other text than {judged.run.id} judged. Audit the run that they "
            "were made for. If the text was only reformatted, remove its columns from the label file."
            if changed or not identity
            else f"No label in {labels.path} matches a row of {judged.run.id} by {' and '.join(identity)}. "
            "Write them as `llm-judge experiments export` does."
        )
    distinct = given.loc[matched, [*keys, "value"]].drop_duplicates()
    if (clash := distinct.duplicated(keys)).any():
        raise UserError(
            f"Row {distinct.index[clash][0] + 1} of {labels.path} contradicts an earlier label for the same row. "
            "Keep one label a row, such as the majority's. If they are for different models, add the models' columns."
        )
    found = rows[keys].merge(distinct, on=keys, how="left")
    claimed = found[found["value"].notna() & (rows["cause"] != SKIPPED)]
    if not text and claimed.duplicated(keys).any():
        raise UserError(
            f"A label in {labels.path} fits several rows of the run, since they share an id. Say whose output each "
            f"label is for: add {' and '.join(f'model{side}' for side in sides)} to the file."
        )
    return Joined(found["value"].to_numpy(float), int((~matched).sum()), changed)


def _as_in_run(ids: "pd.Series[str]", run_ids: "pd.Series[str]") -> "pd.Series[str]":
    """The ids as the run spells them, where one file has `1` and the other `1.0`."""
    unknown = ~_among(ids.to_frame(), run_ids.to_frame(), ["id"])
    if not unknown.any():
        return ids
    spelled = {id_key(each): each for each in run_ids.unique()}
    return ids.mask(unknown, ids[unknown].map(lambda each: spelled.get(id_key(each), each)))


def _identity(judged: JudgedRun, table: pd.DataFrame, text: list[str], path: str) -> list[str]:
    """The column that tells rows apart, or none if their text must."""
    rows, numbered = judged.rows, "id" not in judged.run.columns
    if "id" in table and (not numbered or "content_hash" in table):
        return ["id"]
    if text:
        return ["position"] if _among(rows, table, ["position", *text]).all() else []
    if "id" in table:
        ids = table.loc[table["value"].notna(), "id"]
        if judged.run.settings.sample is None and not ids.isin(rows["id"]).all():
            raise UserError(
                f"The run's dataset has no ids, so its rows are numbered 0 to {len(rows) - 1}, and some ids in {path} "
                "are not among those. Number the labels from 0."
            )
        return ["id"]
    if not numbered or not np.array_equal(rows["position"], table["position"]):
        raise UserError(
            f"{path} has neither ids nor the judged text, and its {len(table):,} rows cannot be lined up with the "
            f"run's {len(rows):,}. Add an id column" + (" that holds each row's index, from 0." if numbered else ".")
        )
    return ["position"]


def _among(some: pd.DataFrame, others: pd.DataFrame, keys: list[str]) -> np.ndarray:
    found = some[keys].merge(others[keys].drop_duplicates(), on=keys, how="left", indicator=True)
    return np.asarray(found["_merge"] == "both")
