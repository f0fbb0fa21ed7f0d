"""Result files: one row per input row, in input order."""

import csv
from collections.abc import Iterator
from pathlib import Path
from typing import Any

import orjson
import pandas as pd
import pyarrow as pa

from judge_pipeline.datasets.cases import Kind
from judge_pipeline.files import FORMULA, RESULT_SUFFIXES, atomic_text, check_writable
from judge_pipeline.store.records import Run
from judge_pipeline.store.store import Store

LINE_BREAKS = {code: f"\\u{code:04x}" for code in (0x85, 0x2028, 0x2029)}
"""Legal inside a JSON string, but many readers of JSON Lines split on them."""


def result_columns(run: Run) -> list[str]:
    sides = run.kind.sides
    names = ["id", "ok", "error", "warnings", *(f"model{side}" for side in sides)]
    names += ["category"] if "category" in run.columns else []
    names += ["overall_winner"] if run.kind is Kind.PAIRWISE else []
    names += [f"overall_score{side}" for side in sides]
    names += ["winner_original", "winner_swapped"] if run.judge.mitigate_bias else []
    for metric in run.metrics:
        is_list = metric.form == "findings" and metric.text_column
        names += [] if is_list else [metric.key + side for side in sides]
        names += [metric.details_column + side for side in sides] if metric.details_column else []
        names += filter(None, [metric.text_column])
    return [*names, "judge", "answered_by", "reused", "calls", "input_tokens", "output_tokens", "cost", "key"]


def write_results(path: str, run: Run, store: Store) -> None:
    check_writable(path, RESULT_SUFFIXES)
    suffix, names = Path(path).suffix.lower(), result_columns(run)
    with atomic_text(path) as file:
        if suffix == ".csv":
            writer = csv.writer(file)
            writer.writerow(names)
            for columns in _parts(run, store):
                writer.writerows(zip(*map(_for_spreadsheet, columns), strict=True))
            return
        rows = (row for columns in _parts(run, store) for row in zip(*columns, strict=True))
        lines = (orjson.dumps(dict(zip(names, row, strict=True))).decode() for row in rows)
        if suffix == ".jsonl":
            file.writelines(f"{line.translate(LINE_BREAKS)}\n" for line in lines)
        else:
            file.write("[")
            file.writelines(f"{',' if number else ''}\n{line}" for number, line in enumerate(lines))
            file.write("\n]\n")


def result_frame(run: Run, store: Store) -> pd.DataFrame:
    """The result file's rows, indexed by their position in the dataset."""
    return pd.concat(_frames(run, store))


def _frames(run: Run, store: Store) -> Iterator[pd.DataFrame]:
    for part in store.frames.judged_in_parts(run):
        rows = part.rows.assign(judge=run.judge.label, key=part.rows["content_hash"] + f"-{run.judge.digest[:16]}")
        for metric in run.metrics:
            if metric.form == "share":
                rows = rows.astype({metric.key + side: "boolean" for side in run.kind.sides})
            elif metric.form == "findings" and metric.text_column:
                sought = rows[metric.key + run.kind.sides[0]].notna()
                rows[metric.text_column] = rows[metric.text_column].where(sought, None)
            elif metric.has_items:
                for name in (f"{metric.details_column}{side}" for side in run.kind.sides):
                    rows[name] = pd.Series([orjson.loads(text or "null") for text in rows[name]], dtype=object)
        yield rows.set_index("position").rename_axis(None)[result_columns(run)]


def _parts(run: Run, store: Store) -> Iterator[list[list[Any]]]:
    """Some rows at a time, as columns of plain values. What a row lacks is None."""
    for rows in _frames(run, store):
        yield [pa.array(column, from_pandas=True).to_pylist() for _, column in rows.items()]


def _for_spreadsheet(column: list[Any]) -> list[Any]:
    """Text that a spreadsheet would run as a formula gets a leading apostrophe. Lists become JSON."""
    if any(type(value) is list for value in column):
        return [None if value is None else orjson.dumps(value).decode() for value in column]
    if type(column[0]) is not str:
        return column
    return [f"'{text}" if FORMULA.match(text) else text for text in column]
