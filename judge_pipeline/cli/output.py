"""Where the command's words go: results to stdout, everything else to stderr."""

import contextlib
import json
from typing import TYPE_CHECKING, Any

from pydantic_core import to_jsonable_python

from judge_pipeline.reports.terminal import emit

if TYPE_CHECKING:
    from judge_pipeline.engine.stores import Stores


def opened_stores() -> "contextlib.closing[Stores]":
    from judge_pipeline.engine.stores import Stores

    return contextlib.closing(Stores())


def print_json(document: Any) -> None:
    emit(json.dumps(to_jsonable_python(document), indent=2, allow_nan=False))
