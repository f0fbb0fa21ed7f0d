"""What a question's lines in earlier batches came to, and what the newest result means for it."""

from typing import NamedTuple, Self

import orjson

from judge_pipeline.engine.caller import TRANSIENT
from judge_pipeline.judges.answering import Attempt, read_reply
from judge_pipeline.judges.batches.protocol import NO_RESULT, LineError, Result
from judge_pipeline.judges.failures import Cause, JudgeFailure
from judge_pipeline.judges.parameters import Parameters
from judge_pipeline.judges.providers.http_errors import classify
from judge_pipeline.judges.questions import Judgment, Question, Usage


class History(NamedTuple):
    """It is stored with each line, since the process that reads a result is often not the one that asked."""

    attempt: Attempt = Attempt()
    errors: int = 0
    usage: Usage = Usage()
    forms: dict[str, str | None] | None = None
    """The forms of the parameters that the line was sent with."""

    def dump(self) -> str:
        return orjson.dumps([tuple(self.attempt), self.errors, tuple(self.usage), self.forms]).decode()

    @classmethod
    def load(cls, text: str) -> Self:
        attempt, errors, usage, forms = orjson.loads(text)
        return cls(Attempt(*attempt), errors, Usage(*usage), forms)


def read_result(
    question: Question, history: History, result: Result, parameters: Parameters, most_errors: int
) -> Judgment | History:
    """The question's answer, why it has none, or else the history with which to ask it again."""
    request = question.prompt.request(question.case)
    try:
        if isinstance(result, LineError):
            failure = classify(result.status, result.body, {}, request)
            if result is NO_RESULT:
                failure = JudgeFailure(Cause.TIMEOUT, "Its batches ended before they got to it.")
            if failure.parameter and parameters.step_down(failure, history.forms or parameters.forms):
                return history
            if failure.cause in (*TRANSIENT, Cause.RATE_LIMITED) and history.errors + 1 < most_errors:
                return history._replace(errors=history.errors + 1)
            raise failure
        found = read_reply(question, request, history.attempt, result)
    except JudgeFailure as failure:
        return Judgment(question.key, {}, cause=failure.cause.value, error=str(failure), usage=history.usage)
    return found._replace(usage=history.usage) if isinstance(found, Judgment) else history._replace(attempt=found)
