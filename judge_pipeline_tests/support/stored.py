"""Runs made up by `factories`, put in a real store."""

import os
from functools import reduce

import pandas as pd

from judge_pipeline.judges.questions import Usage
from judge_pipeline.scorers.protocol import Score
from judge_pipeline.store import tables
from judge_pipeline.store.ledger import Line
from judge_pipeline.store.records import PENDING, Outcome, Spending
from judge_pipeline.store.store import Store


def configured_store():
    return Store(os.environ.get("JUDGE_DB_PATH", ".llm_judge/experiments.db"))


def save(store, run, judgments=(), outcomes=(), usage=Usage()):  # noqa: B008
    store.ledger.save(Line(f"line of {run.id}", run.id, spent=Spending(usage), alive=False), judgments, outcomes)


def save_judged(store, judged):
    """Store a `make_judged` run as the pipeline would have, and return the stored `Run`."""
    run, rows = store.runs.launch(judged.run), judged.rows
    manifest = rows[["position", "id", "category", "task_hash"]].assign(
        content_hash=[f"{run.id}-{position}" for position in rows["position"]], skipped=""
    )
    for stored, side in zip(("_a", "_b"), (*run.kind.sides, None), strict=False):
        for name, absent in (("model", ""), ("output_hash", 0), ("length", 0)):
            manifest[name + stored] = absent if side is None else rows[name + side]
    store.frames.save(tables.cases, run.id, pd.DataFrame(manifest))
    outcomes = [_outcome(run, row) for row in rows.to_dict("records") if row["cause"] != PENDING]
    save(store, run, outcomes=outcomes, usage=reduce(Usage.plus, (each.usage for each in outcomes), Usage()))
    return run


def _outcome(run, row):
    failure = Outcome(row["position"], row["cause"], row["error"], row["warnings"])
    if not row["ok"]:
        return failure
    sides, scores = run.kind.sides, []
    for metric in run.metrics:
        text = row.get(metric.text_column, "")
        texts = {"details": text} if metric.form == "findings" else {"reason": text}
        scores += [Score(metric.key, n, row[metric.key + side], **({} if n else texts)) for n, side in enumerate(sides)]
    cost = None if pd.isna(row["cost"]) else row["cost"]
    return failure._replace(
        **dict(zip(("score_a", "score_b"), (row[f"overall_score{side}"] for side in sides), strict=False)),
        **{name: row[name] for name in ("winner_original", "winner_swapped", "reused", "answered_by") if name in row},
        winner=row.get("overall_winner", ""),
        usage=Usage(row["calls"], row["input_tokens"], row["output_tokens"], cost),
        scores=scores,
    )
