"""The tables as they are today. Any change here needs a migration."""

from typing import Any

import sqlalchemy as sa

metadata = sa.MetaData()


def _columns(kind: type[sa.types.TypeEngine[Any]], names: str, nullable: bool = False) -> list[sa.Column[Any]]:
    return [sa.Column(name, kind, nullable=nullable) for name in names.split()]


def _of_run(name: str, *items: sa.schema.SchemaItem) -> sa.Table:
    """A table whose rows belong to a run, in order, and go when the run is deleted."""
    run_id = sa.Column("run_id", sa.Text, sa.ForeignKey("runs.id", ondelete="CASCADE"), primary_key=True)
    return sa.Table(name, metadata, run_id, sa.Column("position", sa.Integer, primary_key=True), *items)


runs = sa.Table(
    "runs",
    metadata,
    sa.Column("id", sa.Text, primary_key=True),
    *_columns(sa.Text, "name status kind fingerprint judge_digest"),
    *_columns(sa.Text, "experiment git_commit stop_reason", nullable=True),
    *_columns(sa.DateTime, "created_at launched_at"),  # UTC
    *_columns(sa.JSON, "columns settings judge versions sent reported_models"),
    *_columns(sa.Integer, "rows ok failed"),
    *_columns(sa.Double, "score", nullable=True),
    *_columns(sa.Boolean, "regressed accepted"),
)

pins = sa.Table(
    "pins",
    metadata,
    sa.Column("experiment", sa.Text, primary_key=True),
    sa.Column("run_id", sa.Text, sa.ForeignKey("runs.id", ondelete="CASCADE"), nullable=False),
)

dataset_rows = _of_run(
    "dataset_rows",
    *_columns(sa.Text, "id category model_a model_b content_hash skipped"),
    *_columns(sa.BigInteger, "task_hash output_hash_a output_hash_b"),
    *_columns(sa.Integer, "length_a length_b"),
)

judgments = _of_run(
    "judgments",
    *_columns(sa.Text, "content_hash cause error warnings winner winner_original winner_swapped answered_by"),
    *_columns(sa.Double, "score_a score_b token_f1 exact_match unsupported_count cost", nullable=True),
    *_columns(sa.Double, "charged"),
    *_columns(sa.Boolean, "reused"),
    *_columns(sa.Integer, "calls"),
    *_columns(sa.BigInteger, "input_tokens output_tokens"),
    *_columns(sa.Text, "scores explanations", nullable=True),
    sa.Index("judgments_by_content", "content_hash", "run_id"),
)

summaries = _of_run(
    "summaries",
    *_columns(sa.Text, "model metric"),
    *_columns(sa.Double, "value ci_low ci_high", nullable=True),
    *_columns(sa.Integer, "scored total"),
)

comparisons = _of_run(
    "comparisons",
    *_columns(sa.Text, "baseline_id dimension name verdict"),
    *_columns(sa.Integer, "pairs"),
    *_columns(sa.Double, "baseline_mean candidate_mean change ci_low ci_high", nullable=True),
)

audits = _of_run(
    "audits",
    *_columns(sa.Text, "metric"),
    *_columns(sa.Double, "value ci_low ci_high", nullable=True),
    *_columns(sa.Integer, "labelled"),
)
