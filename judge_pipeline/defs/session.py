"""What the steps of one launch are given, as the resource `judge_session`. No step changes it."""

import contextlib
from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path

import dagster as dg

from judge_pipeline import stages
from judge_pipeline.datasets.scan import Dataset
from judge_pipeline.defs.watched_folder import with_watch_credentials
from judge_pipeline.engine.checkpoint import Checkpoint
from judge_pipeline.engine.stores import Stores, with_launch
from judge_pipeline.environment import environment
from judge_pipeline.errors import UserError
from judge_pipeline.settings import Settings
from judge_pipeline.store.records import Run


def stores_in(instance: dg.DagsterInstance) -> Stores:
    """Version 0.1 kept runs without an experiment beside Dagster's own state."""
    return Stores(other_cache=Path(instance.storage_directory()) / "judge_pipeline_unnamed.db")


@contextlib.contextmanager
def explained() -> Iterator[None]:
    """Fail the step with a user error's text alone."""
    try:
        yield
    except UserError as error:
        raise dg.Failure(str(error), allow_retries=False) from None


@dataclass(frozen=True)
class Session:
    stores: Stores
    settings: Settings | None = None
    """This launch's. The stored ones are the last launch's, which may be another CI job's."""
    scanned: Dataset | None = None
    """The dataset, if launching has just read it."""

    @contextlib.contextmanager
    def step(self, context: dg.OpExecutionContext | dg.AssetExecutionContext) -> Iterator[Run]:
        with explained():
            yield self.run(context.partition_key)

    def run(self, run_id: str) -> Run:
        stored = self.stores.run(run_id)
        return with_launch(stored, self.settings or with_watch_credentials(stored.settings))

    def checkpoint(self, run: Run) -> contextlib.AbstractContextManager[Checkpoint | None]:
        """Celery workers share no disk, and so keep none."""
        return contextlib.nullcontext() if environment().broker_url else stages.checkpoint_of(run)


@dg.resource(
    config_schema={"settings": dg.Field(str, is_required=False, description="Set by evaluate_file.")},
    description="The experiment store at JUDGE_DB_PATH, and the settings of this launch.",
)
def judge_session(context: dg.InitResourceContext) -> Iterator[Session]:
    assert context.instance
    settings = context.resource_config.get("settings")
    with contextlib.closing(stores_in(context.instance)) as stores:
        yield Session(stores, Settings.model_validate_json(settings) if settings else None)
