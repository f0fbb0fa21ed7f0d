"""A user's Python function as a criterion."""

import asyncio
import inspect
import json
import numbers
import traceback
from collections.abc import Callable, Sequence
from functools import cached_property
from pathlib import Path
from typing import TYPE_CHECKING, Any, ClassVar, Self

import numpy as np
from pydantic import Field

from judge_pipeline.datasets.cases import Case, Kind
from judge_pipeline.datasets.text import Bare, storable
from judge_pipeline.errors import UserError
from judge_pipeline.judges.failures import Cause, JudgeFailure
from judge_pipeline.judges.questions import Answer, Question
from judge_pipeline.marking import MARK, Row, given_functions
from judge_pipeline.scorers.code.function_digest import digests_of
from judge_pipeline.scorers.code.importing import find_function
from judge_pipeline.scorers.code.threads import in_own_thread
from judge_pipeline.scorers.definition import Definition
from judge_pipeline.scorers.protocol import Metric, Score
from judge_pipeline.scorers.spec import JudgeSpec

if TYPE_CHECKING:
    from judge_pipeline.datasets.scan import Dataset

LONGEST_REASON = 10_000

_settled: dict[tuple[str, str, str], Callable[..., Any]] = {}
"""The functions of the runs that this process launched. Any other process finds them by name."""


class PythonFunction(Definition):
    python: str
    workers: int = Field(8, gt=0, le=256)
    """How many calls may run at once."""
    timeout: float = Field(120, gt=0)
    """Seconds after which a call fails its row."""
    source: str = ""
    state: str = ""
    """The two hashes from `digests_of`. A change in either makes a new run."""

    incidental: ClassVar[tuple[str, ...]] = ("python", "workers", "timeout", "state")

    def settled(self, dataset: "Dataset") -> Self:
        function = find_function(self.python)
        if not inspect.isfunction(inspect.unwrap(function)):
            raise UserError("A change in a method or a class could not be noticed. Mark a plain function instead.")
        try:
            inspect.signature(function).bind("row")
        except TypeError:
            raise UserError(f"The function {function.__name__} must take one argument, the row.") from None
        source, state = digests_of(function)
        python = self.python.partition("#")[0]
        _settled[python, source, state] = function
        marked = {key: value for key, value in getattr(function, MARK).items() if key not in self.model_fields_set}
        return self.parse(dict(self) | marked | {"python": python, "source": source, "state": state})

    def scorer(self, spec: JudgeSpec, kind: Kind) -> "FunctionScorer":
        return FunctionScorer(self)

    def describe(self) -> str:
        return f"python: {self.python} (source {self.source[:8]})"

    @property
    def columns_read(self) -> None:
        return None

    def load(self) -> Callable[..., Any]:
        """The function, refused if it is no longer the one that the run began with."""
        if function := _settled.get((self.python, self.source, self.state)):
            return function
        for reference, function in list(given_functions.items()):  # each Dagster process builds its own definitions
            if reference.partition("#")[0] == self.python and digests_of(function) == (self.source, self.state):
                return function
        function = find_function(self.python)
        if digests_of(function)[0] != self.source:
            raise UserError(f"The function {self.python} changed after the run began. Restore it, or launch anew.")
        return function


class FunctionScorer:
    def __init__(self, definition: PythonFunction) -> None:
        self._definition, self._workers = definition, asyncio.Semaphore(definition.workers)
        self.metrics: tuple[Metric, ...] = (definition.metric(continuous=True),)

    @cached_property
    def _function(self) -> Callable[..., Any]:
        return self._definition.load()

    def questions(self, case: Case) -> list[Question]:
        """None. The function is loaded here, so that one which is gone stops the run before any call."""
        _ = self._function
        return []

    async def score(self, case: Case, answers: Sequence[Answer]) -> list[Score]:
        scores = []
        for side in range(len(case.outputs)):
            own = case.side(side)
            row = Row(
                own.id, own.task, own.outputs[0], own.answers[0], own.references, own.context, _native(own.columns)
            )
            scores.append(Score(self.metrics[0].key, side, *self._read(await self._call(row))))
        return scores

    async def _call(self, row: Row) -> Any:
        try:
            async with self._workers, asyncio.timeout(self._definition.timeout):
                if inspect.iscoroutinefunction(self._function):
                    result = self._call_sync(row)
                else:
                    result = await in_own_thread(self._call_sync, row)
                return await self._awaited(result) if inspect.isawaitable(result) else result
        except TimeoutError:
            raise self._failure(f"took over {self._definition.timeout:g} s") from None

    def _call_sync(self, row: Row) -> Any:
        try:
            return self._function(row)
        except BaseException as error:  # such as SystemExit from code under test, or pytest's own failures
            raise self._raised(error) from None

    async def _awaited(self, result: Any) -> Any:
        try:
            return await result
        except BaseException as error:
            task = asyncio.current_task()
            if isinstance(error, asyncio.CancelledError) and task and task.cancelling():
                raise
            raise self._raised(error) from None

    def _read(self, result: Any) -> tuple[float, str]:
        value, reason = result if isinstance(result, tuple) and len(result) == 2 else (result, "")
        if not isinstance(value, numbers.Real | np.bool_) or not isinstance(reason, str | None):
            kind = type(result).__name__
            raise self._failure(f"returned a {kind}, and not a bool, a number from 0 to 1, or (value, reason)")
        if not 0 <= value <= 1:  # type: ignore[operator]
            raise self._failure("returned a number that is not from 0 to 1")
        return float(value), storable(reason or "")[:LONGEST_REASON]

    def _raised(self, error: BaseException) -> JudgeFailure:
        """The exception's own text may quote the row, so only its type and its place are kept."""
        file = getattr(getattr(inspect.unwrap(self._function), "__code__", None), "co_filename", "")
        lines = [line for frame, line in traceback.walk_tb(error.__traceback__) if frame.f_code.co_filename == file]
        where = f" on line {lines[-1]} of {Path(file).name}" if lines else ""
        return self._failure(f"raised {type(error).__name__}{where}")

    def _failure(self, what: str) -> JudgeFailure:
        return JudgeFailure(Cause.SCORER, f"The function of '{self._definition.name}' {what}.")


def _native(value: Any) -> Any:
    """A copy that the function may change, in which a file's numbers and booleans are no longer text."""
    if isinstance(value, dict):
        return {key: _native(item) for key, item in value.items()}
    if isinstance(value, list):
        return [_native(item) for item in value]
    if isinstance(value, Bare):
        try:
            return json.loads(value.lower())
        except ValueError:
            return str(value)
    return value
