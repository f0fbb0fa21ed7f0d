"""The stages of a run, as plain functions. Dagster's steps and `llm-judge` call the same ones, in this order:

`prepared`, `register`, `plan`, `judge`, `collect`, `write_output`, `conclude`. Nothing passes between them but the
store, so each may run in a process of its own, and may run again.
"""

import contextlib
from collections.abc import Callable, Iterator
from dataclasses import replace
from pathlib import Path
from typing import NamedTuple

from judge_pipeline.analysis.comparison.pairing import pair
from judge_pipeline.analysis.gate.verdict import Verdict
from judge_pipeline.analysis.sample import drawn_score
from judge_pipeline.datasets.cases import Kind
from judge_pipeline.datasets.source import Source
from judge_pipeline.engine.checkpoint import Checkpoint, checkpoint_path, sole_writer
from judge_pipeline.engine.evaluation import Evaluation
from judge_pipeline.engine.judging.presence import has_died
from judge_pipeline.engine.judging.progress import Progress
from judge_pipeline.engine.judging.shard import Shard
from judge_pipeline.engine.launch import Launch, prepare, register
from judge_pipeline.engine.recovery import recover
from judge_pipeline.engine.rereading import SourceChanged
from judge_pipeline.engine.stores import Stores
from judge_pipeline.errors import RunStopped
from judge_pipeline.files import RESULT_SUFFIXES, check_writable
from judge_pipeline.judges.questions import Usage
from judge_pipeline.reports.frames import audit_frame, comparison_frame, summary_frame
from judge_pipeline.reports.publish import publish
from judge_pipeline.reports.results import write_results
from judge_pipeline.settings import Settings
from judge_pipeline.store import tables
from judge_pipeline.store.records import Run, Status
from judge_pipeline.store.store import Store

ShowProgress = Callable[[Progress], None]


class Finished(NamedTuple):
    evaluation: Evaluation
    verdict: Verdict
    usage: Usage
    """This launch's share of the run's calls and cost."""
    wrote_output: bool


def run_here(launch: Launch, stores: Stores, show: ShowProgress) -> Finished:
    """Every stage after `prepared`, in this process and as one shard."""
    run = register(launch, stores)
    stores.of(run).frames.save(tables.cases, run.id, launch.dataset.manifest)
    with checkpoint_of(run) as checkpoint:
        plan(run, stores, checkpoint)
        usage = judge(Shard(run, launch.source, stores), checkpoint, show)
    run = collect(run, stores)
    wrote_output = write_output(run, stores)
    evaluation = Evaluation(stores, run, source=launch.source)
    verdict = conclude(evaluation)
    _keep_frames(evaluation, verdict)
    return Finished(evaluation, verdict, usage, wrote_output)


def _keep_frames(evaluation: Evaluation, verdict: Verdict) -> None:
    """What Dagster's I/O manager would have saved, so that the run's assets load however it was launched."""
    frames = {
        tables.summaries: summary_frame(evaluation.summary),
        tables.comparisons: comparison_frame(verdict.comparison),
    }
    if evaluation.audit:
        frames[tables.audits] = audit_frame(evaluation.audit)
    for table, frame in frames.items():
        evaluation.store.frames.save(table, evaluation.run.id, frame)


@contextlib.contextmanager
def prepared(
    settings: Settings, stores: Stores, default_baseline: bool = False, source: Source | None = None
) -> Iterator[Launch]:
    """Check all that can be checked for free. No other process can write the output until the block ends."""
    if settings.output:
        check_writable(settings.output, RESULT_SUFFIXES, room_for=".checkpoint.jsonl.lock")
    with sole_writer(settings.output) if settings.output else contextlib.nullcontext():
        yield prepare(settings, stores, default_baseline, source)


@contextlib.contextmanager
def checkpoint_of(run: Run) -> Iterator[Checkpoint | None]:
    if not run.settings.output:
        yield None
        return
    with sole_writer(run.settings.output), contextlib.closing(Checkpoint(run.settings.output, run.judge)) as checkpoint:
        yield checkpoint


def plan(run: Run, stores: Stores, checkpoint: Checkpoint | None) -> None:
    """Make the run ready for its shards."""
    store = stores.of(run)
    if checkpoint:
        recover(run, checkpoint, store)
    if run.status is not Status.COMPLETE:
        store.runs.update_unfinished(run.id, status=Status.RUNNING, stop_reason=None, verdict=None)
        if run.kind is Kind.PAIRWISE and run.settings.baseline:
            # An ambiguous subject is asked about now, before any money is spent.
            pair(stores.scores(stores.baseline_of(run)), stores.scores(run), run.settings.subject)


def judge(shard: Shard, checkpoint: Checkpoint | None, show: ShowProgress) -> Usage:
    """Score one shard's cases. A stop for want of money or quota is recorded, and any other is raised too."""
    run, stores = shard.run, shard.stores
    try:
        usage, reason = shard.judge(checkpoint, show)
    except BaseException as interrupt:
        if not isinstance(interrupt, Exception):
            collect(run, stores)
        raise
    if reason:
        stores.of(run).runs.update_unfinished(run.id, stop_reason=str(reason))
        if not isinstance(reason, RunStopped):
            collect(run, stores)
            if isinstance(reason, SourceChanged):
                mark_overwritten(run, stores)
            raise reason
    return usage


def mark_overwritten(run: Run, stores: Stores) -> None:
    """An unfinished run whose dataset has changed cannot be finished, so later versions must not wait for it."""
    stores.of(run).runs.update_unfinished(run.id, status=Status.OVERWRITTEN)


def collect(run: Run, stores: Stores) -> Run:
    """Count what the store holds. The shards' word is not taken: a retry can drop shards that had not started."""
    store = stores.of(run)
    stored = stores.reload(run)
    complete, totals = store.outcomes.tally(run.id)
    if run.settings.sample and "must_pass" in run.columns:
        totals["score"] = drawn_score(stores.scores(run))
    totals |= {"status": Status.COMPLETE, "stop_reason": None} if complete else {"status": _unfinished(stored, store)}
    (store.runs.update if complete else store.runs.update_unfinished)(run.id, **totals)
    return replace(stored, **totals)


def _unfinished(run: Run, store: Store) -> Status:
    if run.status is Status.STOPPED_EARLY:
        return run.status
    if run.awaits:
        return Status.WAITING
    return Status.RUNNING if store.ledger.is_being_judged(run.id, has_died) else Status.INCOMPLETE


def write_output(run: Run, stores: Stores) -> bool:
    """Write the result file, unless a run that got nothing from the judge would replace an earlier one."""
    output, store = run.settings.output, stores.of(run)
    if not output:
        return False
    in_vain = not run.ok or (run.stop_reason and not store.outcomes.any_bought(run.id))
    if in_vain and Path(output).exists():
        return False
    write_results(output, run, store)
    if run.status is Status.COMPLETE:
        checkpoint_path(output).unlink(missing_ok=True)
    return True


def conclude(evaluation: Evaluation) -> Verdict:
    """Decide and store the verdict, and write the reports."""
    verdict, settings = evaluation.decide(), evaluation.run.settings
    try:
        publish(evaluation, verdict, settings.report, settings.junit, settings.include_text)
    except BaseException:
        if settings.no_reuse:  # or resuming would take the run for finished, and buy a new one
            evaluation.store.runs.update(evaluation.run.id, verdict=None)
        raise
    return verdict
