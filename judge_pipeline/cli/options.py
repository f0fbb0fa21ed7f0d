"""Flags made from the settings model, so that the CLI, `judge.yaml` and Dagster cannot drift apart."""

import functools
import inspect
from collections.abc import Callable, Collection
from dataclasses import dataclass, field
from typing import Annotated, Any, get_args

import typer
from pydantic.fields import FieldInfo

from judge_pipeline.settings import PATHS, Options

AsJson = Annotated[bool, typer.Option("--json", help="Print one JSON document, and nothing else, on stdout.")]
ConfigFile = Annotated[str | None, typer.Option(metavar="FILE", help="A judge.yaml. Flags override it.")]
RUN_HELP = "A run id, a unique prefix of one, or experiment/run-name."
RunName = Annotated[str, typer.Argument(metavar="RUN", help=RUN_HELP)]
GATE_NEEDS_BASELINE = "--fail-on-regression needs a run to compare with. Add --baseline RUN, or --baseline pinned."
REPEATABLE = {"input": "FILE", "column": "ROLE=NAME", "criteria": "NAME[,NAME]", "slice_by": "COLUMN[,COLUMN]"}
REPEATABLE |= {"min_score": "[CRITERION=]X"}
METAVARS = {"baseline": "RUN", "kind": "KIND", "subject": "SIDE", "provider": "NAME", "model": "NAME"}
METAVARS |= {"against": "MODEL", "grade": "turn|conversation", "reasoning_effort": "EFFORT"}

Command = Callable[..., None]


@dataclass
class Invocation:
    arguments: list[str]
    given: dict[str, Any] = field(default_factory=dict)
    """Settings typed before the command's name."""


def with_flags(*models: type[Options], without: Collection[str] = ()) -> Callable[[Command], Command]:
    """Give a command a flag for each field. It gets the ones that were typed as `given`."""
    fields = {name: info for model in models for name, info in model.model_fields.items() if name not in without}

    def decorate(command: Command) -> Command:
        @functools.wraps(command)
        def call(**values: Any) -> None:
            typed = {name: values.pop(name) for name in fields}
            command(given={name: value for name, value in typed.items() if value is not None}, **values)

        own = [each for each in inspect.signature(command).parameters.values() if each.name != "given"]
        parameters = [*(_flag(name, info) for name, info in fields.items()), *own]
        keywords = [each.replace(kind=each.KEYWORD_ONLY) for each in parameters]
        call.__signature__ = inspect.Signature(keywords)  # type: ignore[attr-defined]
        call.__annotations__ = {each.name: each.annotation for each in keywords}
        return call

    return decorate


def _flag(name: str, info: FieldInfo) -> inspect.Parameter:
    """Values stay text, for the settings model to check: one set of rules and messages."""
    types = {info.annotation, *get_args(info.annotation)}
    kind: Any = list[str] if name in REPEATABLE else bool if bool in types else str
    metavar = "FILE" if name in PATHS else "N" if types & {int, float} else "TEXT"
    default = f" Default: {info.default}." if info.default else ""
    option = typer.Option(
        f"--{name.replace('_', '-')}",
        help=f"{info.description}{default}",
        metavar=None if kind is bool else (REPEATABLE | METAVARS).get(name, metavar),
    )
    annotation = Annotated[kind | None, option]
    return inspect.Parameter(name, inspect.Parameter.KEYWORD_ONLY, default=None, annotation=annotation)
