"""What a question's lines in earlier batches came to, and what the newest result means for it."""

from typing import NamedTuple, Self

import orjson

from judge_pipeline.engine.judging.caller import TRANSIENT, tries_used_by
from judge_pipeline.judges.answering import Attempt, read_reply
from judge_pipeline.judges.batches.results import Fault, Result
from judge_pipeline.judges.failures import Cause, JudgeFailure
from judge_pipeline.judges.parameters import Parameters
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
        if isinstance(result, Fault):
            failure = result.failure(request)
            if failure.parameter and parameters.step_down(failure, history.forms or parameters.forms):
                return history
            errors = history.errors + tries_used_by(failure)
            if failure.cause in (*TRANSIENT, Cause.RATE_LIMITED) and errors < most_errors:
                return history._replace(errors=errors)
            raise failure
        found = read_reply(question, request, history.attempt, result)
    except JudgeFailure as failure:
        return Judgment.failed(question.key, failure, history.usage)
    return found._replace(usage=history.usage) if isinstance(found, Judgment) else history._replace(attempt=found)
