"""A run's text after it was judged: from the store if it was kept, and else from its source."""

from collections import defaultdict
from collections.abc import Collection, Iterator, Mapping, Sequence
from typing import Any, NamedTuple

import orjson
import pandas as pd

from judge_pipeline.datasets.cases import Case
from judge_pipeline.datasets.source import Source, open_source
from judge_pipeline.datasets.text import label
from judge_pipeline.engine.columns_read import ColumnsRead
from judge_pipeline.engine.rereading import CheckedSource
from judge_pipeline.errors import UserError
from judge_pipeline.store.records import Run
from judge_pipeline.store.store import Store

LONGEST_VALUE = 40
DEEPEST_PATH = 3


class RowText(NamedTuple):
    task: str
    context: str
    references: Sequence[str]
    outputs: Sequence[str]
    speakers: Sequence[Sequence[str]]
    """As in `Case`."""
    read: Sequence[tuple[str, str]]
    """What criteria read of other columns, such as a rubric's items, under labels."""
    unused: Mapping[str, str]
    """The short values of the columns that neither the judge nor a role reads, by dotted path."""

    @property
    def size(self) -> int:
        """In characters."""
        texts = (self.task, self.context, *self.references, *self.outputs, *(text for _, text in self.read))
        return sum(map(len, texts))


class RunTexts:
    def __init__(self, run: Run, store: Store, source: Source | None = None) -> None:
        """`source` takes the place of the run's input files."""
        self._run, self._store, self._source = run, store, source
        self._columns = ColumnsRead(run.judge)
        with_roles = (name for names in run.columns.values() for name in names.split(" + "))
        self._used = {*with_roles, *self._columns.names, *run.settings.slice_by}
        self.why_missing = "its dataset file has changed since"
        """Why `read` did not yield every row, if it did not."""

    def keep(self, manifest: pd.DataFrame) -> None:
        """Store the text of the manifest's rows."""
        cases = CheckedSource(self._run, self._source or open_source(self._run.settings)).cases(manifest)
        documents = ((case.position, orjson.dumps(self._text_of(case)._asdict()).decode()) for case in cases)
        self._store.texts.save(self._run.id, documents)

    def read(self, positions: Collection[int]) -> Iterator[tuple[int, RowText]]:
        """The text of each of these rows that can be found, once, and in no particular order."""
        missing = set(positions)
        for position, document in self._store.texts.load(self._run.id, positions):
            missing.remove(position)
            yield position, RowText(**orjson.loads(document))
        try:
            yield from self._from_source(missing) if missing else ()
        except UserError:
            from_file = self._run.settings.inputs
            self.why_missing = "its dataset file cannot be read" if from_file else "its rows came from Python"

    def _from_source(self, positions: set[int]) -> Iterator[tuple[int, RowText]]:
        """Rows are found by their hash, so text that was not judged is never shown, and rows may have moved."""
        source = self._source or open_source(self._run.settings)
        copies = defaultdict(list)
        for position, text, others in self._store.frames.hashes(self._run.id).itertuples(index=False):
            copies[text, others].append(position)
        waiting = {key: iter(each) for key, each in copies.items() if not positions.isdisjoint(each)}
        left = len(positions)
        for case in source.cases():
            key = (case.content_hash, self._columns.hash(case))
            if key in waiting and (position := next(waiting[key], None)) in positions:
                yield position, self._text_of(case)
                if not (left := left - 1):
                    return

    def _text_of(self, case: Case) -> RowText:
        graded = (case.task, case.context, *case.outputs, *case.references)
        unused = {path: text for path, text in self._short_values(case.columns) if not text or text not in graded}
        read = self._columns.texts(case)
        return RowText(case.task, case.context, case.references, case.outputs, case.speakers, read, unused)

    def _short_values(self, columns: Mapping[str, Any], prefix: str = "") -> Iterator[tuple[str, str]]:
        for name, value in columns.items():
            path = f"{prefix}{name}"
            if path in self._used or isinstance(value, list | tuple | bytes):
                continue
            if isinstance(value, dict):
                yield from self._short_values(value, f"{path}.") if path.count(".") < DEEPEST_PATH - 1 else ()
            elif len(text := label(value)) <= LONGEST_VALUE:
                yield label(path), text
