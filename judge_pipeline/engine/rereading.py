"""A run's text, read again from the user's file and checked against what was validated."""

import time
from collections.abc import Iterator, Mapping

from upath import UPath

from judge_pipeline.datasets.cases import Case
from judge_pipeline.datasets.scan import Dataset, scan_dataset
from judge_pipeline.datasets.stream import read_cases
from judge_pipeline.errors import UserError
from judge_pipeline.store.records import Run

CHECK_EVERY = 1.0
"""Seconds between looks at the file's size and time."""


class Source:
    def __init__(self, run: Run) -> None:
        self._run = run
        self._path = run.settings.input or ""
        self._stamp = self._read_stamp()
        self._checked = time.monotonic()

    def scan(self) -> Dataset:
        dataset = scan_dataset(self._path, self._run.settings)
        if dataset.fingerprint != self._run.fingerprint:
            raise self._changed()
        return dataset

    def rows(self, wanted: Mapping[int, str]) -> Iterator[Case]:
        """The rows at these positions, each with the content hash given for it."""
        left = len(wanted)
        for row in read_cases(self._path, self._run.settings) if left else ():
            if row.position in wanted:
                if row.content_hash != wanted[row.position]:
                    raise self._changed()
                yield row
                if not (left := left - 1):
                    return
        if left:
            raise self._changed()

    def check_due(self) -> bool:
        return time.monotonic() - self._checked > CHECK_EVERY

    def check(self) -> None:
        """Notice a new version even while the rows at hand are still the old one's. A mere touch is no change."""
        if (stamp := self._read_stamp()) != self._stamp:
            try:
                self.scan()
            except UserError:
                raise self._changed() from None
            self._stamp = stamp
        self._checked = time.monotonic()

    def _read_stamp(self) -> tuple[int, float] | None:
        try:
            found = UPath(self._path).stat()
        except OSError:
            return None
        return found.st_size, found.st_mtime

    def _changed(self) -> UserError:
        return UserError(
            f"{self._path} changed after the run {self._run.id} began, and versions are never mixed. "
            "Restore the file to resume the run, or judge the new version as a new run."
        )
