"""One settings model. Its field names are the CLI flags, the keys of `judge.yaml` and the Dagster run config."""

import difflib
import os
from collections.abc import Callable, Iterable, Mapping
from typing import Any, Literal, Self

from pydantic import BaseModel, ConfigDict, Field, ValidationError, ValidationInfo, field_validator, model_validator

from judge_pipeline.errors import UserError
from judge_pipeline.marking import criterion_of

PATHS = ("input", "questions", "output", "report", "junit", "labels")
"""The settings that name a file."""
LARGEST_NUMBER = 1_000_000_000
OVERALL = "overall"
TIMEOUT, FLEX_TIMEOUT = 120, 900


class Options(BaseModel):
    model_config = ConfigDict(
        extra="forbid", frozen=True, defer_build=True, coerce_numbers_to_str=True, allow_inf_nan=False
    )

    @classmethod
    def parse(cls, values: Mapping[str, Any]) -> Self:
        """Validate what a user typed. A null value means that the setting was left out."""
        try:
            given = {name: value for name, value in values.items() if value is not None}
            return cls.model_validate(given, context="typed")
        except ValidationError as error:
            raise UserError("\n".join(cls._explain(problem) for problem in error.errors())) from None

    @field_validator("*")
    @classmethod
    def _bound_numbers(cls, value: Any, info: ValidationInfo) -> Any:
        """Stored runs are spared, so that they always open. So is the seed, which is only hashed."""
        numbers = [each for each in (value if isinstance(value, tuple) else [value]) if isinstance(each, int | float)]
        if info.context and info.field_name != "seed" and any(abs(each) > LARGEST_NUMBER for each in numbers):
            raise ValueError(f"use a number no larger than {LARGEST_NUMBER:,}")
        return value

    @classmethod
    def _explain(cls, problem: Mapping[str, Any]) -> str:
        name = ".".join(map(str, problem["loc"]))
        if problem["type"] == "extra_forbidden":
            close = difflib.get_close_matches(name, cls.model_fields, n=1)
            return f"Unknown setting '{name}'." + (f" Did you mean '{close[0]}'?" if close else "")
        message = str(problem["msg"]).removeprefix("Value error, ")
        return f"Setting '{name}': {message}." if name else f"{message}."


class CriterionOptions(Options):
    """A built-in criterion by name, a new one with a description, or one of another kind, such as `regex`."""

    model_config = ConfigDict(extra="allow")

    name: str = Field(min_length=1, max_length=60)
    description: str | None = None
    weight: float = Field(1, gt=0)
    scale: tuple[int, int] | None = None
    anchors: dict[int, str] | None = None
    lower_is_better: bool | None = None

    @property
    def further_keys(self) -> dict[str, Any]:
        """Those that belong to one kind of criterion, which checks them when a run is prepared."""
        return self.model_extra or {}

    @model_validator(mode="before")
    @classmethod
    def _as_plain_data(cls, value: Any) -> Any:
        if callable(value):
            return criterion_of(value)
        if not isinstance(value, dict):
            return value
        if callable(function := value.get("python")):
            value = criterion_of(function) | {key: each for key, each in value.items() if key != "python"}
        return {key: os.fspath(each) if isinstance(each, os.PathLike) else each for key, each in value.items()}


class DatasetOptions(Options):
    column: dict[str, str] = Field({}, description="Which column fills a role, such as output=chatgpt_response.")
    kind: Literal["pairwise", "pointwise", "reference"] | None = Field(
        None, description="The kind of dataset. Default: inferred from the columns."
    )
    questions: str | None = Field(None, description="A file of the questions that the input's rows answer.")
    against: str | None = Field(None, description="Judge each other model's output against this model's, as a pair.")
    grade: Literal["turn", "conversation"] = Field(
        "turn", description="Of a conversation, grade the last turn or the whole conversation."
    )
    keep_thinking: bool = Field(False, description="Grade a <think> block and reasoning parts with the output.")
    slice_by: list[str] = Field([], description="Columns whose values slice the summary and the gate.")
    encoding: str | None = Field(None, description="The file's text encoding, such as cp1252. Default: UTF-8.")
    skip_invalid: bool = Field(False, description="Leave invalid rows unjudged, and judge the rest.")
    sample: int | None = Field(None, gt=0, description="Judge only this many rows, picked by a hash of their identity.")
    seed: int = Field(0, ge=0, description="Seed for sampling and for the order of an early-stopping run.")

    @property
    def sampling(self) -> tuple[int, int] | None:
        return (self.sample, self.seed) if self.sample else None

    @field_validator("slice_by", mode="before")
    @classmethod
    def _split_names(cls, value: Any) -> Any:
        items = value if isinstance(value, list) else [value]
        return list(dict.fromkeys(name.strip() for item in items for name in str(item).split(",") if name.strip()))

    @field_validator("column", mode="before")
    @classmethod
    def _split_pairs(cls, value: Any) -> Any:
        if not isinstance(value, list | str):
            return value
        pairs = [str(pair).split("=", 1) for pair in ([value] if isinstance(value, str) else value)]
        if any(len(pair) != 2 for pair in pairs):
            raise ValueError("write it as ROLE=NAME, such as output=chatgpt_response")
        return dict(pairs)


class JudgeOptions(Options):
    provider: str | None = Field(
        None, description="mock, openai_compatible, or a litellm provider such as openai. Default: JUDGE_PROVIDER."
    )
    model: str | None = Field(None, description="The judge model. Default: JUDGE_MODEL.")
    criteria: list[CriterionOptions] = Field(
        [],
        description="Criteria to score. Default: the row's Rubric if there is one; "
        "with a reference, Correctness and Completeness; else Helpfulness.",
    )
    instructions: str = Field("", description="Further guidance for the judge.")
    mitigate_bias: bool = Field(False, description="Judge each pair in both orders and average (two calls a row).")
    temperature: float = Field(0, ge=0, le=2, description="The judge's sampling temperature.")
    reasoning_effort: Literal["none", "minimal", "low", "medium", "high", "xhigh", "max"] | None = Field(
        None, description="How much the judge reasons, such as none, low, medium or high. Default: the provider's."
    )
    max_tokens: int | None = Field(None, gt=0, description="Room for each reply. Default: 1024, plus 256 a criterion.")

    @field_validator("criteria", mode="before")
    @classmethod
    def _expand_names(cls, value: Any) -> Any:
        expanded: list[Any] = []
        for item in value if isinstance(value, list | tuple) else [value]:
            if isinstance(item, str):
                expanded += [{"name": name.strip()} for name in item.split(",") if name.strip()]
            else:
                expanded.append(item)
        return expanded


class GateOptions(Options):
    fail_on_regression: bool = Field(False, description="Fail on a regression, and when the gate cannot tell.")
    min_effect: float = Field(0, ge=0, le=1, description="The smallest change, on the 0 to 1 scale, that counts.")
    min_coverage: float = Field(0.98, ge=0, le=1, description="The share of the baseline's rows that must pair.")
    subject: str | None = Field(None, description="In pairwise runs, the side under test: A, B or a model name.")
    allow_incomparable: bool = Field(False, description="Gate even on runs that were judged differently.")
    min_score: dict[str, float] = Field(
        {}, description="The lowest mean, on 0 to 1, that each model may have: 0.8, or for a criterion, Safety=0.95."
    )
    pass_mark: float = Field(
        0.5, ge=0, le=1, description="The overall score that passes, for must_pass rows and audits."
    )
    junit: str | None = Field(None, description="Write the verdict to this JUnit XML file.")

    @property
    def policy(self) -> str:
        """As JSON, the options that a verdict depends on."""
        names = GateOptions.model_fields.keys() - {"fail_on_regression", "junit"}
        return self.model_dump_json(include=names, exclude_defaults=True)

    @field_validator("min_score", mode="before")
    @classmethod
    def _split_minimums(cls, value: Any) -> Any:
        """A number, `NAME=NUMBER`, a mapping of names to numbers, or a list of those."""
        minimums: dict[str, Any] = {}
        for item in value if isinstance(value, list) else [value]:
            name, _, number = str(item).rpartition("=")
            minimums |= item if isinstance(item, dict) else {name.strip() or OVERALL: number.strip()}
        return minimums

    @field_validator("min_score")
    @classmethod
    def _check_minimums(cls, minimums: dict[str, float]) -> dict[str, float]:
        if not all(0 <= minimum <= 1 for minimum in minimums.values()):
            raise ValueError("give it on 0 to 1, whatever the criterion's own scale: 7 on a scale of 1 to 10 is 0.667")
        return dict(sorted(minimums.items()))


class LabelOptions(Options):
    labels: str | None = Field(None, description="A file of people's labels to audit the judge against.")
    label_column: str = Field("label", description="The column that holds the labels.")
    label_values: str | None = Field(None, description="What each label means, such as 1=A,2=B,0=tie.")


class RunOptions(Options):
    input: str | list[str] | None = Field(
        None, description="A dataset file, or the name of a bundled sample such as rag. Several files are one dataset."
    )
    output: str | None = Field(None, description="Write one result row per input row to this CSV, JSON or JSONL file.")
    resume: bool = Field(False, description="Continue from the output's checkpoint. Dagster launches always do.")
    experiment: str | None = Field(None, max_length=200, description="Record the run under this experiment.")
    run_name: str | None = Field(None, max_length=200, description="A name for the run. Default: from the file's.")
    workers: int | None = Field(None, gt=0, le=4096, description="Requests in flight. Default: adapts, up to 2,048.")
    shards: int = Field(1, gt=0, le=256, description="Split the judging into this many steps, for Celery workers.")
    timeout: float | None = Field(
        None, gt=0, description="Seconds to wait for one reply. Default: 120; with flex, 900."
    )
    max_attempts: int = Field(8, gt=0, description="Tries for a request that meets transient errors.")
    context_tokens: int = Field(16384, gt=0, description="The context size to ask of Ollama.")
    no_reuse: bool = Field(False, description="Judge afresh, as a new run, even where a judgment is stored.")
    dry_run: bool = Field(False, description="Make no call: print the rows to judge, and estimated tokens and cost.")
    max_cost: float | None = Field(None, gt=0, description="Stop before the run has cost this many US dollars.")
    service_tier: Literal["flex"] | None = Field(None, description="flex: half the price, for slower replies.")
    batch_api: bool = Field(False, description="Use the provider's batch API: half the price, in up to a day.")
    no_wait: bool = Field(False, description="Leave while a batch is pending. Dagster launches always do.")
    input_price: float | None = Field(None, ge=0, description="US dollars per million prompt tokens.")
    output_price: float | None = Field(None, ge=0, description="US dollars per million reply tokens.")
    baseline: str | None = Field(None, description="Compare with this run: an id, experiment/run-name, or pinned.")
    early_stop: bool = Field(False, description="With a baseline, stop once the gate's outcome is settled.")
    report: str | None = Field(None, description="Write a report to this .md or .html file.")
    include_text: bool = Field(False, description="Put the graded text in the report.")
    keep_text: bool = Field(False, description="Store the graded text with the run, for later reports.")

    @property
    def inputs(self) -> list[str]:
        return [self.input] if isinstance(self.input, str) else self.input or []

    @property
    def reply_timeout(self) -> float:
        return self.timeout or (FLEX_TIMEOUT if self.service_tier else TIMEOUT)

    @field_validator("input", mode="before")
    @classmethod
    def _one_file_as_text(cls, value: Any) -> Any:
        return value[0] if isinstance(value, list) and len(value) == 1 else value

    @field_validator("experiment", "run_name", "baseline", mode="before")
    @classmethod
    def _refuse_decimals(cls, value: Any) -> Any:
        if isinstance(value, float):
            raise ValueError("put it in quotes, since Dagster reads 1.10 as the number 1.1")
        return value


class Settings(LabelOptions, GateOptions, DatasetOptions, JudgeOptions, RunOptions):
    """Everything about one run. It holds no secret, so it can be stored and shown."""

    @property
    def files_read(self) -> list[str]:
        return [path for path in (*self.inputs, self.questions, self.labels) if path]

    def with_paths(self, change: Callable[[str], str], names: Iterable[str] = PATHS) -> Self:
        """A copy in which each file that these settings name has gone through `change`."""
        changed: dict[str, Any] = {}
        for name in names:
            if value := getattr(self, name):
                changed[name] = change(value) if isinstance(value, str) else list(map(change, value))
        return self.model_copy(update=changed)

    @model_validator(mode="after")
    def _check_together(self) -> Self:
        if (self.input_price is None) != (self.output_price is None):
            raise ValueError("Set both input_price and output_price, or neither")
        if self.early_stop and self.shards > 1:
            raise ValueError("early_stop looks at the rows in one order, so it needs shards: 1")
        for name in ("service_tier", "early_stop") if self.batch_api else ():
            if getattr(self, name):
                raise ValueError(f"batch_api sends all the rows at once, at half price. Leave out either it or {name}")
        if self.batch_api and self.shards > 1:
            raise ValueError("batch_api leaves the work to the provider, so it needs shards: 1")
        return self
