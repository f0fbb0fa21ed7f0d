"""The tables as they are today. Any change here needs a migration."""

from typing import Any

import sqlalchemy as sa

metadata = sa.MetaData()


def _columns(kind: type[sa.types.TypeEngine[Any]], names: str, nullable: bool = False) -> list[sa.Column[Any]]:
    return [sa.Column(name, kind, nullable=nullable) for name in names.split()]


def _of_run(name: str, *items: sa.schema.SchemaItem) -> sa.Table:
    """A small table whose rows belong to a run, in order, and go when the run is deleted."""
    return sa.Table(name, metadata, _run_id(primary_key=True), _key("position", sa.Integer), *items)


def _of_case(name: str, *items: sa.schema.SchemaItem) -> sa.Table:
    """A table with rows for each case of a run. It has no foreign key, which Postgres would check row by row."""
    return sa.Table(name, metadata, _key("run_id"), _key("position", sa.Integer), *items, sqlite_with_rowid=False)


def _key(name: str, kind: type[sa.types.TypeEngine[Any]] = sa.Text) -> sa.Column[Any]:
    return sa.Column(name, kind, primary_key=True)


def _run_id(**options: Any) -> sa.Column[str]:
    return sa.Column("run_id", sa.Text, sa.ForeignKey("runs.id", ondelete="CASCADE"), nullable=False, **options)


runs = sa.Table(
    "runs",
    metadata,
    _key("id"),
    *_columns(sa.Text, "name status kind fingerprint judge_digest"),
    *_columns(sa.Text, "experiment git_commit stop_reason baseline_id verdict", nullable=True),
    *_columns(sa.DateTime, "created_at launched_at"),  # UTC
    *_columns(sa.JSON, "columns settings judge versions sent reported_models"),
    *_columns(sa.Integer, "rows ok failed"),
    sa.Column("awaits", sa.Text, nullable=False, server_default=""),
    sa.Column("unanswered", sa.JSON, nullable=False, server_default="[]"),
    *_columns(sa.Double, "score", nullable=True),
    *_columns(sa.Boolean, "regressed accepted follows blocked waived"),
)

pins = sa.Table("pins", metadata, _key("experiment"), _run_id())

verdicts = sa.Table("verdicts", metadata, _run_id(primary_key=True), *_columns(sa.Text, "document"))

cases = _of_case(
    "cases",
    *_columns(sa.Text, "id category model_a model_b content_hash skipped"),
    *_columns(sa.BigInteger, "task_hash output_hash_a output_hash_b"),
    *_columns(sa.Integer, "length_a length_b"),
    sa.Column("tags", sa.Text, nullable=False, server_default=""),
    sa.Column("must_pass", sa.Boolean, nullable=False, server_default=sa.false()),
    sa.Column("columns_hash", sa.BigInteger, nullable=False, server_default="0"),
)

outcomes = _of_case(
    "outcomes",
    *_columns(sa.Text, "cause error warnings winner winner_original winner_swapped answered_by"),
    *_columns(sa.Double, "score_a score_b cost", nullable=True),
    *_columns(sa.Boolean, "reused"),
    *_columns(sa.BigInteger, "calls input_tokens output_tokens"),
    sa.Column("side_hashes", sa.Text, nullable=False, server_default=""),
)

scores = _of_case(
    "scores",
    _key("criterion"),
    _key("side", sa.Integer),
    *_columns(sa.Double, "value"),
    *_columns(sa.Text, "reason details"),
)

# Empty unless a run is launched with `keep_text`.
texts = _of_case("texts", *_columns(sa.Text, "document"))

# A judgment outlives the run that bought it for as long as another run holds its text.
judgments = sa.Table("judgments", metadata, _key("key"), *_columns(sa.Text, "bought_by answer answered_by warnings"))

ledger = sa.Table(
    "ledger",
    metadata,
    _key("id"),
    _run_id(),
    *_columns(sa.Text, "claims"),
    *_columns(sa.Double, "alive_until charged reserved"),
    *_columns(sa.Double, "cost", nullable=True),
    *_columns(sa.BigInteger, "calls input_tokens output_tokens longest_reply"),
)

capacities = sa.Table(
    "capacities", metadata, _key("judge"), *_columns(sa.Integer, "in_flight"), *_columns(sa.Double, "latency")
)

batches = sa.Table(
    "batches",
    metadata,
    _key("name"),
    _run_id(),
    *_columns(sa.Text, "state job_id file_id sender"),
    *_columns(sa.Integer, "lines"),
    *_columns(sa.Boolean, "cancelled"),
    *_columns(sa.Double, "worst created_at changed_at"),  # the times are the database's, in seconds since 1970
)

# A line stays until its question has a judgment, or has failed for good.
batch_lines = sa.Table(
    "batch_lines",
    metadata,
    _key("key"),
    sa.Column("batch", sa.Text, sa.ForeignKey("batches.name", ondelete="CASCADE"), primary_key=True),
    *_columns(sa.Text, "history result"),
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
