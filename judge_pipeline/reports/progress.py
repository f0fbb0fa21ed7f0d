"""Showing how far judging has come: a bar in a terminal, and occasional lines in a log."""

import contextlib
import sys
from collections.abc import Callable, Iterator

from judge_pipeline.engine.judging.progress import Progress, occasional_lines
from judge_pipeline.reports.terminal import say


@contextlib.contextmanager
def progress_display() -> Iterator[Callable[[Progress], None]]:
    if not sys.stderr.isatty():
        yield occasional_lines(say)
        return
    import rich.console
    import rich.progress

    columns = rich.progress.BarColumn(bar_width=20), "{task.description}"
    bar = rich.progress.Progress(
        *columns, console=rich.console.Console(stderr=True), transient=True, redirect_stdout=False
    )
    task = bar.add_task("")

    def show(progress: Progress) -> None:
        bar.update(task, description=str(progress), completed=progress.done, total=progress.total)
        bar.start()

    try:
        yield show
    finally:
        bar.stop()
