"""One batch's life at the provider: handing it over, finding it again, taking its results, and clearing up.

No provider can tell a repeated order from a new one. So each step is recorded before it is taken, and an order whose
answer never came is looked for, and given up only once it has had time to show.
"""

import contextlib
import json
import re
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import replace
from functools import cached_property, reduce
from typing import NamedTuple

from judge_pipeline.engine.judging.budget import batch_price, cost_of
from judge_pipeline.engine.judging.caller import FIXES
from judge_pipeline.engine.judging.presence import has_died
from judge_pipeline.errors import RunStopped, UserError
from judge_pipeline.judges.batches.client import NO_ROW, PASSING, NotFound
from judge_pipeline.judges.batches.protocol import BatchApi, Job, Sought
from judge_pipeline.judges.batches.results import Result, dump_result, usage_of, without_echoes, without_errors_text
from judge_pipeline.judges.batches.selection import open_batch_api
from judge_pipeline.judges.failures import Cause, JudgeFailure
from judge_pipeline.judges.model import JudgeModel
from judge_pipeline.judges.providers.exchange import Reply
from judge_pipeline.judges.providers.http_errors import classify
from judge_pipeline.judges.providers.prices import Price
from judge_pipeline.judges.questions import Usage
from judge_pipeline.judges.selection import key_variable
from judge_pipeline.store.batches import PENDING, Batch, State
from judge_pipeline.store.ledger import LEASE
from judge_pipeline.store.records import Spending
from judge_pipeline.store.store import Store

IN_DOUBT_FOR = 30
"""Seconds after which an order that the provider does not list counts as never received."""
KEPT_FOR = 29 * 86_400
"""Seconds for which every provider keeps results."""
UPLOAD_TRIES = 3
QUEUE_FULL = re.compile(r"enqueued|token_limit_exceeded|resource_exhausted", re.IGNORECASE)


class NoContact(RunStopped):
    """The provider cannot be asked just now."""


class Unknown(UserError):
    """The provider knows no such batch, or no longer has its results."""


class Rejected(RunStopped):
    """The provider has refused a whole batch, after it took it."""


class Sighting(NamedTuple):
    batch: Batch
    job: Job


class Tracker:
    """The methods block, and raise `UserError`."""

    def __init__(self, judge: JudgeModel, store: Store) -> None:
        self.store = store
        self._judge = judge
        self._batches = store.batches

    @cached_property
    def api(self) -> BatchApi:
        return open_batch_api(self._judge)

    def hand_over(self, name: str, lines: Sequence[bytes], headers: Mapping[str, str]) -> UserError | None:
        """Send a batch that has just been recorded. Returns what went wrong, which its state then shows too."""
        try:
            file_id = self._upload(name, lines)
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
            return self.error_for(failure, lines)
        return None

    def look(self, name: str) -> Sighting | None:
        """None if the batch is no longer pending in the store."""
        batch = self._batches.get(name)
        if batch is None or batch.state not in PENDING:
            return None
        with self._errors_said():
            try:
                seen = Sighting(batch, self.api.job(batch.job_id)) if batch.job_id else self._recover(batch)
            except NotFound:
                if not batch.job_id:
                    raise
                self._lost(name)
                return None
        if seen and seen.job.cancelled and not batch.cancelled:
            self._batches.note_cancelled(name)
        return seen

    def collect(self, seen: Sighting) -> Usage:
        """Store an ended batch's results and cost, and delete its files. Returns the cost, unless it was known."""
        batch, job = seen
        if job.rejection and not job.files:
            self._rejected(seen)
            return Usage()
        with self._errors_said():
            try:
                results = without_errors_text(self.api.results(job))
            except NotFound:
                self._lost(batch.name)
                return Usage()
        run = self.store.runs.get(batch.run_id)
        price = batch_price(run) if run else None
        priced = {key: _priced(each, price) for key, each in results.items()}
        spent = _spending(seen, [usage_of(each) for each in priced.values() if isinstance(each, Reply)])
        texts = {key: json.dumps(dump_result(each)) for key, each in priced.items()}
        is_news = self._batches.settle(batch, State.FETCHED, spent, texts)
        self.clear_up(batch._replace(state=State.FETCHED))
        return spent.usage if is_news else Usage()

    def collect_if_ended(self, batch: Batch) -> bool:
        """For a batch that no launch is attending to. Returns whether it is no longer pending."""
        if batch.state is State.FETCHED:
            self.clear_up(batch)
        elif seen := self.look(batch.name):
            if seen.job.ended:
                self.collect(seen)
            return seen.job.ended
        return True

    def clear_up(self, batch: Batch) -> None:
        """Delete a fetched batch's files. If the provider is away, that is left to the next launch."""
        with contextlib.suppress(JudgeFailure):
            self._delete_upload(batch)
            with contextlib.suppress(NotFound):
                self.api.delete_results(self.api.job(batch.job_id))
            self._batches.advance(batch, State.COLLECTED)

    def cancel(self, batch: Batch) -> str:
        """Ask the provider to stop. Returns what became of the batch, in words."""
        self._batches.note_cancelled(batch.name)
        try:
            seen = self.look(batch.name)
            if seen and not seen.job.id:
                return "cannot be found at the provider yet. Try again in a minute"
            if seen and not (seen.job.ended or seen.job.cancelled):
                with self._errors_said():
                    self.api.cancel(seen.job.id)
            if self.collect_if_ended(batch):
                return "has ended, and what it answered is kept"
        except Unknown:
            self._give_up(batch, State.VOID, at_most=batch.worst)
            return "is unknown to the provider, and is given up"
        return "is being cancelled. What it has answered can be collected in a few minutes"

    def error_for(self, failure: JudgeFailure, lines: Sequence[bytes] = ()) -> UserError:
        said = failure.reason.text if failure.reason else ""
        text = f"The batch API of {self._judge.label}: {failure}".replace(said, without_echoes(said, lines))
        if fix := FIXES.get(failure.cause):
            text += " " + fix.format(key=key_variable(self._judge.provider))
        if failure.cause in PASSING:
            return NoContact(text)
        return UserError(text) if fix or failure.cause is Cause.SETUP else RunStopped(text)

    @contextlib.contextmanager
    def _errors_said(self) -> Iterator[None]:
        try:
            yield
        except JudgeFailure as failure:
            raise self.error_for(failure) from None

    def _upload(self, name: str, lines: Sequence[bytes]) -> str:
        """An upload that seemed to fail may have left a file, which holds graded text."""
        for _ in range(UPLOAD_TRIES - 1):
            try:
                return self.api.upload(name, lines)
            except JudgeFailure as failure:
                if failure.cause not in PASSING:
                    raise
            for file_id in self.api.uploads_named(name):
                self.api.delete_file(file_id)
        return self.api.upload(name, lines)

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

    def _lost(self, name: str) -> None:
        """Another key, or another project, gets the same 404 as a batch that is gone."""
        batch = self._batches.get(name)
        if batch is None or batch.state not in PENDING:
            return  # another process has collected it
        if batch.quiet_for < KEPT_FOR:
            fix = f"Set {key_variable(self._judge.provider)} to the key that sent it"
            raise Unknown(
                f"The provider has no results for the batch {batch.job_id}. "
                f"{fix}, or give it up with `llm-judge batches cancel {batch.run_id}`."
            )
        self._give_up(batch, State.VOID, at_most=batch.worst)

    def _rejected(self, seen: Sighting) -> None:
        """A full queue is no error while a smaller batch, or a later one, may fit."""
        batch, job = seen
        full = bool(QUEUE_FULL.search(job.rejection))
        self._give_up(batch, State.OVERFLOWED if full else State.VOID)
        if not full or (batch.lines == 1 and not self._batches.all(batch.run_id, PENDING)):
            reason = classify(400, job.rejection, {}, NO_ROW).reason
            said = without_echoes(reason.text) if reason else "its dashboard has the reason"
            raise Rejected(f"The provider rejected the batch {job.id}: {said}.")

    def _give_up(self, batch: Batch, state: State, at_most: float = 0) -> bool:
        if given_up := self._batches.settle(batch, state, Spending(at_most=at_most), {}):
            with contextlib.suppress(JudgeFailure):  # the provider deletes it in the end
                self._delete_upload(batch)
        return given_up

    def _delete_upload(self, batch: Batch) -> None:
        looked_up = self.api.uploads_named(batch.name) if batch.state is State.UPLOADING else []
        for file_id in filter(None, [batch.file_id, *looked_up]):
            self.api.delete_file(file_id)

    def _move(self, name: str, before: State, after: State, **values: str) -> bool:
        batch = self._batches.get(name)
        return bool(batch and batch.state is before and self._batches.advance(batch, after, **values))


def _priced(result: Result, price: Price | None) -> Result:
    return replace(result, cost=cost_of(result, price)) if isinstance(result, Reply) else result


def _spending(seen: Sighting, usages: Sequence[Usage]) -> Spending:
    """A line that was answered without a bill, or whose answer is lost, counts at its share of the worst."""
    batch, job = seen
    unbilled = sum(each.cost is None for each in usages) + max(job.answered - len(usages), 0)
    at_most = sum(each.cost or 0 for each in usages) + unbilled * batch.worst / batch.lines
    longest = max((each.output_tokens for each in usages), default=0)
    return Spending(reduce(Usage.plus, usages, Usage()), at_most, longest)


def _says_full(failure: JudgeFailure) -> bool:
    return failure.cause is Cause.RATE_LIMITED or bool(QUEUE_FULL.search(str(failure)))
