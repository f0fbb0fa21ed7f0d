"""Where the command's words go: results to stdout, everything else to stderr."""

import contextlib
import json
import sys
from collections.abc import Callable, Iterator
from typing import TYPE_CHECKING, Any

from pydantic_core import to_jsonable_python

from judge_pipeline.engine.progress import Progress, occasional_lines
from judge_pipeline.reports.terminal import emit, say

if TYPE_CHECKING:
    from judge_pipeline.engine.stores import Stores


def opened_stores() -> "contextlib.closing[Stores]":
    from judge_pipeline.engine.stores import Stores

    return contextlib.closing(Stores())


def print_json(document: Any) -> None:
    emit(json.dumps(to_jsonable_python(document), indent=2, allow_nan=False))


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
