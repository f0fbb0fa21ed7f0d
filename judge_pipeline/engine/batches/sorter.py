"""A look-ahead that knows of batches: it answers questions from those that have ended, and leaves those that are in
pending ones. Under `batch_api` it puts the rest into new batches, and otherwise passes them on, to be asked directly.
"""

import asyncio
from dataclasses import dataclass, field

from judge_pipeline.engine.batches.drafts import Drafts
from judge_pipeline.engine.batches.history import History, read_result
from judge_pipeline.engine.batches.inbox import Found, Inbox
from judge_pipeline.engine.judging.lookahead import Lookahead
from judge_pipeline.engine.judging.runner import Runner
from judge_pipeline.engine.judging.scoring import OpenCase
from judge_pipeline.judges.failures import JudgeFailure
from judge_pipeline.judges.providers.exchange import Reply
from judge_pipeline.judges.questions import Judgment, Question, Usage
from judge_pipeline.store.records import PENDING, Outcome, Run

LATER = ""
"""In place of a batch's name, for a question that is in none and has to wait for a later round."""


@dataclass
class Sorter:
    run: Run
    lookahead: Lookahead
    runner: Runner
    inbox: Inbox
    drafts: Drafts | None
    """None where no batch is to be sent."""
    last: bool
    """Failures are recorded only in the last round. A launch that comes before it would ask their questions afresh."""
    left: dict[int, str] = field(default_factory=dict)
    """By position, the batch that each unfinished case waits for."""
    given_up: set[str] = field(default_factory=set)
    """The keys whose lines have nothing more to give."""

    def hurry(self) -> None:
        self.lookahead.hurry()

    def put_back(self, lost: list[OpenCase]) -> None:
        self.lookahead.put_back(lost)

    async def next_chunk(self, buying: bool) -> list[OpenCase] | None:
        chunk = await self.lookahead.next_chunk(buying)
        if not buying:
            return chunk and [opened for opened in chunk if not _waits_for(opened)]
        if not chunk:
            if self.drafts:  # also while others hold the remaining questions, since they may be waiting for ours
                await self.drafts.send()
            return chunk
        found = await self.runner.unless_abandoned(
            self.inbox.find, [key for opened in chunk for key in opened.unanswered]
        )
        ready = []
        for opened in chunk:
            if await self._sort(opened, found):
                ready.append(opened)
            await asyncio.sleep(0)  # the ledger line has to be renewed meanwhile
        if self.drafts and self.left:
            self.runner.progress.waiting = f"sending {len(self.left):,} more in batches"
        return ready

    async def _sort(self, opened: OpenCase, found: dict[str, Found]) -> bool:
        """Returns whether the case can go on to be finished."""
        recorder, paid = self.runner.recorder, Usage()
        for key in opened.unanswered:
            judgment = await self._judgment(opened.questions[key], found.get(key))
            if judgment:
                opened.judgments[key] = judgment
                paid = paid.plus(judgment.usage)
                if judgment.cause != PENDING:
                    recorder.add_judgment(judgment)
        if not (waits := _waits_for(opened)):
            return True
        position = opened.case.position
        self.left[position] = max(each.error for each in waits)
        recorder.release(opened.unanswered)
        if paid.calls:
            spent = self.runner.spent_before[position] = self.runner.spent_before.get(position, Usage()).plus(paid)
            recorder.add_outcome(Outcome(position, PENDING, "Not judged yet.", usage=spent))
        return False

    async def _judgment(self, question: Question, line: Found | None) -> Judgment | None:
        """None if the question is to be asked directly."""
        if line and line.result is None:
            return self._put_off(question, line.batch)
        outcome = self._read(question, line) if line else History()
        if isinstance(outcome, Judgment) and not outcome.cause:
            return outcome
        if not self.run.settings.batch_api:
            self.given_up.update([question.key] if line else [])
            return None
        if isinstance(outcome, History):
            try:
                name = await self.drafts.add(question, outcome) if self.drafts else None
            except JudgeFailure as failure:
                return Judgment.failed(question.key, failure, outcome.usage)
            put_off = self._put_off(question, name or LATER, still_claimed=bool(name))
            if self.drafts:
                await self.drafts.send_if_full()
            return put_off
        if self.last:
            self.given_up.add(question.key)
            return outcome
        return self._put_off(question, LATER)

    def _read(self, question: Question, line: Found) -> Judgment | History:
        assert line.result
        parameters = self.runner.caller.parameters
        parameters.catch_up(line.history.forms or {})
        if isinstance(line.result, Reply) and not parameters.accepted:
            parameters.accepted = question.prompt.request(question.case)
        outcome = read_result(question, line.history, line.result, parameters, self.run.settings.max_attempts)
        failed_elsewhere = isinstance(outcome, Judgment) and outcome.cause and not line.own
        return History() if failed_elsewhere else outcome

    def _put_off(self, question: Question, batch: str, still_claimed: bool = False) -> Judgment:
        """A question in a draft stays claimed until its batch is recorded."""
        judgment = Judgment(question.key, {}, cause=PENDING, error=batch)
        self.runner.recorder.put_off(judgment)
        if not still_claimed:
            self.runner.recorder.release([question.key])
        return judgment


def _waits_for(opened: OpenCase) -> list[Judgment]:
    return [each for each in opened.judgments.values() if each.cause == PENDING]
