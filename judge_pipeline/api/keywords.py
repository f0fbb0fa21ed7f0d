"""The settings as keyword arguments."""

import contextlib
import inspect
import os
from collections.abc import Callable, Iterator, Mapping, Sequence
from typing import Any, Literal, TypedDict

import pandas as pd

from judge_pipeline.api.result import Result
from judge_pipeline.engine.stores import is_unnamed
from judge_pipeline.errors import UserError
from judge_pipeline.flag_names import in_keywords
from judge_pipeline.settings import Settings

FilePath = str | os.PathLike[str]
Criterion = str | Mapping[str, Any] | Callable[..., Any]


class GateKeywords(TypedDict, total=False):
    """The keywords of `compare`."""

    fail_on_regression: bool
    min_effect: float
    min_coverage: float
    subject: str
    allow_incomparable: bool
    min_score: float | str | Mapping[str, float] | Sequence[float | str]
    pass_mark: float
    junit: FilePath


class Keywords(GateKeywords, total=False):
    """The keywords of `evaluate`: each key of `judge.yaml` but `input`, which is the data, and `dry_run`."""

    criteria: Criterion | Sequence[Criterion]
    provider: str
    model: str
    instructions: str
    mitigate_bias: bool
    temperature: float
    reasoning_effort: Literal["none", "minimal", "low", "medium", "high", "xhigh", "max"]
    max_tokens: int

    experiment: str
    run_name: str
    baseline: str | Result
    early_stop: bool
    output: FilePath
    report: FilePath
    include_text: bool
    keep_text: bool
    resume: bool
    no_reuse: bool

    column: Mapping[str, str]
    kind: Literal["pairwise", "pointwise", "reference"]
    questions: FilePath
    against: str
    grade: Literal["turn", "conversation"]
    keep_thinking: bool
    slice_by: str | Sequence[str]
    encoding: str
    skip_invalid: bool
    sample: int
    seed: int

    labels: FilePath
    label_column: str
    label_values: str

    workers: int
    shards: int
    timeout: float
    max_attempts: int
    context_tokens: int
    max_cost: float
    service_tier: Literal["flex"]
    batch_api: bool
    no_wait: bool
    input_price: float
    output_price: float


def spell_out(function: Callable[..., Any], keywords: type) -> None:
    """Put the keywords into a function's signature and docstring, for `help` and for a notebook's completion."""
    signature = inspect.signature(function)
    parameters = [each for each in signature.parameters.values() if each.kind is not each.VAR_KEYWORD]
    lines = ["", "", "Settings:"]
    for name, annotation in keywords.__annotations__.items():
        parameters.append(inspect.Parameter(name, inspect.Parameter.KEYWORD_ONLY, default=None, annotation=annotation))
        lines.append(f"    {name}: {Settings.model_fields[name].description}")
    function.__signature__ = signature.replace(parameters=parameters)  # type: ignore[attr-defined]
    function.__doc__ = inspect.cleandoc(function.__doc__ or "") + "\n".join(lines)


def as_settings(keywords: Mapping[str, Any]) -> dict[str, Any]:
    """The values as `judge.yaml` would give them. None means that a keyword was left out."""
    return {name: _setting(name, value) for name, value in keywords.items() if value is not None}


def _setting(name: str, value: Any) -> Any:
    if name in ("questions", "labels") and isinstance(value, pd.DataFrame | list):
        raise UserError(
            f"{name} takes a path, since a run reads it again later. Save the rows with "
            f'frame.to_parquet("{name}.parquet"), and pass {name}="{name}.parquet".'
        )
    if name == "baseline" and isinstance(value, Result):
        if is_unnamed(value.run_id):
            raise UserError(
                'A baseline must belong to an experiment. Evaluate it again with experiment="NAME", which reuses its '
                "judgments, or pass both results to compare()."
            )
        return value.run_id
    return _plain(value)


def _plain(value: Any) -> Any:
    if isinstance(value, os.PathLike):
        return os.fspath(value)
    return [_plain(each) for each in value] if isinstance(value, list | tuple) else value


@contextlib.contextmanager
def errors_in_keywords() -> Iterator[None]:
    try:
        yield
    except UserError as error:
        error.args = (in_keywords(str(error)),)
        raise error.with_traceback(None) from None
