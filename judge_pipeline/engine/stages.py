"""What comes before and after the shards."""

from dataclasses import replace
from typing import Any

from judge_pipeline.analysis.comparison.pairing import pair
from judge_pipeline.datasets.cases import Kind
from judge_pipeline.engine.backlog import Backlog, already_paid
from judge_pipeline.engine.stores import Stores
from judge_pipeline.store.records import Run, Status


def plan(run: Run, stores: Stores) -> int:
    """Fill in every row that needs no call. Returns how many texts are left to judge."""
    store = stores.of(run.experiment)
    rows = store.frames.progress(run.id)
    backlog = Backlog(rows[~rows["ok"]])
    for outcomes in already_paid(run, rows, backlog, stores):
        store.judgments.save(run.id, outcomes)
    if backlog.first:
        if run.status is not Status.RUNNING or run.stop_reason:
            store.runs.update(run.id, status=Status.RUNNING, stop_reason=None)
        if run.kind is Kind.PAIRWISE and run.settings.baseline:
            # An ambiguous subject is asked about now, before any money is spent.
            pair(stores.scores(stores.run(run.settings.baseline)), stores.scores(run), run.settings.subject)
    return len(backlog.first)


def collect(run: Run, stores: Stores) -> Run:
    """Completeness comes from the store, never from the shards: a retry can drop shards that had not started."""
    store = stores.of(run.experiment)
    tally = store.judgments.tally(run.id)
    status = Status.STOPPED_EARLY if run.status is Status.STOPPED_EARLY else Status.INCOMPLETE
    if tally.valid and tally.ok == tally.valid:
        status = Status.COMPLETE
    changes: dict[str, Any] = {"status": status, "ok": tally.ok, "failed": tally.failed, "score": tally.score}
    changes["reported_models"] = store.judgments.answering_models(run.id)
    store.runs.update(run.id, **changes)
    return replace(run, **changes)
