"""What a batch has for one line, in a form that can be stored until a run reads it."""

import json
import re
from collections import Counter
from collections.abc import Iterable, Sequence
from dataclasses import fields, replace
from typing import Any, NamedTuple

from judge_pipeline.judges.batches.client import NO_ROW
from judge_pipeline.judges.batches.protocol import NO_RESULT, LineError
from judge_pipeline.judges.failures import Cause, JudgeFailure
from judge_pipeline.judges.providers.exchange import Reply, Request
from judge_pipeline.judges.providers.http_errors import classify
from judge_pipeline.judges.providers.quoting import quote, reason_for, shared_reason
from judge_pipeline.judges.questions import Usage

QUOTED_PHRASE = re.compile(r"""(?<!\w)(['"`])[^'"`]*\s.*?(?:\1(?!\w)|$)""")
KEPT = [each.name for each in fields(Reply) if each.name not in ("failure", "headers")]


class Fault(NamedTuple):
    cause: Cause
    text: str
    parameter: str = ""
    reason: str = ""
    """The provider's words, only if several lines got the same. What one line gets may be an echo of its text."""

    def failure(self, request: Request = NO_ROW) -> JudgeFailure:
        reason = reason_for(self.reason, request)
        given = shared_reason([reason, reason])
        text = f"{self.text} The reason given: {given}." if given else self.text
        return JudgeFailure(self.cause, text, parameter=self.parameter)


UNANSWERED = Fault(Cause.TIMEOUT, "Its batches ended before they got to it.")
Result = Reply | Fault


def without_errors_text(found: Iterable[tuple[str, Reply | LineError]]) -> dict[str, Result]:
    """The results of one batch. Once any line has been answered, a rejected parameter is the fault of its row."""
    results = {key: each if isinstance(each, Reply) else _fault(each) for key, each in found}
    faults = {key: each for key, each in results.items() if isinstance(each, Fault)}
    counts = Counter(each.reason for each in faults.values())
    for key, fault in faults.items():
        blameless = fault.cause is Cause.PARAMETER and len(faults) < len(results)
        reason = fault.reason if counts[fault.reason] > 1 else ""
        results[key] = fault._replace(reason=reason, parameter="" if blameless else fault.parameter)
    return results


def _fault(error: LineError) -> Fault:
    if error is NO_RESULT:
        return UNANSWERED
    failure = classify(error.status, error.body, {}, NO_ROW)
    text, reason = str(failure).replace(quote(failure.reason), ""), failure.reason.text if failure.reason else ""
    return Fault(failure.cause, text, failure.parameter, without_echoes(reason))


def without_echoes(message: str, lines: Sequence[bytes] = ()) -> str:
    """A message about many rows, without the phrases that it quotes. It is withheld if the lines have three of its
    words in a row.
    """
    words = (message := QUOTED_PHRASE.sub("...", message)).split()
    phrases = [
        json.dumps(" ".join(words[start : start + 3]), ensure_ascii=False)[1:-1] for start in range(len(words) - 2)
    ]
    return (
        "withheld, since it quotes a row"
        if any(each.encode() in line for each in phrases for line in lines)
        else message
    )


def usage_of(result: Result) -> Usage:
    return Usage.of(result, result.cost) if isinstance(result, Reply) else Usage()


def dump_result(result: Result) -> list[Any]:
    if isinstance(result, Fault):
        return [None, result]
    failure = result.failure and Fault(result.failure.cause, str(result.failure))
    return [{name: getattr(result, name) for name in KEPT}, failure]


def load_result(reply: dict[str, Any] | None, fault: list[str] | None) -> Result:
    found = Fault(Cause(fault[0]), *fault[1:]) if fault else None
    if reply is None:
        return found or UNANSWERED
    return replace(Reply(**reply), failure=found and found.failure())
