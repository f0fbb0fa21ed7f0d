"""The experiment store."""

import os
from functools import cached_property
from typing import TYPE_CHECKING, Self

import sqlalchemy as sa

from judge_pipeline.store.address import describe, parse_address
from judge_pipeline.store.batches import Batches
from judge_pipeline.store.capacities import Capacities
from judge_pipeline.store.database import Database
from judge_pipeline.store.judgments import Judgments
from judge_pipeline.store.ledger import Ledger
from judge_pipeline.store.outcomes import Outcomes
from judge_pipeline.store.runs import Runs
from judge_pipeline.store.texts import Texts

if TYPE_CHECKING:
    from judge_pipeline.store.frames import Frames


class Store:
    def __init__(self, address: str | None, create: bool = True, variable: str = "JUDGE_DB_PATH") -> None:
        """`address` is a file path or a Postgres URL. Without one, the store lasts as long as this object."""
        self.database = Database(parse_address(address) if address else sa.URL.create("sqlite"), create, variable)
        self.runs = Runs(self.database)
        self.judgments = Judgments(self.database)
        self.outcomes = Outcomes(self.database)
        self.ledger = Ledger(self.database)
        self.batches = Batches(self.database)
        self.capacities = Capacities(self.database)
        self.texts = Texts(self.database)

    @classmethod
    def at(cls, address: str, create: bool, variable: str) -> Self:
        """Unless `create`, a store that is not there yet reads as empty, and nothing is made."""
        url = parse_address(address)
        if create or url.drivername != "sqlite" or os.path.exists(url.database or ""):
            store = cls(address, create, variable)
            if store.database.has_tables:
                return store
            store.database.close()
        empty = cls(None)
        empty.database.label = f"{describe(url)} (which holds no store yet)"
        return empty

    @cached_property
    def frames(self) -> "Frames":
        from judge_pipeline.store.frames import Frames  # listing runs should not wait for pandas

        return Frames(self.database)

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.database.close()
