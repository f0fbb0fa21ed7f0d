"""What every reader takes and yields."""

import codecs
import io
from dataclasses import dataclass
from pathlib import Path
from typing import IO, Any

from judge_pipeline.errors import UserError

MAX_VALUE = 50_000_000
"""Characters in one value. It keeps a quote that is never closed from drawing the whole file into memory."""


@dataclass(slots=True)
class Record:
    line: int
    """Where the record starts, from 1. In a spreadsheet or Parquet file, the row number."""
    fields: dict[str, Any]
    problem: str = ""
    """Why the record could not be read, and the fix. It quotes nothing from the file."""
    from_table: bool = False
    """A table's cells are all text, so a list or an object in one is written out."""
    intact: bool = False
    """Whether the fields can be trusted although there is a problem."""


@dataclass(frozen=True)
class DataFile:
    """A file that can be opened any number of times."""

    file: Path
    encoding: str | None
    max_bytes: int

    def binary(self) -> IO[bytes]:
        return self.file.open("rb")

    def text(self, newline: str | None = None) -> IO[str]:
        encoding = self.encoding or "utf-8"
        try:
            "".encode(encoding)
        except (LookupError, ValueError):
            raise UserError(f"Unknown encoding {encoding!r}. Give --encoding a name such as cp1252.") from None
        is_utf8 = codecs.lookup(encoding).name == "utf-8"
        return io.TextIOWrapper(self.binary(), "utf-8-sig" if is_utf8 else encoding, newline=newline)


class Unreadable(Exception):
    """The cause and the fix, as a sentence that will follow the file's name."""
