"""How far judging has come."""

import time
from collections.abc import Callable
from dataclasses import dataclass, field
from datetime import timedelta


@dataclass
class Progress:
    total: int
    done: int = 0
    failed: int = 0
    earlier: int = 0
    """Rows that earlier launches finished. They are in `done`, and say nothing of the speed."""
    started: float = field(default_factory=time.monotonic)

    def __str__(self) -> str:
        rate = (self.done - self.earlier) / max(time.monotonic() - self.started, 1e-3)
        left = timedelta(seconds=round((self.total - self.done) / rate)) if rate else "unknown time"
        speed = f"{rate:,.1f} a second" if rate >= 1 else f"{60 * rate:.1f} a minute"
        return f"{self.done:,}/{self.total:,} rows, {speed}, {self.failed:,} failed, {left} left"


def occasional_lines(say: Callable[[str], None], every: float = 10) -> Callable[[Progress], None]:
    """For logs, where a bar would be noise."""
    last = time.monotonic()

    def show(progress: Progress) -> None:
        nonlocal last
        if time.monotonic() - last >= every:
            last = time.monotonic()
            say(str(progress))

    return show
