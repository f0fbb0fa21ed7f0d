"""`@scorer`, which marks a Python function as a criterion, and the `Row` that such a function is given."""

from collections.abc import Callable, Mapping
from dataclasses import dataclass
from typing import Any, TypeVar, overload

Function = TypeVar("Function", bound=Callable[..., Any])

MARK = "judge_pipeline_criterion"
"""The attribute of a marked function that holds its criterion's keys."""

given_functions: dict[str, Callable[..., Any]] = {}
"""Functions that were passed as objects. Settings are plain data, so they hold only the key."""


@dataclass(frozen=True)
class Row:
    """One output to score, with the rest of its row. For a pair, the function is called once for each side.

    `row["latency"]` is short for `row.columns["latency"]`.
    """

    id: str
    task: str
    output: str
    """All that is graded. For an agent, that includes its tool calls and their results."""
    answer: str
    """The last thing that the assistant said. For plain text, it is the output."""
    references: tuple[str, ...]
    context: str
    columns: Mapping[str, Any]
    """The row as it was read. The cells of a CSV file are text."""

    @property
    def reference(self) -> str:
        """The first reference, or an empty text."""
        return self.references[0] if self.references else ""

    def __getitem__(self, column: str) -> Any:
        return self.columns[column]


@overload
def scorer(function: Function, /) -> Function: ...
@overload
def scorer(
    *, name: str | None = None, weight: float | None = None, lower_is_better: bool | None = None
) -> Callable[[Function], Function]: ...
def scorer(
    function: Function | None = None,
    /,
    *,
    name: str | None = None,
    weight: float | None = None,
    lower_is_better: bool | None = None,
) -> Function | Callable[[Function], Function]:
    """Mark a function, sync or async, as a criterion.

    It takes a `Row`, and returns a bool, a number from 0 to 1, or a pair of either and a reason. If it raises, its
    row fails.

    Args:
        name: The criterion's name. Default: the function's.
        weight: Its weight in the overall score. Default: 1.
        lower_is_better: Whether 0 or False is the best result.

    Example:
        @scorer
        def brief(row: Row) -> bool:
            return len(row.output) < 400
    """

    def mark(function: Function) -> Function:
        if not hasattr(function, "__name__"):
            raise TypeError("@scorer marks a function. Call this object from one, and mark that.")
        keys = {"name": name or function.__name__, "weight": weight, "lower_is_better": lower_is_better}
        setattr(function, MARK, {key: value for key, value in keys.items() if value is not None})
        return function

    return mark if function is None else mark(function)


def criterion_of(function: Callable[..., Any]) -> dict[str, Any]:
    """A marked function as the keys of a criterion. Raises `ValueError` if it is not marked."""
    if not hasattr(function, MARK):
        raise ValueError(f"mark the function {getattr(function, '__name__', 'given')} with @judge_pipeline.scorer")
    reference = f"{function.__module__}:{function.__qualname__}#{id(function):x}"
    given_functions[reference] = function
    return {**getattr(function, MARK), "python": reference}
