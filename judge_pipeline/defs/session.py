"""What the steps of one launch share, as the resource `judge_session`."""

import contextlib
from collections.abc import Callable, Iterator
from dataclasses import dataclass, field, replace
from pathlib import Path

import dagster as dg

from judge_pipeline.datasets.scan import Dataset
from judge_pipeline.engine.budget import Usage
from judge_pipeline.engine.checkpoint import Checkpoint
from judge_pipeline.engine.evaluation import Evaluation
from judge_pipeline.engine.progress import Progress, occasional_lines
from judge_pipeline.engine.stores import Stores
from judge_pipeline.environment import environment
from judge_pipeline.errors import UserError
from judge_pipeline.settings import Settings
from judge_pipeline.store.records import Run, Status


@dataclass
class Session:
    stores: Stores
    show_progress: Callable[[Progress], None]
    in_ui: bool = True
    """False under `llm-judge`, where nobody sees asset metadata, and only a baseline that was asked for is used."""
    distributed: bool = False
    """Whether steps run on Celery workers, which share no disk and so keep no checkpoint."""
    scanned: Dataset | None = None
    """The dataset, if launching has just read it."""
    settings: Settings | None = None
    """This launch's. The stored ones are the last launch's, which may be another CI job's."""
    stopped: bool = False
    """A shard has met something that the next would meet too."""
    usage: Usage = field(default_factory=Usage)
    error: UserError | None = None
    evaluated: Evaluation | None = None
    finished: bool = False
    """The last step has done its work, whatever its checks then say."""

    @classmethod
    def inside(cls, instance: dg.DagsterInstance, say: Callable[[str], None]) -> "Session":
        """Runs without an experiment are kept with Dagster's own state: they resume, and touch no user's store."""
        scratch = Path(instance.storage_directory()) / "judge_pipeline_unnamed.db"
        distributed = environment().broker_url is not None
        return cls(Stores(str(scratch)), occasional_lines(say), distributed=distributed)

    @contextlib.contextmanager
    def explained(self) -> Iterator[None]:
        """Fail the step with a user error's text alone."""
        try:
            yield
        except UserError as error:
            self.error = self.error or error
            raise dg.Failure(str(error), allow_retries=False) from None

    @contextlib.contextmanager
    def step(self, context: dg.OpExecutionContext | dg.AssetExecutionContext) -> Iterator[Run]:
        with self.explained():
            yield self.run(context.partition_key)

    def run(self, run_id: str) -> Run:
        stored = self.stores.run(run_id)
        self.settings = self.settings or stored.settings
        return replace(stored, settings=self.settings)

    @contextlib.contextmanager
    def checkpoint(self, output: str | None) -> Iterator[Checkpoint | None]:
        if not output or self.distributed:
            yield None
            return
        checkpoint = Checkpoint(output)
        with checkpoint.claim():
            yield checkpoint

    def finish(self, run: Run) -> None:
        """The checkpoint goes last, so that whatever fails after the last row can still be resumed."""
        if run.status is Status.COMPLETE and not self.error:
            with self.checkpoint(run.settings.output) as checkpoint:
                if checkpoint:
                    checkpoint.delete()
        self.finished = True

    def evaluation(self, run: Run) -> Evaluation:
        if self.evaluated is None:
            baseline = None
            if run.settings.baseline:
                baseline = self.stores.run(run.settings.baseline)
            elif self.in_ui:
                baseline = self.stores.of(run.experiment).runs.default_baseline(run)
            self.evaluated = Evaluation(self.stores, run, baseline)
        return self.evaluated


@dg.resource(
    config_schema={"settings": dg.Field(str, is_required=False, description="Set by evaluate_file.")},
    description="The experiment store at JUDGE_DB_PATH, and what the steps of one launch share.",
)
def judge_session(context: dg.InitResourceContext) -> Iterator[Session]:
    assert context.instance and context.log
    session = Session.inside(context.instance, context.log.info)
    if settings := context.resource_config.get("settings"):
        session.settings = Settings.model_validate_json(settings)
    with contextlib.closing(session.stores):
        yield session
