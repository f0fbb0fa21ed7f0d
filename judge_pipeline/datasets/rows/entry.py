"""A case, with what else validation and the manifest need to know of its row."""

from collections.abc import Mapping
from dataclasses import dataclass
from hashlib import sha256
from typing import Any

from judge_pipeline.datasets.cases import Case


@dataclass(slots=True)
class Labels:
    """What is stored of a row beside its hashes. None of it reaches the judge."""

    id: str = ""
    category: str = ""
    model_a: str = ""
    model_b: str = ""
    tags: str = ""
    must_pass: bool = False


@dataclass(slots=True)
class Entry:
    case: Case
    labels: Labels
    line: int
    problem: str
    """Why the row cannot be judged, as `Cause. Fix`, or nothing."""
    digests: list[bytes]
    """SHA-256 of what tells this task from others, and then of each output."""
    file: int = 0
    """Which of the dataset's files the row is in."""
    thinking_left_out: bool = False


def make_case(
    kind: bytes,
    position: int,
    row_id: str,
    task: str,
    outputs: tuple[str, ...],
    references: tuple[str, ...],
    context: str,
    columns: Mapping[str, Any],
) -> tuple[Case, list[bytes]]:
    """A case with its content hash, and the SHA-256 of its task and of each output. Stored runs rely on these."""
    digests = [sha256(task.encode()).digest()]
    for output in outputs:
        digests.append(sha256(output.encode()).digest())
    content = sha256(kind + b"".join(digests))
    if context or references:
        extras = f"{len(context)}:{context}"
        for reference in references:
            extras += f"{len(reference)}:{reference}"
        content.update(extras.encode())
    return Case(position, row_id, task, outputs, references, context, content.hexdigest()[:32], columns), digests
