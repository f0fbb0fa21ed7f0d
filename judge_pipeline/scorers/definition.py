"""The base of every kind of criterion but the scale."""

from abc import abstractmethod
from pathlib import Path
from typing import TYPE_CHECKING, Any, ClassVar, Self

from pydantic import Field

from judge_pipeline.datasets.cases import Case, Kind
from judge_pipeline.errors import UserError
from judge_pipeline.scorers.criteria import metric_of
from judge_pipeline.scorers.protocol import Metric, Scorer
from judge_pipeline.scorers.spec import JudgeSpec
from judge_pipeline.settings import Options

if TYPE_CHECKING:
    from judge_pipeline.datasets.scan import Dataset

LARGEST_FILE = 1_000_000


class Definition(Options):
    """One criterion as plain data. A subclass's fields are its keys in `judge.yaml`, and are stored with the run."""

    name: str
    weight: float = Field(1, gt=0)
    lower_is_better: bool | None = None
    description: str = ""
    """For reports, in place of `describe`. It does not reach the judge."""

    needs_judge: ClassVar[bool] = False
    incidental: ClassVar[tuple[str, ...]] = ()
    """The fields in which two runs may differ and still be comparable."""

    def settled(self, dataset: "Dataset") -> Self:
        """Check the criterion before any call, and take in what it needs from files. Raises `UserError`."""
        return self

    @abstractmethod
    def scorer(self, spec: JudgeSpec, kind: Kind) -> Scorer:
        """Build the scorer. It must be quick and import no code of the user's, since every report calls it."""

    @abstractmethod
    def describe(self) -> str:
        """What it asks, for reports."""

    @property
    def columns_read(self) -> tuple[str, ...] | None:
        """The columns that it reads beside the task, outputs, references and context. None stands for all.

        A change in one of them makes a new run, and counts as a change of that row.
        """
        return ()

    def problem(self, case: Case, alone: bool) -> str:
        """Why a row is invalid for it, as `Cause. Fix`, if it reads columns. `alone` means no other criterion."""
        return ""

    def texts(self, case: Case) -> list[tuple[str, str]]:
        """What it reads of those columns, under labels, for a report that includes text."""
        return []

    def metric(self, **fields: Any) -> Metric:
        """Its metric, from 0 to 1 unless `fields` say otherwise."""
        return metric_of(self.name, self.weight, lower_is_better=bool(self.lower_is_better), **fields)


def read_text(path: str) -> str:
    """A small file that a criterion names."""
    try:
        with Path(path).expanduser().open(encoding="utf-8-sig") as file:
            text = file.read(LARGEST_FILE + 1)
    except OSError as error:
        raise UserError(f"Cannot read {path}: {error.strerror}. Give its path from the working folder.") from None
    except ValueError:
        raise UserError(f"Cannot read {path}. Save it as UTF-8 text.") from None
    if len(text) > LARGEST_FILE:
        raise UserError(f"{path} has over {LARGEST_FILE:,} characters. Name a smaller file.")
    return text
