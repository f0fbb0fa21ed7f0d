"""How far judging has come."""

import time
from collections.abc import Callable
from dataclasses import dataclass, field
from datetime import timedelta

REPEAT_AFTER = 300
"""Seconds. Some CI systems end a job that prints nothing for ten minutes."""


@dataclass
class Progress:
    total: int
    done: int = 0
    failed: int = 0
    earlier: int = 0
    """Rows that earlier launches finished. They are in `done`, and say nothing of the speed."""
    waiting: str = ""
    """What the run is doing in place of judging rows, which then have no speed."""
    started: float = field(default_factory=time.monotonic)

    def __str__(self) -> str:
        if self.waiting:
            return f"{self.done:,}/{self.total:,} rows, {self.waiting}"
        rate = (self.done - self.earlier) / max(time.monotonic() - self.started, 1e-3)
        left = timedelta(seconds=round((self.total - self.done) / rate)) if rate else "unknown time"
        speed = f"{rate:,.1f} a second" if rate >= 1 else f"{60 * rate:.1f} a minute"
        return f"{self.done:,}/{self.total:,} rows, {speed}, {self.failed:,} failed, {left} left"


def occasional_lines(say: Callable[[str], None], every: float = 10) -> Callable[[Progress], None]:
    """For logs, where a bar would be noise."""
    last, said = time.monotonic(), ""

    def show(progress: Progress) -> None:
        nonlocal last, said
        silence, text = time.monotonic() - last, str(progress)
        began_to_wait = progress.waiting.startswith("waiting") and not said
        if began_to_wait or silence >= (every if text != said else REPEAT_AFTER):
            last, said = time.monotonic(), text
            say(text)

    return show
