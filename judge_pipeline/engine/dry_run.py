"""What a launch would cost, found without a call and without storing anything."""

from dataclasses import dataclass

import orjson

from judge_pipeline.engine.backlog import Backlog, already_paid
from judge_pipeline.engine.budget import price_of
from judge_pipeline.engine.launch import Launch
from judge_pipeline.engine.rereading import Source
from judge_pipeline.engine.stores import Stores
from judge_pipeline.judges.judge import Judge
from judge_pipeline.judges.selection import open_provider
from judge_pipeline.scorers.scale.prompt import reply_schema

BYTES_PER_TOKEN = 4
REPLY_TOKENS_PER_CRITERION = 60
"""A reasoning model spends more, unseen."""


@dataclass(frozen=True)
class DryRun:
    run_id: str
    rows: int
    to_judge: int
    reused: int
    """Rows that need no call: stored, checkpointed, or identical to another."""
    estimated_calls: int
    estimated_input_tokens: int
    estimated_output_tokens: int
    estimated_cost: float | None

    def __str__(self) -> str:
        cost = (
            "unknown (set input_price and output_price)"
            if self.estimated_cost is None
            else f"${self.estimated_cost:,.4f}"
        )
        return (
            f"Dry run: no call was made.\n"
            f"  rows to judge: {self.to_judge:,} of {self.rows:,}, in {self.estimated_calls:,} calls\n"
            f"  rows reused: {self.reused:,}\n"
            f"  estimated tokens: {self.estimated_input_tokens:,} in, {self.estimated_output_tokens:,} out\n"
            f"  estimated cost: {cost}"
        )


def estimate(launch: Launch, stores: Stores) -> DryRun:
    run, manifest = launch.run, launch.dataset.manifest
    rows = manifest[manifest["skipped"] == ""]
    stored = stores.of(run.experiment).frames.progress(run.id)
    backlog = Backlog(rows[~rows["position"].isin(stored["position"][stored["ok"]])])
    for _ in already_paid(run, rows, backlog, stores):
        pass
    judge, schema_bytes = Judge(run.judge, run.kind), len(orjson.dumps(reply_schema(run.judge, run.kind)))
    sizes = [
        request.size + schema_bytes
        for row in Source(run).rows(backlog.by_position())
        for request in judge.requests(row)
    ]
    tokens = sum(sizes) // BYTES_PER_TOKEN, len(sizes) * len(run.judge.criteria) * REPLY_TOKENS_PER_CRITERION
    price = price_of(open_provider(run.judge, run.kind, run.settings), run.settings)
    cost = price.of(*tokens) if price else None if sizes else 0.0
    return DryRun(run.id, run.rows, len(backlog.first), len(rows) - len(backlog.first), len(sizes), *tokens, cost)
