"""A run's text, read again from its source and checked against what was validated."""

import time
from collections.abc import Iterator

import pandas as pd

from judge_pipeline.datasets.cases import Case
from judge_pipeline.datasets.scan import Dataset
from judge_pipeline.datasets.source import Source
from judge_pipeline.engine.columns_read import ColumnsRead
from judge_pipeline.errors import UserError
from judge_pipeline.store.records import Run

CHECK_EVERY = 1.0
"""Seconds between looks at the file's size and time."""


class SourceChanged(UserError):
    """The dataset is no longer the one that the run began with."""


class CheckedSource:
    def __init__(self, run: Run, source: Source) -> None:
        self._run = run
        self._source = source
        self._columns = ColumnsRead(run.judge)
        self._stamp = self._source.stamp()
        self._checked = time.monotonic()

    def scan(self) -> Dataset:
        dataset = self._columns.add_to(self._source.scan(), self._source, self._run.settings.skip_invalid)
        if dataset.fingerprint != self._run.fingerprint:
            raise self._changed()
        return dataset

    def cases(self, rows: pd.DataFrame) -> Iterator[Case]:
        """The case at each row's `position`, which must have that row's `content_hash` and `columns_hash`."""
        hashes = zip(rows["content_hash"].tolist(), rows["columns_hash"].tolist(), strict=True)
        wanted = dict(zip(rows["position"].tolist(), hashes, strict=True))
        left = len(wanted)
        for case in self._source.cases() if left else ():
            if case.position in wanted:
                if (case.content_hash, self._columns.hash(case)) != wanted[case.position]:
                    raise self._changed()
                yield case
                if not (left := left - 1):
                    return
        if left:
            raise self._changed()

    def check_due(self) -> bool:
        return time.monotonic() - self._checked > CHECK_EVERY

    def check(self) -> None:
        """Notice a new version even while the rows at hand are still the old one's. A mere touch is no change."""
        if (stamp := self._source.stamp()) != self._stamp:
            try:
                self.scan()
            except UserError:
                raise self._changed() from None
            self._stamp = stamp
        self._checked = time.monotonic()

    def _changed(self) -> SourceChanged:
        return SourceChanged(
            f"{self._source.name} changed after the run {self._run.id} began, and versions are never mixed. "
            "Restore the file to resume the run, or judge the new version as a new run."
        )
