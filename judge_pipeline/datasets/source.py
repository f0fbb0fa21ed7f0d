"""Where cases come from."""

from collections.abc import Iterator
from dataclasses import dataclass
from typing import Protocol

from judge_pipeline.datasets.cases import Case
from judge_pipeline.datasets.formats.data_file import Unreadable
from judge_pipeline.datasets.records import locate
from judge_pipeline.datasets.scan import Dataset, scan_dataset
from judge_pipeline.datasets.stream import dataset_name, read_cases
from judge_pipeline.errors import UserError
from judge_pipeline.settings import Settings


class Source(Protocol):
    """Yields the same cases each time it is asked, unless its data has changed."""

    @property
    def name(self) -> str:
        """What messages call it. It holds no secret."""

    def scan(self) -> Dataset:
        """Validate every case, and take the fingerprint."""

    def cases(self) -> Iterator[Case]:
        """Every case with its text, in order, whether or not it is valid or sampled."""

    def stamp(self) -> object:
        """A value that is cheap to get, and that changes whenever the data may have."""


@dataclass(frozen=True)
class FileSource:
    """The input files, with the questions that they answer."""

    settings: Settings

    @property
    def name(self) -> str:
        return dataset_name(self.settings.inputs)

    def scan(self) -> Dataset:
        return scan_dataset(self.settings.inputs, self.settings)

    def cases(self) -> Iterator[Case]:
        return read_cases(self.settings.inputs, self.settings)

    def stamp(self) -> object:
        try:
            found = [locate(path)[1] for path in (*self.settings.inputs, self.settings.questions) if path]
        except (OSError, Unreadable):
            return None
        return [(each.st_size, each.st_mtime) for each in found]


def open_source(settings: Settings) -> Source:
    if not settings.inputs:
        raise UserError("The run's rows came from Python, and are in no file. Call `evaluate` with them again.")
    return FileSource(settings)
