"""Showing how a run is going: in place in a notebook, and on stderr elsewhere."""

import contextlib
import html
import sys
from collections.abc import Iterator
from typing import Any

from judge_pipeline.engine.judging.progress import Progress
from judge_pipeline.reports.progress import progress_display
from judge_pipeline.reports.terminal import say
from judge_pipeline.stages import ShowProgress


@contextlib.contextmanager
def watching(opening: str, visible: bool) -> Iterator[ShowProgress]:
    """Show `opening`, and yield the function that shows the progress."""
    if not visible:
        yield lambda progress: None
    elif _in_a_notebook():
        yield _notebook_display(opening)
    else:
        say(opening)
        with progress_display() as show:
            yield show


def _in_a_notebook() -> bool:
    ipython = sys.modules.get("IPython")
    return hasattr(ipython and ipython.get_ipython(), "kernel")


def _notebook_display(opening: str) -> ShowProgress:
    """Plain HTML, so that it needs no widget extension."""
    display: Any = sys.modules["IPython.display"].display
    display({"text/plain": opening, "text/html": f"<pre>{html.escape(opening)}</pre>"}, raw=True)
    handle = display({"text/plain": ""}, raw=True, display_id=True)

    def show(progress: Progress) -> None:
        bar = f'<progress value="{progress.done}" max="{progress.total}"></progress> {progress}'
        handle.update({"text/plain": str(progress), "text/html": bar}, raw=True)

    return show
