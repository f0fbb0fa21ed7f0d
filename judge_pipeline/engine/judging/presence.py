"""Telling at once that a process on this machine has died, so that its successor need not wait out its lease."""

import contextlib
import secrets
import tempfile
from collections.abc import Iterator
from pathlib import Path

from filelock import FileLock


@contextlib.contextmanager
def presence() -> Iterator[str]:
    """A new id, with a locked file of that name. The system drops the lock if this process is killed."""
    name = secrets.token_hex(16)
    with FileLock(_path(name)):
        try:
            yield name
        finally:
            with contextlib.suppress(OSError):
                _path(name).unlink()


def has_died(name: str) -> bool:
    """False where that cannot be known, as for a process on another machine."""
    with contextlib.suppress(OSError):  # which a lock that is held raises too
        if _path(name).exists():
            with FileLock(_path(name), blocking=False):
                return True
    return False


def _path(name: str) -> Path:
    return Path(tempfile.gettempdir()) / f"llm-judge-{name}.lock"
