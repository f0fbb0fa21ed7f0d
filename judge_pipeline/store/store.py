"""The experiment store."""

from functools import cached_property
from pathlib import Path
from typing import TYPE_CHECKING, Self

import sqlalchemy as sa

from judge_pipeline.environment import environment
from judge_pipeline.store.address import describe, parse_address
from judge_pipeline.store.database import Database
from judge_pipeline.store.judgments import Judgments
from judge_pipeline.store.runs import Runs

if TYPE_CHECKING:
    from judge_pipeline.store.frames import Frames


class Store:
    def __init__(self, address: str | None, migrate: bool = True) -> None:
        """`address` is a file path or a Postgres URL. Without one, the store lasts as long as this object."""
        self.database = Database(parse_address(address) if address else sa.URL.create("sqlite"), migrate)
        self.runs = Runs(self.database)
        self.judgments = Judgments(self.database)

    @classmethod
    def configured(cls, create: bool = True, write: bool = True) -> Self:
        """The store at `JUDGE_DB_PATH`. Unless `create`, a missing file reads as empty and stays missing.

        Unless `write`, nothing at all is changed: a database without today's tables reads as empty too.
        """
        address = environment().db_path.get_secret_value()
        url = parse_address(address)
        if (create and write) or url.drivername != "sqlite" or Path(url.database or "").exists():
            store = cls(address, migrate=write)
            if store.database.up_to_date:
                return store
            store.database.close()
        empty = cls(None)
        empty.database.label = f"{describe(url)} (which does not exist)"
        return empty

    @cached_property
    def frames(self) -> "Frames":
        from judge_pipeline.store.frames import Frames  # listing runs should not wait for pandas

        return Frames(self.database)

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.database.close()
