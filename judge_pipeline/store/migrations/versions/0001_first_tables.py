"""The first tables."""

from typing import Any

import sqlalchemy as sa
from alembic import op

revision = "0001"
down_revision = None

RUNS = {
    sa.Text: "name status kind fingerprint judge_digest experiment? git_commit? stop_reason?",
    sa.DateTime: "created_at launched_at",
    sa.JSON: "columns settings judge versions sent reported_models",
    sa.Integer: "rows ok failed",
    sa.Double: "score?",
    sa.Boolean: "regressed accepted",
}
OF_RUN: dict[str, dict[Any, str]] = {
    "dataset_rows": {
        sa.Text: "id category model_a model_b content_hash skipped",
        sa.BigInteger: "task_hash output_hash_a output_hash_b",
        sa.Integer: "length_a length_b",
    },
    "judgments": {
        sa.Double: "score_a? score_b? token_f1? exact_match? unsupported_count? cost? charged",
        sa.Boolean: "reused",
        sa.Integer: "calls",
        sa.BigInteger: "input_tokens output_tokens",
        sa.Text: "content_hash cause error warnings winner winner_original winner_swapped answered_by "
        "scores? explanations?",
    },
    "summaries": {sa.Text: "model metric", sa.Double: "value? ci_low? ci_high?", sa.Integer: "scored total"},
    "comparisons": {
        sa.Text: "baseline_id dimension name verdict",
        sa.Integer: "pairs",
        sa.Double: "baseline_mean? candidate_mean? change? ci_low? ci_high?",
    },
    "audits": {sa.Text: "metric", sa.Double: "value? ci_low? ci_high?", sa.Integer: "labelled"},
}


def upgrade() -> None:
    op.create_table("runs", sa.Column("id", sa.Text, primary_key=True), *_columns(RUNS))
    op.create_table("pins", sa.Column("experiment", sa.Text, primary_key=True), _run_id(nullable=False))
    for name, columns in OF_RUN.items():
        position = sa.Column("position", sa.Integer, primary_key=True)
        op.create_table(name, _run_id(primary_key=True), position, *_columns(columns))
    op.create_index("judgments_by_content", "judgments", ["content_hash", "run_id"])


def _run_id(**options: Any) -> sa.Column[str]:
    return sa.Column("run_id", sa.Text, sa.ForeignKey("runs.id", ondelete="CASCADE"), **options)


def _columns(by_type: dict[Any, str]) -> list[sa.Column[Any]]:
    """A `?` marks a column that may be null."""
    return [
        sa.Column(name.rstrip("?"), kind, nullable=name.endswith("?"))
        for kind, names in by_type.items()
        for name in names.split()
    ]
