"""Runs made up by `factories`, put in a real store."""

import json

import pandas as pd

from judge_pipeline.store import tables
from judge_pipeline.store.records import PENDING, Outcome


def save_judged(store, judged):
    """Store a `make_judged` run as the pipeline would have, and return the stored `Run`."""
    run, rows = store.runs.launch(judged.run), judged.rows
    manifest = rows[["position", "id", "category", "task_hash"]].assign(
        content_hash=[f"{run.id}-{position}" for position in rows["position"]], skipped=""
    )
    for stored, side in zip(("_a", "_b"), (*run.kind.sides, None), strict=False):
        for name, absent in (("model", ""), ("output_hash", 0), ("length", 0)):
            manifest[name + stored] = absent if side is None else rows[name + side]
    store.frames.save(tables.dataset_rows, run.id, pd.DataFrame(manifest))
    store.judgments.save(run.id, [_outcome(run, row) for row in rows.to_dict("records") if row["cause"] != PENDING])
    return run


def _outcome(run, row):
    failure = Outcome(row["position"], f"{run.id}-{row['position']}", row["cause"], row["error"], row["warnings"])
    if not row["ok"]:
        return failure
    criteria, sides = run.judge.criteria, run.kind.sides
    copied = ("winner_original", "winner_swapped", "token_f1", "exact_match", "unsupported_count", "reused", "calls")
    return failure._replace(
        **dict(zip(("score_a", "score_b"), (row[f"overall_score{side}"] for side in sides), strict=False)),
        **{name: row[name] for name in (*copied, "input_tokens", "output_tokens") if name in row},
        cost=None if pd.isna(row["cost"]) else row["cost"],
        winner=row.get("overall_winner", ""),
        scores=json.dumps([[row[f"{each.key}_score{side}"] for each in criteria] for side in sides]),
        explanations=json.dumps(
            [*(row[f"{each.key}_explanation"] for each in criteria), row.get("unsupported_claims", [])]
        ),
    )
