"""Runs: recording them, and finding the one that a user means."""

from collections.abc import Collection
from dataclasses import fields
from datetime import UTC
from typing import Any

import sqlalchemy as sa

from judge_pipeline.datasets.cases import Kind
from judge_pipeline.datasets.joins.roll import Unanswered
from judge_pipeline.datasets.text import storable
from judge_pipeline.errors import UserError
from judge_pipeline.files import without_credentials
from judge_pipeline.scorers.spec import JudgeSpec
from judge_pipeline.settings import Settings
from judge_pipeline.store.bundling import later
from judge_pipeline.store.database import Database
from judge_pipeline.store.records import WAITING, Run, Status
from judge_pipeline.store.statements import insert_many, or_replace, upsert
from judge_pipeline.store.tables import cases, judgments, outcomes, pins, runs, scores, texts, verdicts

PINNED = "pinned"
NEWEST_FIRST = (runs.c.launched_at.desc(), runs.c.created_at.desc())


class Runs:
    def __init__(self, database: Database) -> None:
        self._database = database

    def launch(self, run: Run) -> Run:
        """Record a new run, or give the stored one of this id the settings and baseline of this launch."""
        settings = run.settings.with_paths(without_credentials).model_dump(mode="json", exclude_defaults=True)
        latest = {"settings": settings, "baseline_id": run.baseline_id, "follows": run.follows, "stop_reason": None}
        latest["columns"] = run.columns  # a file may gain a `must_pass` column, and still be the same run
        values = {field.name: getattr(run, field.name) for field in fields(run)} | latest
        values |= {"judge": run.judge.model_dump(mode="json"), "judge_digest": run.judge.digest}
        values |= {name: getattr(run, name).replace(tzinfo=None) for name in ("created_at", "launched_at")}

        def save(connection: sa.Connection) -> sa.Row[Any]:
            return connection.execute(upsert(connection, runs, _clean(values), changing=latest).returning(runs)).one()

        return _run(self._database.read(save))  # one statement is a transaction by itself

    def update(self, run_id: str, **values: Any) -> None:
        self._database.execute(runs.update().where(runs.c.id == run_id).values(_clean(values)))

    def update_unfinished(self, run_id: str, **values: Any) -> None:
        """Unless the run is complete by now, which another launch may have made it."""
        unfinished = runs.update().where(runs.c.id == run_id, runs.c.status != Status.COMPLETE)
        self._database.execute(unfinished.values(_clean(values)))

    def stop_waiting(self, run_id: str, reason: str) -> None:
        """So that no sensor takes the run up again."""
        values = {"awaits": "", "status": Status.INCOMPLETE, "stop_reason": reason}
        own = runs.update().where(runs.c.id == run_id)
        self._database.execute(own.where(runs.c.status == Status.WAITING).values(values))
        self._database.execute(own.where(runs.c.verdict == WAITING).values(verdict=None))

    def conclude(self, run_id: str, document: str, accepted: bool, blocked: bool, **values: Any) -> None:
        """Store a run's verdict, together with the fields that sum it up. A person's acceptance stands."""
        values |= {"accepted": runs.c.waived | accepted, "blocked": ~runs.c.waived & blocked}

        def save(connection: sa.Connection) -> None:
            if connection.execute(runs.update().where(runs.c.id == run_id).values(values)).rowcount:
                row = [(run_id, document)]
                insert_many(connection, verdicts, ["run_id", "document"], row, or_replace("run_id", ["document"]))

        self._database.write(save)

    def verdict(self, run_id: str) -> str | None:
        """As JSON. A run that is being judged again has none."""
        query = sa.select(verdicts.c.document).join(runs).where(runs.c.id == run_id, runs.c.verdict.is_not(None))
        return next((row.document for row in self._database.fetch(query)), None)

    def delete(self, run_id: str) -> None:
        """Delete a run, and the judgments that no remaining run bought or holds the text of."""
        text = sa.func.substr(judgments.c.key, 1, 32)
        unowned = judgments.c.bought_by.not_in(sa.select(runs.c.id))
        holders = cases.c.content_hash, *(sa.func.substr(outcomes.c.side_hashes, start, 32) for start in (1, 33))
        # Spelled so that both databases read each table once for each: there is no index on these hashes.
        held = (sa.select(each).where(each.in_(sa.select(text).where(unowned))) for each in holders)
        unheld = sa.except_(sa.select(text).where(unowned), *held)

        def delete(connection: sa.Connection) -> None:
            if connection.dialect.name == "sqlite":  # or kept text would linger in the file's free pages
                connection.exec_driver_sql("PRAGMA secure_delete = ON")
            later(connection, runs.delete().where(runs.c.id == run_id))
            for table in (cases, outcomes, scores, texts):
                later(connection, table.delete().where(table.c.run_id == run_id))
            later(connection, judgments.delete().where(unowned, text.in_(unheld)))

        self._database.write(delete)

    def get(self, run_id: str) -> Run | None:
        return next(iter(self._newest(runs.c.id == storable(run_id))), None)

    def all(self, experiment: str | None = None, status: Status | None = None) -> list[Run]:
        """Oldest first."""
        wanted = _clean({"experiment": experiment, "status": status})
        query = runs.select().filter_by(**{name: value for name, value in wanted.items() if value})
        return [_run(row) for row in self._database.fetch(query.order_by(runs.c.created_at))]

    def waiting(self) -> list[Run]:
        """Those that wait for a batch, or for an earlier version that does."""
        return self._newest((runs.c.status == Status.WAITING) | (runs.c.verdict == WAITING))

    def last_sent(self, judge: JudgeSpec) -> dict[str, Any]:
        """The parameters with which this judge last answered. Empty if it never has."""
        query = sa.select(runs.c.sent).where(runs.c.judge_digest == judge.digest).order_by(*NEWEST_FIRST)
        return next((row.sent for row in self._database.fetch(query) if row.sent), {})

    def starting_with(self, prefix: str) -> list[Run]:
        """Oldest first. LIKE would ignore case on SQLite and heed it on Postgres."""
        query = runs.select().where(sa.func.substr(runs.c.id, 1, len(prefix)) == prefix).order_by(runs.c.created_at)
        return [_run(row) for row in self._database.fetch(query)]

    def named(self, experiment: str | None, name: str) -> list[Run]:
        """Newest first."""
        return self._newest(runs.c.experiment == (experiment and storable(experiment)), runs.c.name == name)

    def before(self, run: Run) -> list[Run]:
        """The runs that stand before this one in its experiment's order, newest first."""
        earlier = runs.c.launched_at < run.launched_at.replace(tzinfo=None)
        return self._newest(runs.c.experiment == storable(run.experiment or ""), earlier)

    def find(self, reference: str) -> Run:
        """By id, a unique prefix of one, or `experiment/run-name`: the newest of that name."""
        return self._matching(reference)[0]

    def find_baseline(self, reference: str, candidate: Run, itself: Collection[str]) -> Run:
        """As `find`, or the pinned run. A name passes over runs that failed their gate, and then over `itself`."""
        if reference == PINNED:
            if not candidate.experiment:
                raise UserError("The baseline 'pinned' belongs to an experiment. Name one with --experiment.")
            if pinned := self.pinned(candidate.experiment):
                return pinned
            fix = "Pin one: `llm-judge experiments pin RUN`."
            raise UserError(f"The experiment '{candidate.experiment}' has no pinned run. {fix}")
        best = min(self._matching(reference), key=lambda run: (run.blocked, run.id in itself))
        if best.blocked and reference == candidate.full_name:
            fix = "Accept one: `llm-judge experiments accept RUN`."
            raise UserError(f"No run named '{reference}' has passed its gate. {fix}")
        return best

    def accept(self, run: Run) -> None:
        """Make a run the baseline of those that follow it, whatever its verdict. A pin moves to it."""
        _require_complete(run, "accept")
        self.update(run.id, accepted=True, waived=True, blocked=False)
        if self.pinned(run.experiment or ""):
            self.pin(run)

    def pin(self, run: Run) -> None:
        _require_complete(run, "pin")
        pin, conflict = [(run.experiment, run.id)], or_replace("experiment", ["run_id"])
        self._database.write(lambda connection: insert_many(connection, pins, ["experiment", "run_id"], pin, conflict))

    def pinned(self, experiment: str) -> Run | None:
        pin = sa.select(pins.c.run_id).where(pins.c.experiment == storable(experiment))
        return next(iter(self._newest(runs.c.id.in_(pin))), None)

    def pinned_ids(self) -> set[str]:
        return {row.run_id for row in self._database.fetch(pins.select())}

    def _matching(self, reference: str) -> list[Run]:
        """The runs of a name, newest first, or the one run of an id."""
        reference = storable(reference)
        if "/" in reference:
            matches = self._newest(runs.c.experiment + "/" + runs.c.name == reference)
        else:
            matches = self.starting_with(reference) if reference else []
            matches = [run for run in matches if run.id == reference] or matches
            if len(matches) > 1:
                ids = ", ".join(run.id for run in matches[-5:])
                raise UserError(f"'{reference}' starts {len(matches)} run ids, such as {ids}. Type more of it.")
        if not matches:
            raise UserError(f"No run '{reference}' in {self._database.label}. `llm-judge experiments runs` lists them.")
        return matches

    def _newest(self, *conditions: sa.ColumnElement[bool]) -> list[Run]:
        return [_run(row) for row in self._database.fetch(runs.select().where(*conditions).order_by(*NEWEST_FIRST))]


def _require_complete(run: Run, verb: str) -> None:
    if run.status is not Status.COMPLETE:
        raise UserError(f"The run {run.id} is {run.status.spoken}. Resume it to the end, then {verb} it.")


def _clean(values: dict[str, Any]) -> dict[str, Any]:
    return {name: storable(value) if isinstance(value, str) else value for name, value in values.items()}


def _run(row: sa.Row[Any]) -> Run:
    values = {field.name: row._mapping[field.name] for field in fields(Run)}
    values |= {
        "status": Status(row.status),
        "kind": Kind(row.kind),
        "created_at": row.created_at.replace(tzinfo=UTC),
        "launched_at": row.launched_at.replace(tzinfo=UTC),
        "settings": Settings.model_validate(row.settings),
        "judge": JudgeSpec.model_validate(row.judge),
        "reported_models": tuple(row.reported_models),
        "unanswered": tuple(Unanswered(*each) for each in row.unanswered),
    }
    return Run(**values)
