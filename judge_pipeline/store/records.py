"""A stored run, as the layers above the store see it."""

from dataclasses import dataclass, field
from datetime import datetime
from enum import StrEnum
from typing import TYPE_CHECKING, Any, NamedTuple

from judge_pipeline.datasets.cases import Kind
from judge_pipeline.scorers.spec import JudgeSpec
from judge_pipeline.settings import Settings

if TYPE_CHECKING:
    import pandas as pd

SKIPPED = "skipped"
PENDING = "pending"


class Status(StrEnum):
    RUNNING = "running"
    """Launched and not finished. A killed run stays so until it is resumed."""
    COMPLETE = "complete"
    INCOMPLETE = "incomplete"
    STOPPED_EARLY = "stopped_early"
    INVALID = "invalid"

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
    kind: Kind
    fingerprint: str
    columns: dict[str, str]
    """Role to source column. Without an `id` role, ids are row indexes."""
    rows: int
    settings: Settings
    """As last launched, with `input` made absolute."""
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
    regressed: bool = False
    accepted: bool = False
    """Its comparison ran, and neither found a regression nor failed the run. Only then is it a default baseline."""
    stop_reason: str | None = None
    """Why the last launch ended before the last row."""

    @property
    def full_name(self) -> str:
        return f"{self.experiment}/{self.name}" if self.experiment else self.name

    @property
    def shortfall(self) -> str | None:
        """Why the run is not done, if it is not. A run that stopped early has done what was asked."""
        if self.status in (Status.COMPLETE, Status.STOPPED_EARLY):
            return None
        counts = f"The run is incomplete: of {self.rows:,} rows, {self.ok:,} are judged and {self.failed:,} failed."
        return f"{self.stop_reason} {counts}" if self.stop_reason else counts


class Outcome(NamedTuple):
    """What became of one row, as the store and the checkpoint keep it. Graded data uses side A alone."""

    position: int
    content_hash: str
    cause: str = ""
    """Empty if the row was judged."""
    error: str = ""
    warnings: str = ""
    score_a: float | None = None
    score_b: float | None = None
    scores: str | None = None
    """JSON: for each side, a score per criterion."""
    winner: str = ""
    winner_original: str = ""
    winner_swapped: str = ""
    token_f1: float | None = None
    exact_match: float | None = None
    unsupported_count: float | None = None
    explanations: str | None = None
    """JSON: an explanation per criterion, then the list of unsupported claims."""
    reused: bool = False
    calls: int = 0
    input_tokens: int = 0
    output_tokens: int = 0
    cost: float | None = 0
    charged: float = 0
    """Against `max_cost`: the cost, or the most that it could be where it is unknown."""
    answered_by: str = ""
    """The model's name in the provider's reply."""

    def copy_to(self, position: int) -> "Outcome":
        """The same outcome for a row with the same text, at no cost."""
        return self._replace(
            position=position, reused=not self.cause, calls=0, input_tokens=0, output_tokens=0, cost=0, charged=0
        )


@dataclass(frozen=True)
class JudgedRun:
    """A run and its rows: one per selected input row, judged or not, in input order, on a default index.

    `{side}` is each of `run.kind.sides`, and `{key}` each criterion's key. Scores are NaN unless `ok`.

    | column | holds |
    |---|---|
    | `position` | the row's index in the file |
    | `id`, `category`, `model{side}` | text; empty where the file has none |
    | `task_hash`, `output_hash{side}` | int64 |
    | `length{side}` | characters in the output |
    | `ok` | whether the row has a judgment |
    | `cause` | empty if `ok`; else `skipped`, `pending` or the kind of failure |
    | `overall_score{side}` | 0 to 1 |
    | `{key}_score{side}` | on the criterion's own scale |
    | `overall_winner` | pairwise: `A`, `B` or `tie`; empty unless `ok` |
    | `reused` | the judgment was copied from another run or an identical row |

    Except when loaded for a comparison alone:

    | column | holds |
    |---|---|
    | `error`, `warnings` | text |
    | `calls`, `input_tokens`, `output_tokens`, `cost` | what this run spent on the row; `cost` is NaN if unknown |
    | `winner_original`, `winner_swapped` | pairwise: the verdict in each order, in the file's A and B; else empty |
    | `token_f1`, `exact_match`, `unsupported_count` | reference: floats |

    Only when loaded with explanations: `{key}_explanation`, `answered_by`, `content_hash`, and for references
    `unsupported_claims`, a list.
    """

    run: Run
    rows: "pd.DataFrame"
