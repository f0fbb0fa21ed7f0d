"""The graded text of the runs that were launched with `keep_text`."""

from collections.abc import Collection, Iterable, Iterator
from functools import partial
from itertools import islice

import sqlalchemy as sa

from judge_pipeline.store.database import Database
from judge_pipeline.store.statements import insert_many, require_run
from judge_pipeline.store.tables import texts

CHUNK = 500
"""Rows a statement. A row may be a long trace."""


class Texts:
    def __init__(self, database: Database) -> None:
        self._database = database

    def save(self, run_id: str, documents: Iterable[tuple[int, str]]) -> None:
        """Store a JSON document for each position. One that is stored already stays."""

        def insert(chunk: list[tuple[str, int, str]], connection: sa.Connection) -> None:
            require_run(connection, run_id)
            insert_many(connection, texts, texts.c.keys(), chunk, "ON CONFLICT DO NOTHING")

        rows = ((run_id, position, document) for position, document in documents)
        while chunk := list(islice(rows, CHUNK)):
            self._database.write(partial(insert, chunk))

    def load(self, run_id: str, positions: Collection[int]) -> Iterator[tuple[int, str]]:
        """The documents of those positions that have one."""
        query = sa.select(texts.c.position, texts.c.document).where(texts.c.run_id == run_id)
        wanted = iter(sorted(positions) if self._database.fetch(query.limit(1)) else ())
        while chunk := list(islice(wanted, CHUNK)):
            for row in self._database.fetch(query.where(texts.c.position.in_(chunk))):
                yield row.position, row.document
