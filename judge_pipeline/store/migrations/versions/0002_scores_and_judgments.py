"""Split each run's rows into outcomes, a long table of scores, and judgments that all runs share.

Add the ledger, batches, stored verdicts, kept text, and endpoints' capacities.
"""

import json
import re
from collections.abc import Iterator, Sequence
from pathlib import PurePosixPath
from typing import Any

import sqlalchemy as sa
from alembic import op

from judge_pipeline.files import without_credentials
from judge_pipeline.store.migrations.first_format import digests, judgments_in
from judge_pipeline.store.statements import insert_many

revision = "0002"
down_revision = "0001"

CASES = (
    "id, category, model_a, model_b, content_hash, skipped, task_hash, output_hash_a, output_hash_b, length_a, length_b"
)
OUTCOMES = """cause, error, warnings, winner, winner_original, winner_swapped, answered_by, score_a, score_b, cost,
    reused, calls, input_tokens, output_tokens"""
OF_CASE = 'run_id TEXT NOT NULL, "position" INTEGER NOT NULL'
STATEMENTS = f"""
CREATE TABLE cases ({OF_CASE}, id TEXT NOT NULL, category TEXT NOT NULL, model_a TEXT NOT NULL, model_b TEXT NOT NULL,
    content_hash TEXT NOT NULL, skipped TEXT NOT NULL, task_hash BIGINT NOT NULL, output_hash_a BIGINT NOT NULL,
    output_hash_b BIGINT NOT NULL, length_a INTEGER NOT NULL, length_b INTEGER NOT NULL, tags TEXT NOT NULL DEFAULT '',
    must_pass BOOLEAN NOT NULL DEFAULT FALSE, columns_hash BIGINT NOT NULL DEFAULT 0,
    PRIMARY KEY (run_id, "position")) WITHOUT ROWID;
INSERT INTO cases (run_id, "position", {CASES}) SELECT run_id, "position", {CASES} FROM dataset_rows;
DROP TABLE dataset_rows;
CREATE TABLE outcomes ({OF_CASE}, cause TEXT NOT NULL, error TEXT NOT NULL, warnings TEXT NOT NULL,
    winner TEXT NOT NULL, winner_original TEXT NOT NULL, winner_swapped TEXT NOT NULL, answered_by TEXT NOT NULL,
    score_a DOUBLE, score_b DOUBLE, cost DOUBLE, reused BOOLEAN NOT NULL,
    calls BIGINT NOT NULL, input_tokens BIGINT NOT NULL, output_tokens BIGINT NOT NULL,
    side_hashes TEXT NOT NULL DEFAULT '', PRIMARY KEY (run_id, "position")) WITHOUT ROWID;
INSERT INTO outcomes SELECT run_id, "position", {OUTCOMES}, '' FROM judgments;
CREATE TABLE scores ({OF_CASE}, criterion TEXT NOT NULL, side INTEGER NOT NULL, value DOUBLE NOT NULL,
    reason TEXT NOT NULL, details TEXT NOT NULL, PRIMARY KEY (run_id, "position", criterion, side)) WITHOUT ROWID;
CREATE TABLE ledger (id TEXT NOT NULL PRIMARY KEY, run_id TEXT NOT NULL,
    claims TEXT NOT NULL, alive_until DOUBLE NOT NULL, charged DOUBLE NOT NULL,
    reserved DOUBLE NOT NULL, cost DOUBLE, calls BIGINT NOT NULL, input_tokens BIGINT NOT NULL,
    output_tokens BIGINT NOT NULL, longest_reply BIGINT NOT NULL,
    FOREIGN KEY (run_id) REFERENCES runs (id) ON DELETE CASCADE);
INSERT INTO ledger SELECT run_id, run_id, '', 0, sum(charged), 0,
    CASE WHEN count(cost) = count(*) THEN sum(cost) END, sum(calls), sum(input_tokens), sum(output_tokens), 0
    FROM judgments GROUP BY run_id;
CREATE TABLE verdicts (run_id TEXT NOT NULL PRIMARY KEY, document TEXT NOT NULL,
    FOREIGN KEY (run_id) REFERENCES runs (id) ON DELETE CASCADE);
CREATE TABLE texts ({OF_CASE}, document TEXT NOT NULL, PRIMARY KEY (run_id, "position")) WITHOUT ROWID;
CREATE TABLE batches (name TEXT NOT NULL PRIMARY KEY, run_id TEXT NOT NULL, state TEXT NOT NULL, job_id TEXT NOT NULL,
    file_id TEXT NOT NULL, sender TEXT NOT NULL, lines INTEGER NOT NULL, cancelled BOOLEAN NOT NULL,
    worst DOUBLE NOT NULL, created_at DOUBLE NOT NULL, changed_at DOUBLE NOT NULL,
    FOREIGN KEY (run_id) REFERENCES runs (id) ON DELETE CASCADE);
CREATE TABLE batch_lines ("key" TEXT NOT NULL, batch TEXT NOT NULL, history TEXT NOT NULL, result TEXT NOT NULL,
    PRIMARY KEY ("key", batch), FOREIGN KEY (batch) REFERENCES batches (name) ON DELETE CASCADE);
CREATE TABLE capacities (judge TEXT NOT NULL PRIMARY KEY, in_flight INTEGER NOT NULL, latency DOUBLE NOT NULL);
ALTER TABLE runs ADD COLUMN awaits TEXT NOT NULL DEFAULT '';
ALTER TABLE runs ADD COLUMN unanswered JSON NOT NULL DEFAULT '[]';
ALTER TABLE runs ADD COLUMN baseline_id TEXT;
ALTER TABLE runs ADD COLUMN verdict TEXT;
ALTER TABLE runs ADD COLUMN follows BOOLEAN NOT NULL DEFAULT FALSE;
ALTER TABLE runs ADD COLUMN blocked BOOLEAN NOT NULL DEFAULT FALSE;
ALTER TABLE runs ADD COLUMN waived BOOLEAN NOT NULL DEFAULT FALSE;
UPDATE runs SET baseline_id = (SELECT max(baseline_id) FROM comparisons WHERE run_id = runs.id);
ALTER TABLE judgments RENAME TO old_rows;
CREATE TABLE judgments ("key" TEXT NOT NULL PRIMARY KEY, bought_by TEXT NOT NULL, answer TEXT NOT NULL,
    answered_by TEXT NOT NULL, warnings TEXT NOT NULL)
"""
JUDGED_ROWS = """SELECT * FROM old_rows WHERE run_id = :run AND "position" > :after AND cause = ''
    ORDER BY "position" LIMIT 10000"""
SCORES = ["run_id", "position", "criterion", "side", "value", "reason", "details"]
JUDGMENTS = ["key", "bought_by", "answer", "answered_by", "warnings"]
RUNS = sa.table(
    "runs",
    *map(sa.column, ("id", "name", "stop_reason", "created_at")),
    *(sa.column(name, sa.Boolean) for name in ("accepted", "blocked")),
    *(sa.column(name, sa.JSON) for name in ("settings", "judge")),
)
OF_RUN = ("pins", "cases", "outcomes", "scores", "ledger", "summaries", "comparisons", "audits")
RUN_ID_COLUMNS = [
    *((table, "run_id") for table in OF_RUN),
    ("judgments", "bought_by"),
    ("ledger", "id"),
    ("comparisons", "baseline_id"),
    ("runs", "baseline_id"),
]


def upgrade() -> None:
    connection = op.get_bind()
    sqlite = connection.dialect.name == "sqlite"
    if sqlite:
        op.execute("PRAGMA secure_delete = ON")  # or the credentials would linger in the file's free pages
    for statement in STATEMENTS.split(";"):
        op.execute(statement if sqlite else statement.replace("WITHOUT ROWID", "").replace("DOUBLE", "FLOAT8"))
    runs = connection.execute(RUNS.select().order_by(RUNS.c.created_at.desc())).all()
    for run in runs:
        _split_rows(connection, run)
        if run.settings.get("fail_on_regression") and not run.accepted:
            connection.execute(RUNS.update().where(RUNS.c.id == run.id).values(blocked=True))
    op.drop_table("old_rows")
    _remove_credentials(connection, runs)


def _split_rows(connection: sa.Connection, run: Any) -> None:
    """Runs come newest first, so a question keeps its newest answer."""
    keys = [re.sub(r"[\W_]+", "_", each["name"].casefold()).strip("_") for each in run.judge["criteria"]]
    asked, after = digests(run.judge), -1
    while rows := connection.execute(sa.text(JUDGED_ROWS), {"run": run.id, "after": after}).mappings().all():
        scores = ((run.id, row["position"], *score) for row in rows for score in _scores(row, keys))
        insert_many(connection, sa.table("scores"), SCORES, scores)
        judgments = (
            (each.key, run.id, json.dumps(each.answer), each.answered_by, each.warnings)
            for row in rows
            for each in judgments_in(row, asked)
        )
        insert_many(connection, sa.table("judgments"), JUDGMENTS, judgments, "ON CONFLICT DO NOTHING")
        after = rows[-1]["position"]


def _scores(row: Any, keys: list[str]) -> Iterator[tuple[str, int, float, str, str]]:
    *explanations, claims = json.loads(row["explanations"])
    for side, values in enumerate(json.loads(row["scores"])):
        for key, value, reason in zip(keys, values, explanations, strict=True):
            yield f"{key}_score", side, value, "" if side else reason, ""
    if row["token_f1"] is not None:
        yield "token_f1", 0, row["token_f1"], "", ""
        yield "exact_match", 0, row["exact_match"], "", ""
        yield "unsupported_count", 0, len(claims), "", json.dumps(claims)


def _remove_credentials(connection: sa.Connection, runs: Sequence[Any]) -> None:
    """A run was named after the end of its URL, so a signed query can also be in its name, and from there in its id."""
    signed = [run for run in runs if "://" in run.settings["input"] and "?" in run.settings["input"]]
    named = [run for run in signed if "run_name" not in run.settings]
    new_ids = {run.id: f"migrated-{run.id[-10:]}" for run in named}
    for run in runs:
        settings, stop_reason = dict(run.settings), run.stop_reason
        for name in settings.keys() & {"input", "labels"}:
            settings[name] = without_credentials(run.settings[name])
            stop_reason = stop_reason and stop_reason.replace(run.settings[name], settings[name])
        if settings.get("baseline") in new_ids:
            settings["baseline"] = new_ids[settings["baseline"]]
        connection.execute(RUNS.update().where(RUNS.c.id == run.id).values(settings=settings, stop_reason=stop_reason))
    for run in named:
        row = connection.execute(sa.text("SELECT * FROM runs WHERE id = :id"), {"id": run.id}).mappings().one()
        name = PurePosixPath(without_credentials(run.settings["input"])).stem
        copy = {**row, "id": new_ids[run.id], "name": name, "stop_reason": None}
        values = [json.dumps(value) if isinstance(value, dict | list) else value for value in copy.values()]
        insert_many(connection, RUNS, list(copy), [values])
        for table, column in RUN_ID_COLUMNS:
            statement = sa.text(f"UPDATE {table} SET {column} = :new WHERE {column} = :old")
            connection.execute(statement, {"new": copy["id"], "old": run.id})
        connection.execute(RUNS.delete().where(RUNS.c.id == run.id))
