"""What each Dagster step does, whether it belongs to an asset or to the `evaluate_file` job."""

import contextlib
from collections.abc import Iterator
from dataclasses import dataclass
from typing import Any

import dagster as dg
import pandas as pd

from judge_pipeline import stages
from judge_pipeline.datasets.source import Source, open_source
from judge_pipeline.defs import outputs, tags
from judge_pipeline.defs.automation.watched_folder import with_watch_credentials
from judge_pipeline.defs.distributed.broker import check_distributable
from judge_pipeline.defs.outputs import Made
from judge_pipeline.engine.checkpoint import Checkpoint
from judge_pipeline.engine.evaluation import Evaluation
from judge_pipeline.engine.judging.progress import occasional_lines
from judge_pipeline.engine.judging.shard import Shard
from judge_pipeline.engine.launch import Launch, locate_files, register
from judge_pipeline.engine.rereading import CheckedSource, SourceChanged
from judge_pipeline.engine.stores import Stores, with_launch
from judge_pipeline.environment import environment
from judge_pipeline.errors import UserError
from judge_pipeline.settings import Settings
from judge_pipeline.store.records import JudgedRun, Run, Status

Context = dg.OpExecutionContext


def parse_launch(values: dict[str, Any]) -> Settings:
    """Every launch from Dagster resumes, and leaves a pending batch to a sensor."""
    return with_watch_credentials(Settings.parse(values | {"resume": True, "no_wait": True}))


def start(context: Context, launch: Launch, stores: Stores) -> "Steps":
    """Record a prepared run, and say on Dagster's run which it is."""
    if environment().broker_url:
        check_distributable(launch.run, stores)
    steps = Steps(context, stores, register(launch, stores))
    steps.tag()
    return steps


def resume(context: Context, stores: Stores, run_id: str, settings: Settings | None = None) -> "Steps":
    """Take up a recorded run. Without `settings`, it has those of its last launch, which may be another job's."""
    stored = stores.run(run_id)
    own = (
        locate_files(settings)
        if settings
        else with_watch_credentials(stored.settings.model_copy(update={"no_wait": True}))
    )
    return Steps(context, stores, with_launch(stored, own))


@dataclass(frozen=True)
class Steps:
    context: Context
    stores: Stores
    run: Run

    def tag(self) -> None:
        run = self.run
        values = {tags.RUN: run.id, tags.RUN_NAME: run.name, tags.EXPERIMENT: run.experiment}
        values[tags.BASELINE] = run.settings.baseline
        self.context.instance.add_run_tags(self.context.run.run_id, {key: each for key, each in values.items() if each})

    def dataset(self, launch: Launch | None = None) -> Made:
        """Without a launch that has just read it, the dataset is read again."""
        try:
            dataset = launch.dataset if launch else CheckedSource(self.run, open_source(self.run.settings)).scan()
        except SourceChanged:
            stages.mark_overwritten(self.run, self.stores)
            raise
        except UserError as error:
            self.stores.of(self.run).runs.stop_waiting(self.run.id, str(error))
            raise
        if dataset.errors:
            self.stores.of(self.run).runs.update(self.run.id, status=Status.INVALID)
        return outputs.made_dataset(self.run, dataset)

    def plan(self, dataset: pd.DataFrame) -> Iterator[dg.DynamicOutput[None]]:
        if environment().broker_url:
            check_distributable(self.run, self.stores)
        with self._checkpoint() as checkpoint:
            stages.plan(self.run, self.stores, checkpoint)
        self.context.log.info(f"{self.run.id} has {(dataset['skipped'] == '').sum():,} rows to score.")
        for index in range(self.run.settings.shards):
            yield dg.DynamicOutput(None, mapping_key=str(index))

    def shard(self, source: Source | None = None, say: Any = None) -> None:
        """`say` gets each line of progress too."""
        run, index = self.run, int(self.context.get_mapping_key() or 0)

        def log(text: str) -> None:
            self.context.log.info(text)
            if say:
                say(text)

        if index and run.stop_reason:
            return  # what stopped an earlier shard would stop this one
        work = Shard(run, source or open_source(run.settings), self.stores, index, run.settings.shards)
        with self._checkpoint() as checkpoint:
            stages.judge(work, checkpoint, occasional_lines(log))

    def collect(self) -> Made:
        run = stages.collect(self.run, self.stores)
        if run.settings.output and not stages.write_output(run, self.stores):
            self.context.log.warning(f"No row was judged, so {run.settings.output} is left as it was.")
        return outputs.made_judged_rows(Evaluation(self.stores, run))

    def evaluation(self, judged_rows: pd.DataFrame) -> Evaluation:
        return Evaluation(self.stores, self.run, rows=JudgedRun(self.run, judged_rows))

    def announce(self, comparison: Made, tag: str = tags.VERDICT) -> None:
        """Put the verdict on Dagster's run, and in its log."""
        self.context.instance.add_run_tags(self.context.run.run_id, {tag: comparison.facts["verdict"]})
        passed = all(check.passed for check in comparison.checks)
        (self.context.log.info if passed else self.context.log.warning)(
            f"{self.run.full_name}: {comparison.description}"
        )

    def _checkpoint(self) -> contextlib.AbstractContextManager[Checkpoint | None]:
        """Shards in several processes cannot share a file, and keep none."""
        one_process = not environment().broker_url and (self.run.settings.shards == 1 or self._in_process)
        return stages.checkpoint_of(self.run) if one_process else contextlib.nullcontext()

    @property
    def _in_process(self) -> bool:
        return self.context.job_def.executor_def is dg.in_process_executor
