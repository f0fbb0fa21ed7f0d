"""Grade LLM outputs with an LLM judge, resumably, and gate CI on the result.

Example:
    import judge_pipeline as jp

    result = jp.evaluate(frame, criteria=["Helpfulness"], min_score=0.8)
    result.assert_passed()

Each name is imported when it is first used.
"""

from importlib import import_module

TYPE_CHECKING = False  # type checkers take it for true, and `typing` takes longer to import than all the rest
if TYPE_CHECKING:
    from judge_pipeline.api.result import Result
    from judge_pipeline.api.runs import compare, evaluate, load
    from judge_pipeline.errors import UserError
    from judge_pipeline.marking import Row, scorer

__all__ = ["Result", "Row", "UserError", "compare", "evaluate", "load", "scorer"]

_MODULES = {
    "evaluate": "api.runs",
    "load": "api.runs",
    "compare": "api.runs",
    "Result": "api.result",
    "scorer": "marking",
    "Row": "marking",
    "UserError": "errors",
}

if not TYPE_CHECKING:

    def __getattr__(name: str) -> object:
        if name not in _MODULES:
            raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
        return getattr(import_module(f"{__name__}.{_MODULES[name]}"), name)


def __dir__() -> list[str]:
    return __all__
