"""A stored run, as the layers above the store see it."""

from collections.abc import Sequence
from dataclasses import dataclass, field
from datetime import datetime
from enum import StrEnum
from functools import cached_property
from typing import TYPE_CHECKING, Any, NamedTuple

from judge_pipeline.datasets.cases import Kind
from judge_pipeline.datasets.joins.roll import Unanswered
from judge_pipeline.judges.questions import Usage
from judge_pipeline.scorers.protocol import Metric, Score
from judge_pipeline.scorers.spec import JudgeSpec
from judge_pipeline.settings import Settings

if TYPE_CHECKING:
    import pandas as pd

SKIPPED = "skipped"
PENDING = "pending"
WAITING = "waiting"
"""The verdict of a run that waits for a batch, or for an earlier version that does."""


class Status(StrEnum):
    RUNNING = "running"
    """Launched and not finished. A killed run stays so until it is resumed."""
    COMPLETE = "complete"
    INCOMPLETE = "incomplete"
    WAITING = "waiting"
    """Its last launch left while a batch was pending."""
    STOPPED_EARLY = "stopped_early"
    INVALID = "invalid"
    OVERWRITTEN = "overwritten"
    """Its dataset changed before the last row. It is no part of its experiment's history unless it is resumed."""

    @property
    def spoken(self) -> str:
        return self.replace("_", " ")


@dataclass(frozen=True)
class Run:
    id: str
    experiment: str | None
    name: str
    status: Status
    created_at: datetime
    launched_at: datetime
    """Its place in its experiment's order: when this version was first launched."""
    kind: Kind
    fingerprint: str
    columns: dict[str, str]
    """Role to source column. Without an `id` role, ids are row indexes."""
    rows: int
    settings: Settings
    """As last launched, with absolute paths. A URL comes back from the store without its credentials."""
    judge: JudgeSpec
    versions: dict[str, str]
    git_commit: str | None = None
    sent: dict[str, Any] = field(default_factory=dict)
    """The request parameters that the provider accepted."""
    reported_models: tuple[str, ...] = ()
    """The model names in the provider's replies."""
    ok: int = 0
    failed: int = 0
    score: float | None = None
    """The mean overall score; for a pairwise run, side A's win rate."""
    baseline_id: str | None = None
    follows: bool = False
    """Its baseline is the last accepted run before it, and not one that was named or pinned."""
    verdict: str | None = None
    """The label of its stored verdict. None until that is decided."""
    regressed: bool = False
    blocked: bool = False
    """It was launched with a gate, and has not passed it. A baseline that is given by name passes over it."""
    accepted: bool = False
    """It is whole, and no check found fault with it or failed its launch. Only then is it a default baseline."""
    waived: bool = False
    """A person has accepted it, whatever its verdict."""
    stop_reason: str | None = None
    """Why the last launch ended before the last row."""
    awaits: str = ""
    """The names of the batches that its last launch left pending, with a space between them."""
    unanswered: tuple[Unanswered, ...] = ()
    """For each model that lacks any, the tasks that it has no row for."""

    @property
    def full_name(self) -> str:
        return f"{self.experiment}/{self.name}" if self.experiment else self.name

    @property
    def gated(self) -> bool:
        return bool(self.settings.fail_on_regression or self.settings.min_score or "must_pass" in self.columns)

    @property
    def only_reuses(self) -> str | None:
        """The id of the one run whose judgments this one may take, which is its own. None if any run's will do."""
        return self.id if self.settings.no_reuse else None

    @cached_property
    def metrics(self) -> list[Metric]:
        """All that the run's scorers report, the criteria first."""
        from judge_pipeline.scorers.registry import scorers_for  # listing runs needs no scorer

        found = [metric for scorer in scorers_for(self.judge, self.kind) for metric in scorer.metrics]
        return sorted(found, key=lambda metric: metric.form != "criterion")

    @property
    def criteria(self) -> list[Metric]:
        """The metrics that make up the overall score."""
        return [metric for metric in self.metrics if metric.form == "criterion"]

    @property
    def shortfall(self) -> str | None:
        """Why the run is not done, if it is not. A run that stopped early has done what was asked."""
        if self.status in (Status.COMPLETE, Status.STOPPED_EARLY):
            return None
        if self.status is Status.WAITING:
            return f"{self.ok:,} of {self.rows:,} rows are judged. {self.stop_reason or 'A batch is pending.'}"
        counts = f"The run is incomplete: of {self.rows:,} rows, {self.ok:,} are judged and {self.failed:,} failed."
        return f"{self.stop_reason} {counts}" if self.stop_reason else counts


class Outcome(NamedTuple):
    """What became of one case in one run. Graded data uses side A alone."""

    position: int
    cause: str = ""
    """Empty if the case has its scores."""
    error: str = ""
    warnings: str = ""
    answered_by: str = ""
    """The model's name in the provider's replies."""
    reused: bool = False
    score_a: float | None = None
    score_b: float | None = None
    winner: str = ""
    winner_original: str = ""
    winner_swapped: str = ""
    side_hashes: str = ""
    """The hashes that its one-sided judgments' keys start with, one after the other. The run holds on to those."""
    usage: Usage = Usage()
    scores: Sequence[Score] = ()


class Spending(NamedTuple):
    """What a run has used, over all its launches."""

    usage: Usage = Usage()
    at_most: float = 0
    """The cost, with each request that brought no bill counted at the most that it could have cost."""
    longest_reply: int = 0
    """In tokens."""


@dataclass(frozen=True)
class JudgedRun:
    """A run and its rows: one per selected input row, judged or not, in input order, on a default index.

    `{side}` is each of `run.kind.sides`. Scores are NaN unless `ok`, and where a metric does not apply.

    | column | holds |
    |---|---|
    | `position` | the row's index in the file |
    | `id`, `category`, `model{side}` | text; empty where the file has none |
    | `tags` | the `--slice-by` columns' values as a JSON object, or empty; `analysis.tags` reads it |
    | `task_hash`, `output_hash{side}` | int64 |
    | `content_hash` | text; it also covers the context, the references and the system prompt |
    | `must_pass` | whether the row is so marked |
    | `ok` | whether the row has its scores |
    | `cause` | empty if `ok`; else `skipped`, `pending` or the kind of failure |
    | `columns_hash` | int64, over the other columns that criteria read; absent if all are on a scale |
    | `overall_score{side}` | 0 to 1; NaN if no criterion applies |
    | each metric's `{key}{side}`, such as `helpfulness_score` | on the metric's own scale |
    | each metric's `{details_column}{side}` | its choice, or its items as JSON text; else empty |
    | `overall_winner` | pairwise: `A`, `B` or `tie`; empty unless `ok` |
    | `reused` | its judgments were bought for another run or an identical row |
    | `answered_by` | the model's name in the provider's replies |

    Except when loaded for a comparison alone:

    | column | holds |
    |---|---|
    | `error` | text |
    | `length{side}` | characters in the output |
    | `winner_original`, `winner_swapped` | pairwise: the verdict in each order, in the file's A and B; else empty |

    Only when loaded with explanations: each metric's `text_column`, such as `helpfulness_explanation`, `warnings`,
    and what the row took: `calls`, `input_tokens`, `output_tokens` and `cost`, which is NaN if unknown.
    """

    run: Run
    rows: "pd.DataFrame"
