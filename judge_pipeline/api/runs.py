"""`evaluate`, `load` and `compare`."""

import contextlib
import os
from collections.abc import Mapping, Sequence
from typing import Any, Literal, Unpack, overload

import pandas as pd

from judge_pipeline.api.display import watching
from judge_pipeline.api.keywords import (
    FilePath,
    GateKeywords,
    Keywords,
    as_settings,
    errors_in_keywords,
    spell_out,
)
from judge_pipeline.api.result import Result, result_of
from judge_pipeline.config_file import read_config
from judge_pipeline.datasets.memory import MemorySource
from judge_pipeline.engine.dry_run import DryRun, estimate
from judge_pipeline.engine.evaluation import Evaluation
from judge_pipeline.engine.stores import Stores, is_unnamed
from judge_pipeline.errors import UserError
from judge_pipeline.flag_names import in_keywords
from judge_pipeline.reports.publish import publish
from judge_pipeline.reports.sections.launch import launch_section
from judge_pipeline.reports.terminal import as_lines
from judge_pipeline.settings import GateOptions, Settings
from judge_pipeline.stages import prepared, run_here
from judge_pipeline.store.records import Run

Data = pd.DataFrame | Sequence[Mapping[str, Any]] | FilePath | Sequence[FilePath]


@overload
def evaluate(
    data: Data | None = None,
    *,
    config: FilePath | None = None,
    progress: bool = True,
    dry_run: Literal[False] = False,
    **settings: Unpack[Keywords],
) -> Result: ...
@overload
def evaluate(
    data: Data | None = None,
    *,
    config: FilePath | None = None,
    progress: bool = True,
    dry_run: Literal[True],
    **settings: Unpack[Keywords],
) -> DryRun: ...
def evaluate(
    data: Data | None = None,
    *,
    config: FilePath | None = None,
    progress: bool = True,
    dry_run: bool = False,
    **settings: Unpack[Keywords],
) -> Result | DryRun:
    """Score every row of a dataset, and return the rows, the summary and the verdict.

    Each row is kept as it finishes, so after an interrupt the same call does only the rest. A failed gate raises
    nothing: see `Result.passed` and `Result.assert_passed`.

    Args:
        data: A DataFrame, a list of dicts, a path, a list of paths, or the name of a bundled sample.
        config: A `judge.yaml`. Keywords override it.
        progress: Whether to show how the data was read, and how far the run has come.
        dry_run: Make no call, and return the estimated calls, tokens and cost.

    Raises:
        UserError: The data or a setting is wrong, or the judge refuses every request. Its text names the fix.

    Example:
        result = jp.evaluate(frame, criteria=["Helpfulness", brief], experiment="qa", baseline="qa/v1")
        frame.join(result.rows["overall_score"])
    """
    with errors_in_keywords(), contextlib.closing(Stores()) as stores:
        values = {"resume": True} | read_config(os.fspath(config) if config else None) | as_settings(settings)
        chosen, source = _with_data(data, values | ({"dry_run": True} if dry_run else {}))
        if chosen.fail_on_regression and not chosen.baseline:
            raise UserError("fail_on_regression needs a run to compare with. Add --baseline RUN, or --baseline pinned.")
        with prepared(chosen, stores, source=source) as launch:
            launch.dataset.require_valid()
            with watching(in_keywords(as_lines(launch_section(launch))), progress) as show:
                if chosen.dry_run:
                    return estimate(launch, stores)
                finished = run_here(launch, stores, show)
        _ = finished.evaluation.audit  # labels that fit no row are an error here, and not when a run is loaded
        index = data.index if isinstance(data, pd.DataFrame) and not chosen.against else None
        return result_of(finished.evaluation, finished.verdict, finished.usage, index)


def load(run: str) -> Result:
    """Read a stored run, with the verdict that it got. No call is made.

    Args:
        run: A run id, a unique prefix of one, or `experiment/run-name`.

    Example:
        jp.load("qa/v1").rows.nsmallest(10, "overall_score")
    """
    with errors_in_keywords(), contextlib.closing(Stores()) as stores:
        evaluation = Evaluation(stores, _find(run, stores))
        return result_of(evaluation, evaluation.own_verdict())


def compare(baseline: str | Result, candidate: str | Result, **settings: Unpack[GateKeywords]) -> Result:
    """Tell whether one stored run is worse than another. No call is made, and nothing is stored.

    Args:
        baseline: A result, a run id, `experiment/run-name`, or `pinned`.
        candidate: The run under test. The result has its rows, and this comparison's verdict.

    Example:
        jp.compare("qa/v1", "qa/v2", min_effect=0.02).assert_passed()
    """
    with errors_in_keywords(), contextlib.closing(Stores()) as stores:
        options = GateOptions.parse(as_settings(settings))
        run = _find(candidate, stores)
        if isinstance(baseline, Result) or is_unnamed(baseline):
            earlier = _find(baseline, stores)
        else:
            earlier = stores.main().runs.find_baseline(baseline, run, [run.id])
        evaluation = Evaluation(stores, run)
        verdict = evaluation.verdict_against(earlier, options)
        publish(evaluation, verdict, None, options.junit)
        return result_of(evaluation, verdict)


spell_out(evaluate, Keywords)
spell_out(compare, GateKeywords)


def _with_data(data: Any, values: dict[str, Any]) -> tuple[Settings, MemorySource | None]:
    """The settings, and the source if the data is no file."""
    if data is None:
        return Settings.parse(values), None
    is_list = isinstance(data, list | tuple)
    if isinstance(data, str | os.PathLike) or (is_list and data and isinstance(data[0], str | os.PathLike)):
        return Settings.parse(values | as_settings({"input": data})), None
    if not (is_list or isinstance(data, pd.DataFrame)):
        raise UserError(f"Cannot judge a {type(data).__name__}. Give a pandas DataFrame, a list of dicts or a path.")
    settings = Settings.parse(values | {"input": None})
    return settings, MemorySource(data, settings)


def _find(run: str | Result, stores: Stores) -> Run:
    if isinstance(run, Result):
        return stores.run(run.run_id)
    return stores.named(run)
