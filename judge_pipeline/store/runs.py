"""Runs: recording them, and finding the one that a user means."""

from dataclasses import fields
from datetime import UTC, datetime
from importlib import import_module
from typing import Any

import sqlalchemy as sa

from judge_pipeline.datasets.cases import Kind
from judge_pipeline.datasets.text import storable
from judge_pipeline.errors import UserError
from judge_pipeline.files import without_credentials
from judge_pipeline.scorers.spec import JudgeSpec
from judge_pipeline.settings import PATHS, Settings
from judge_pipeline.store.database import Database, insert_many, or_replace
from judge_pipeline.store.records import Run, Status
from judge_pipeline.store.tables import cases, judgments, outcomes, pins, runs, scores

PINNED = "pinned"


class Runs:
    def __init__(self, database: Database) -> None:
        self._database = database

    def launch(self, run: Run) -> Run:
        """Record a new run, or give the stored one of this id the settings of this launch."""
        settings = run.settings.model_dump(mode="json", exclude_defaults=True)
        settings |= {name: without_credentials(settings[name]) for name in PATHS if name in settings}
        latest = {"settings": settings, "launched_at": datetime.now(UTC).replace(tzinfo=None), "stop_reason": None}
        values = {field.name: getattr(run, field.name) for field in fields(run)} | latest
        values |= {"judge": run.judge.model_dump(mode="json"), "judge_digest": run.judge.digest}
        values["created_at"] = run.created_at.replace(tzinfo=None)

        def upsert(connection: sa.Connection) -> sa.Row[Any]:
            insert = import_module(f"sqlalchemy.dialects.{connection.dialect.name}").insert(runs).values(_clean(values))
            row: sa.Row[Any] = connection.execute(
                insert.on_conflict_do_update(index_elements=["id"], set_=latest).returning(runs)
            ).one()
            return row

        return _run(self._database.write(upsert))

    def update(self, run_id: str, **values: Any) -> None:
        self._database.execute(runs.update().where(runs.c.id == run_id).values(_clean(values)))

    def delete(self, run_id: str) -> None:
        """Delete a run, and the judgments that no remaining run bought or holds the text of."""
        text = sa.func.substr(judgments.c.key, 1, 32)
        unowned = judgments.c.bought_by.not_in(sa.select(runs.c.id))
        # Spelled so that both databases read each table once: `cases` has no index on its hashes.
        held = sa.select(cases.c.content_hash).where(cases.c.content_hash.in_(sa.select(text).where(unowned)))
        unheld = sa.except_(sa.select(text).where(unowned), held)

        def delete(connection: sa.Connection) -> None:
            connection.execute(runs.delete().where(runs.c.id == run_id))
            for table in (cases, outcomes, scores):
                connection.execute(table.delete().where(table.c.run_id == run_id))
            connection.execute(judgments.delete().where(unowned, text.in_(unheld)))

        self._database.write(delete)

    def get(self, run_id: str) -> Run | None:
        return self._first(runs.c.id == storable(run_id))

    def all(self, experiment: str | None = None, status: Status | None = None) -> list[Run]:
        """Oldest first."""
        wanted = _clean({"experiment": experiment, "status": status})
        query = runs.select().filter_by(**{name: value for name, value in wanted.items() if value})
        return [_run(row) for row in self._database.fetch(query.order_by(runs.c.created_at))]

    def starting_with(self, prefix: str) -> list[Run]:
        """Oldest first. LIKE would ignore case on SQLite and heed it on Postgres."""
        query = runs.select().where(sa.func.substr(runs.c.id, 1, len(prefix)) == prefix).order_by(runs.c.created_at)
        return [_run(row) for row in self._database.fetch(query)]

    def find(self, reference: str, other_than: str = "") -> Run:
        """By id, a unique prefix of one, or `experiment/run-name`: the last launched of that name."""
        reference = storable(reference)
        if "/" in reference:
            named = runs.c.experiment + "/" + runs.c.name == reference
            found = self._first(named, runs.c.id == other_than, runs.c.launched_at.desc())
        else:
            matches = self.starting_with(reference) if reference else []
            matches = [run for run in matches if run.id == reference] or matches
            if len(matches) > 1:
                ids = ", ".join(run.id for run in matches[-5:])
                raise UserError(f"'{reference}' starts {len(matches)} run ids, such as {ids}. Type more of it.")
            found = matches[0] if matches else None
        if found is None:
            raise UserError(f"No run '{reference}' in {self._database.label}. `llm-judge experiments runs` lists them.")
        return found

    def find_baseline(self, reference: str, experiment: str | None, other_than: str = "") -> Run:
        if reference != PINNED:
            return self.find(reference, other_than)
        if not experiment:
            raise UserError("The baseline 'pinned' belongs to an experiment. Name one with --experiment.")
        if pinned := self.pinned(experiment):
            return pinned
        raise UserError(f"The experiment '{experiment}' has no pinned run. Pin one: `llm-judge experiments pin RUN`.")

    def default_baseline(self, run: Run) -> Run | None:
        """The pinned run, or else the last complete and accepted run that was launched before this one.

        By launch and not by creation, so that going back to an old version is a change like any other.
        """
        if run.experiment and (pinned := self.pinned(run.experiment)):
            return pinned
        launched = sa.select(runs.c.launched_at).where(runs.c.id == run.id).correlate(None).scalar_subquery()
        return self._last_peer(run, runs.c.launched_at < launched, runs.c.status == Status.COMPLETE, runs.c.accepted)

    def latest_earlier(self, run: Run) -> Run | None:
        """The experiment's last run older than this one that has, or may have, any judged row."""
        older = runs.c.created_at < run.created_at.replace(tzinfo=None)
        return self._last_peer(run, older, sa.or_(runs.c.ok > 0, runs.c.status == Status.RUNNING))

    def pin(self, run: Run) -> None:
        if run.status is not Status.COMPLETE:
            raise UserError(f"The run {run.id} is {run.status.spoken}. Resume it to the end, then pin it.")
        pin, conflict = [(run.experiment, run.id)], or_replace("experiment", ["run_id"])
        self._database.write(lambda connection: insert_many(connection, pins, ["experiment", "run_id"], pin, conflict))

    def pinned(self, experiment: str) -> Run | None:
        pin = sa.select(pins.c.run_id).where(pins.c.experiment == storable(experiment))
        return self._first(runs.c.id.in_(pin))

    def pinned_ids(self) -> set[str]:
        return {row.run_id for row in self._database.fetch(pins.select())}

    def _last_peer(self, run: Run, *conditions: sa.ColumnElement[bool]) -> Run | None:
        """A sample vouches only for the same sample."""
        if not run.experiment:
            return None
        query = (
            runs.select().where(runs.c.experiment == run.experiment, *conditions).order_by(runs.c.launched_at.desc())
        )
        peers = map(_run, self._database.fetch(query))
        return next((each for each in peers if each.settings.sampling in (None, run.settings.sampling)), None)

    def _first(self, condition: sa.ColumnElement[bool], *order: sa.ColumnElement[Any]) -> Run | None:
        rows = self._database.fetch(runs.select().where(condition).order_by(*order).limit(1))
        return _run(rows[0]) if rows else None


def _clean(values: dict[str, Any]) -> dict[str, Any]:
    return {name: storable(value) if isinstance(value, str) else value for name, value in values.items()}


def _run(row: sa.Row[Any]) -> Run:
    values = {field.name: row._mapping[field.name] for field in fields(Run)}
    values |= {
        "status": Status(row.status),
        "kind": Kind(row.kind),
        "created_at": row.created_at.replace(tzinfo=UTC),
        "settings": Settings.model_validate(row.settings),
        "judge": JudgeSpec.model_validate(row.judge),
        "reported_models": tuple(row.reported_models),
    }
    return Run(**values)
