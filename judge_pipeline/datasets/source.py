"""Where cases come from."""

from collections.abc import Iterator
from dataclasses import dataclass
from typing import Protocol

from judge_pipeline.datasets.cases import Case
from judge_pipeline.datasets.scan import Dataset, scan_dataset
from judge_pipeline.datasets.stream import read_cases
from judge_pipeline.files import without_credentials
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
    path: str
    settings: Settings

    @property
    def name(self) -> str:
        return without_credentials(self.path)

    def scan(self) -> Dataset:
        return scan_dataset(self.path, self.settings)

    def cases(self) -> Iterator[Case]:
        return read_cases(self.path, self.settings)

    def stamp(self) -> object:
        from upath import UPath

        try:
            found = UPath(self.path).stat()
        except OSError:
            return None
        return found.st_size, found.st_mtime


def open_source(settings: Settings) -> Source:
    return FileSource(settings.input or "", settings)
