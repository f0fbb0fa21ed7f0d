"""`evaluate_file` turns Dagster's console log off, so whatever fails in it must say why itself."""

import contextlib
import traceback
from collections.abc import Iterator

import dagster as dg

from judge_pipeline.errors import UserError
from judge_pipeline.reports.terminal import say


@contextlib.contextmanager
def errors_said() -> Iterator[None]:
    try:
        yield
    except (dg.Failure, UserError, dg.DagsterSubprocessError) as error:
        say(f"Error: {error}")
        raise
    except Exception:
        traceback.print_exc()
        raise
