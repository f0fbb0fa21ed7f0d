"""One batch's life at the provider: handing it over, finding it again, taking its results, and clearing up.

No provider can tell a repeated order from a new one. So each step is recorded before it is taken, and an order whose
answer never came is looked for, and given up only once it has had time to show.
"""

import contextlib
import re
from collections.abc import Iterator, Mapping, Sequence
from functools import cached_property, reduce
from typing import NamedTuple

from judge_pipeline.engine.budget import batch_price, cost_of
from judge_pipeline.engine.caller import FIXES
from judge_pipeline.engine.presence import has_died
from judge_pipeline.errors import RunStopped, UserError
from judge_pipeline.judges.batches.client import NO_ROW, PASSING, NotFound
from judge_pipeline.judges.batches.protocol import BatchApi, Job, Result, Sought
from judge_pipeline.judges.batches.selection import open_batch_api
from judge_pipeline.judges.failures import Cause, JudgeFailure
from judge_pipeline.judges.model import JudgeModel
from judge_pipeline.judges.providers.exchange import Reply
from judge_pipeline.judges.providers.http_errors import classify
from judge_pipeline.judges.providers.prices import Price
from judge_pipeline.judges.questions import Usage
from judge_pipeline.judges.selection import key_variable
from judge_pipeline.store.batches import OPEN, PENDING, Batch, State
from judge_pipeline.store.ledger import LEASE
from judge_pipeline.store.records import Spending
from judge_pipeline.store.store import Store

IN_DOUBT_FOR = 30
"""Seconds after which an order that the provider does not list counts as never received."""
KEPT_FOR = 29 * 86_400
"""Seconds for which every provider keeps results."""
QUEUE_FULL = re.compile(r"enqueued|token_limit_exceeded|resource_exhausted", re.IGNORECASE)


class NoContact(RunStopped):
    """The provider cannot be asked just now."""


class Sighting(NamedTuple):
    batch: Batch
    job: Job


class Tracker:
    """The methods raise `UserError`."""

    def __init__(self, judge: JudgeModel, store: Store) -> None:
        self.store = store
        self._judge = judge
        self._batches = store.batches

    @cached_property
    def api(self) -> BatchApi:
        return open_batch_api(self._judge)

    def hand_over(self, name: str, lines: Sequence[bytes], headers: Mapping[str, str]) -> JudgeFailure | None:
        """Send a batch that has just been recorded. Returns what went wrong, which its state then shows too."""
        try:
            file_id = self.api.upload(name, lines)
            if self._move(name, State.UPLOADING, State.SENDING, file_id=file_id):
                job = self.api.create(name, file_id, lines, headers)
                self._move(name, State.SENDING, State.SUBMITTED, job_id=job.id, sender="")
                if (batch := self._batches.get(name)) is None or batch.job_id != job.id:
                    self.api.cancel(job.id)  # this process was silent for so long that another has given the order up
        except JudgeFailure as failure:
            batch = self._batches.get(name)
            if batch and batch.state is State.SENDING and failure.maybe_billed:
                self._batches.advance(batch, State.SENDING, sender="")
            elif batch and batch.state in PENDING:
                full = batch.state is State.SENDING and _says_full(failure)
                self._give_up(batch, State.OVERFLOWED if full else State.VOID)
            return failure
        return None

    def look(self, name: str) -> Sighting | None:
        """None if nothing more is to be had from the batch."""
        batch = self._batches.get(name)
        if batch is None or batch.state not in OPEN:
            return None
        with self.errors_said():
            if not batch.job_id:
                return self._recover(batch)
            try:
                return Sighting(batch, self.api.job(batch.job_id))
            except NotFound:
                self._lost(batch)
                return None

    def results(self, sighting: Sighting) -> tuple[dict[str, Result], Usage] | None:
        """An ended batch's results by key, and its cost if that is news. None if the batch has come to nothing."""
        batch, job = sighting
        if job.rejection and not job.files:
            full = bool(QUEUE_FULL.search(job.rejection))
            self._give_up(batch, State.OVERFLOWED if full else State.VOID)
            if not full or (batch.lines == 1 and not self._batches.all(batch.run_id, PENDING)):
                reason = classify(400, job.rejection, {}, NO_ROW).reason
                raise RunStopped(f"The provider rejected the batch {job.id}: {reason.text if reason else 'no reason'}.")
            return None
        with self.errors_said():
            try:
                results = dict(self.api.results(job))
            except NotFound:
                self._lost(batch)
                return None
            if batch.state is State.ENDED:
                return results, Usage()
            spent = self._spending(sighting, results)
            self._delete_upload(batch)
        return results, spent.usage if self._batches.advance(batch, State.ENDED, spent) else Usage()

    def close_if_done(self, name: str) -> None:
        """Once each line has its judgment or has failed for good, delete the results at the provider."""
        batch = self._batches.get(name)
        run = self.store.runs.get(batch.run_id) if batch and batch.state is State.ENDED else None
        if batch and run and self._batches.drop_answered(name, run.only_reuses):
            with self.errors_said(), contextlib.suppress(NotFound):
                self.api.delete_results(self.api.job(batch.job_id))
            self._batches.advance(batch, State.COLLECTED)

    def cancel(self, batch: Batch) -> str:
        """Ask the provider to stop. Returns what became of the batch, in words."""
        with self.errors_said():
            found = Sighting(batch, Job(batch.job_id)) if batch.job_id else self._recover(batch)
            if found is None:
                return "never reached the provider"
            batch, job = found
            if not job.id:
                return "cannot be found at the provider yet. Try again in a minute"
            try:
                if not (job := self.api.job(job.id)).ended and not job.cancelled:
                    self.api.cancel(job.id)
            except NotFound:
                self._give_up(batch, State.VOID, at_most=batch.worst)
                return "is unknown to the provider, and is given up"
        if batch.state is State.SUBMITTED:
            self._batches.advance(batch, State.CANCELLED)
        return "had already ended" if job.ended else "is cancelled"

    def price_for(self, batch: Batch) -> Price | None:
        run = self.store.runs.get(batch.run_id)
        return batch_price(run) if run else None

    @contextlib.contextmanager
    def errors_said(self) -> Iterator[None]:
        try:
            yield
        except JudgeFailure as failure:
            raise self.error_for(failure) from None

    def error_for(self, failure: JudgeFailure) -> UserError:
        text = f"The batch API of {self._judge.label}: {failure}"
        if fix := FIXES.get(failure.cause):
            text += " " + fix.format(key=key_variable(self._judge.provider))
        if failure.cause in PASSING:
            return NoContact(text)
        return UserError(text) if fix or failure.cause is Cause.SETUP else RunStopped(text)

    def _recover(self, batch: Batch) -> Sighting | None:
        """For a batch without an id."""
        unknown = Sighting(batch, Job(""))
        if batch.sender and batch.quiet_for < LEASE and not has_died(batch.sender):
            return unknown
        if batch.state is State.SENDING:
            others = {each.job_id for each in self._batches.all()}
            job = self.api.find(Sought(batch.name, batch.lines, batch.created_at, others))
            if job and job.id:
                self._batches.advance(batch, State.SUBMITTED, job_id=job.id, sender="")
                return self.look(batch.name)
            if job or batch.quiet_for < IN_DOUBT_FOR:
                return unknown
        return None if self._give_up(batch, State.VOID) else self.look(batch.name)

    def _lost(self, batch: Batch) -> None:
        """Another key, or another project, gets the same 404 as a batch that is gone."""
        if batch.state is State.ENDED and batch.quiet_for > KEPT_FOR:
            self._batches.advance(batch, State.COLLECTED)
        elif batch.quiet_for > KEPT_FOR:
            self._give_up(batch, State.VOID, at_most=batch.worst)
        else:
            raise UserError(
                f"The provider does not know the batch {batch.job_id}. Set {key_variable(self._judge.provider)} to the "
                f"key that sent it, or give it up with `llm-judge batches cancel {batch.run_id}`."
            )

    def _give_up(self, batch: Batch, state: State, at_most: float = 0) -> bool:
        charged = batch.state is State.ENDED
        if given_up := self._batches.advance(batch, state, None if charged else Spending(at_most=at_most)):
            with contextlib.suppress(JudgeFailure):  # the provider deletes it in the end
                self._delete_upload(batch)
        return given_up

    def _delete_upload(self, batch: Batch) -> None:
        looked_up = self.api.uploads_named(batch.name) if batch.state is State.UPLOADING else []
        for file_id in filter(None, [batch.file_id, *looked_up]):
            self.api.delete_file(file_id)

    def _spending(self, sighting: Sighting, results: Mapping[str, Result]) -> Spending:
        """A line that was answered without a bill, or whose answer is lost, counts at its share of the worst."""
        batch, job = sighting
        price = self.price_for(batch)
        usages = [usage_of(each, price) for each in results.values() if isinstance(each, Reply)]
        unbilled = sum(each.cost is None for each in usages) + max(job.answered - len(usages), 0)
        at_most = sum(each.cost or 0 for each in usages) + unbilled * batch.worst / batch.lines
        longest = max((each.output_tokens for each in usages), default=0)
        return Spending(reduce(Usage.plus, usages, Usage()), at_most, longest)

    def _move(self, name: str, before: State, after: State, **values: str) -> bool:
        batch = self._batches.get(name)
        return bool(batch and batch.state is before and self._batches.advance(batch, after, None, **values))


def usage_of(reply: Reply, price: Price | None) -> Usage:
    return Usage(1, reply.input_tokens or 0, reply.output_tokens or 0, cost_of(reply, price))


def _says_full(failure: JudgeFailure) -> bool:
    return failure.cause is Cause.RATE_LIMITED or bool(QUEUE_FULL.search(str(failure)))
