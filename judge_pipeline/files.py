"""Writing the files that users ask for."""

import contextlib
import errno
import os
import re
import tempfile
from collections.abc import Collection, Iterator
from pathlib import Path
from typing import TextIO

from judge_pipeline.errors import UserError

RESULT_SUFFIXES = (".csv", ".json", ".jsonl")
REPORT_SUFFIXES = (".md", ".html")
FORMULA = re.compile(r"\s*[-=+@\uff1d\uff0b\uff0d\uff20]|[\t\r]")
"""The start of a text that a spreadsheet would run."""
_CREDENTIALS = re.compile(r"(?<=://)(?:[^/:?]*:(?!\d+(?:[/?]|$)).*@|[^/?]*@)|\?.*")
"""A password may hold any character, unencoded. What follows a colon is no password if it is a port."""


def without_credentials(path: str) -> str:
    """A path as it may be stored and shown: a URL loses its user, password and query, which may hold a signature."""
    return _CREDENTIALS.sub("", path) if "://" in path else path


def check_writable(path: str, suffixes: Collection[str] = (), room_for: str = "") -> None:
    """Refuse now what would otherwise fail after the judge was paid. Missing folders are made.

    `room_for` is the longest ending that the caller adds to the name, for a file of its own beside this one.
    """
    target = Path(path)
    if "://" in path:
        raise UserError(f"Cannot write {without_credentials(path)}: give a local path.")
    if suffixes and target.suffix.lower() not in suffixes:
        raise UserError(f"Cannot write {path}: its name must end in {' or '.join(suffixes)}.")
    with _explained(path):
        if target.exists() and not target.is_file():
            raise UserError(f"Cannot write {path}: it is a folder or a device. Name a file.")
        target.parent.mkdir(parents=True, exist_ok=True)
        tempfile.TemporaryFile(dir=target.parent).close()
    with _explained(path + room_for), contextlib.suppress(FileNotFoundError):
        os.stat(path + room_for)  # only the file system knows how long a name may be


def check_apart(path: str, *needed: str | None) -> None:
    if any(os.path.realpath(path) == os.path.realpath(other) for other in needed if other):
        raise UserError(f"{path} would be overwritten, and the run needs it. Write to another file.")


@contextlib.contextmanager
def atomic_text(path: str) -> Iterator[TextIO]:
    """Readers see the old file or the whole new one, never a part."""
    check_writable(path)
    target = Path(path).resolve()
    partial = target.with_name(f".{os.urandom(6).hex()}.tmp")
    try:
        with _explained(path):
            with partial.open("w", encoding="utf-8", newline="") as file:
                yield file
                file.flush()
                os.fsync(file.fileno())
            partial.replace(target)
    finally:
        partial.unlink(missing_ok=True)


@contextlib.contextmanager
def _explained(path: str) -> Iterator[None]:
    try:
        yield
    except OSError as error:
        fix = "Choose a shorter name" if error.errno == errno.ENAMETOOLONG else "Choose another path"
        raise UserError(f"Cannot write {path}: {error.strerror}. {fix}.") from None
