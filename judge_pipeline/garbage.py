"""Keeping Python's garbage collector from walking objects that are known to be in use."""

import contextlib
import gc
from collections.abc import Iterator


@contextlib.contextmanager
def rare_collections() -> Iterator[None]:
    """With thousands of cases in hand, Python's default would spend a quarter of the time looking for garbage."""
    usual = gc.get_threshold()
    _count_as_old()
    gc.set_threshold(200_000, 20, 100)
    try:
        yield
    finally:
        gc.set_threshold(*usual)


@contextlib.contextmanager
def no_collections() -> Iterator[None]:
    """For a large import, whose objects all stay."""
    enabled = gc.isenabled()
    gc.disable()
    try:
        yield
    finally:
        _count_as_old()
        if enabled:
            gc.enable()


def _count_as_old() -> None:
    """Leave all objects to the next full collection, unless the program has frozen some, which this would undo."""
    if not gc.get_freeze_count():
        gc.freeze()
        gc.unfreeze()
