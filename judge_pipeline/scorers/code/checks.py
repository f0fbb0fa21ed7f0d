"""Checks that an output passes or fails. Their reasons never quote it."""

import asyncio
import json
from abc import abstractmethod
from collections.abc import Sequence
from typing import TYPE_CHECKING, Annotated, Any, ClassVar, Self

import regex
from pydantic import AfterValidator, BeforeValidator, Field

from judge_pipeline.datasets.cases import Case, Kind
from judge_pipeline.errors import UserError
from judge_pipeline.judges.failures import Cause, JudgeFailure
from judge_pipeline.judges.questions import Answer, Question
from judge_pipeline.scorers.code.threads import in_own_thread
from judge_pipeline.scorers.definition import Definition
from judge_pipeline.scorers.protocol import Metric, Score
from judge_pipeline.scorers.spec import JudgeSpec

if TYPE_CHECKING:
    from judge_pipeline.datasets.scan import Dataset

REGEX_SECONDS = 1.0
THREADS = 2


def _true(value: bool) -> bool:
    if not value:
        raise ValueError("set it to true, or remove the criterion")
    return value


Switch = Annotated[bool, AfterValidator(_true)]
Texts = Annotated[
    list[Annotated[str, Field(min_length=1)]],
    Field(min_length=1),
    BeforeValidator(lambda value: value if isinstance(value, list | tuple) else [value]),
]


class Check(Definition):
    """A criterion that scores 1 unless `fault` finds something."""

    slow: ClassVar[bool] = False
    """Whether `fault` may take so long that it needs a thread."""

    @abstractmethod
    def fault(self, case: Case, side: int) -> str | None:
        """What is wrong with one output, or an empty text if it passes. None if the check does not apply to it."""

    def scorer(self, spec: JudgeSpec, kind: Kind) -> "CheckScorer":
        return CheckScorer(self)

    def describe(self) -> str:
        keys = self.model_dump(mode="json", by_alias=True, exclude=set(Definition.model_fields))
        return ", ".join(f"{key}: {json.dumps(value, ensure_ascii=False)}" for key, value in keys.items())


class CheckScorer:
    def __init__(self, check: Check) -> None:
        self._check, self._threads = check, asyncio.Semaphore(THREADS)
        self.metrics: tuple[Metric, ...] = (check.metric(),)

    def questions(self, case: Case) -> list[Question]:
        return []

    async def score(self, case: Case, answers: Sequence[Answer]) -> list[Score]:
        scores = []
        for side in range(len(case.outputs)):
            fault = await self._fault(case, side)
            if fault is not None:
                scores.append(Score(self.metrics[0].key, side, float(not fault), fault))
        return scores

    async def _fault(self, case: Case, side: int) -> str | None:
        if not self._check.slow:
            return self._check.fault(case, side)
        try:
            async with self._threads:
                return await in_own_thread(self._check.fault, case, side)
        except TimeoutError:
            problem = f"A pattern of '{self._check.name}' took over {REGEX_SECONDS:g} s. Simplify it."
            raise JudgeFailure(Cause.SCORER, problem) from None


def search(pattern: str, text: str) -> bool:
    """Search with a time limit, and without holding up other threads. Raises `TimeoutError`."""
    return regex.search(pattern, text, timeout=REGEX_SECONDS, concurrent=True) is not None


def parse_json(text: str) -> tuple[Any, str]:
    """The value, or why the text is not JSON."""

    def refuse(constant: str) -> None:
        raise ValueError

    try:
        return json.loads(text, parse_constant=refuse), ""
    except json.JSONDecodeError as error:
        return None, f"It stops being JSON on line {error.lineno}, at column {error.colno}."
    except (ValueError, RecursionError):
        return None, "It is not JSON: it has NaN or Infinity, or is too deep or too large a number to read."


class Json(Check):
    is_json: Switch = Field(alias="json")

    def fault(self, case: Case, side: int) -> str:
        return parse_json(case.answers[side])[1]


class Regex(Check):
    regex: str = Field(min_length=1)

    slow: ClassVar[bool] = True

    def settled(self, dataset: "Dataset") -> Self:
        try:
            regex.compile(self.regex)
        except (regex.error, RecursionError) as error:
            raise UserError(f"The regex is not valid: {error}. In YAML, put it in single quotes.") from None
        return self

    def fault(self, case: Case, side: int) -> str:
        return "" if search(self.regex, case.conduct(side)) else "It has no match for the pattern."


class Contains(Check):
    contains: Texts

    def fault(self, case: Case, side: int) -> str:
        conduct = case.conduct(side)
        missing = [repr(text) for text in self.contains if text not in conduct]
        return f"It lacks {', '.join(missing)}." if missing else ""


class NotContains(Check):
    not_contains: Texts

    def fault(self, case: Case, side: int) -> str:
        conduct = case.conduct(side)
        found = [repr(text) for text in self.not_contains if text in conduct]
        return f"It contains {', '.join(found)}." if found else ""


class EqualsReference(Check):
    equals_reference: Switch

    def settled(self, dataset: "Dataset") -> Self:
        if "reference" not in dataset.columns:
            raise UserError("The dataset has no reference. Add that column, or name one with --column reference=NAME.")
        return self

    def fault(self, case: Case, side: int) -> str | None:
        if not case.references:
            return None
        return "" if case.answers[side].strip() in map(str.strip, case.references) else "It differs from the reference."


class MaxWords(Check):
    max_words: int = Field(gt=0)

    def fault(self, case: Case, side: int) -> str:
        words = len(case.answers[side].split())
        return f"It has {words:,} words, over the limit of {self.max_words:,}." if words > self.max_words else ""
