"""One pass over a file, reduced to a table of facts about each row and a fingerprint of them all."""

from collections.abc import Iterator
from dataclasses import dataclass
from hashlib import sha256
from itertools import islice

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from judge_pipeline.datasets.columns.names import TASK
from judge_pipeline.datasets.rows.entry import Entry
from judge_pipeline.datasets.stream import RowStream

CHUNK_ROWS = 20_000
LABELS = ("category", "model_a", "model_b")
_TYPES = {
    **dict.fromkeys(("id", *LABELS, "tags"), "str"),
    "must_pass": "bool",
    **dict.fromkeys(("content_hash", "problem"), "str"),
    **dict.fromkeys(("file", "line", "length_a", "length_b"), "int64"),
    "thinking_left_out": "bool",
    **dict.fromkeys((f"blank_{role}" for role in (TASK, "output_a", "output_b", "reference", "context")), "bool"),
}
_HASHES = ("task_hash", "output_hash_a", "output_hash_b", "context_hash")
_ABSENT = bytes(8)


@dataclass(frozen=True)
class Problem:
    cause: str
    fix: str
    positions: NDArray[np.int64]


def gather_facts(stream: RowStream) -> tuple[pd.DataFrame, str]:
    """The facts, indexed by position, and the fingerprint. Graded data fills the `_a` columns."""
    facts = _facts(iter(stream), paired=len(stream.kind.sides) == 2)
    fingerprint = sha256()
    chunks = []
    while rows := list(islice(facts, CHUNK_ROWS)):
        *values, hashes = zip(*rows, strict=True)
        columns = dict(zip(_TYPES, values, strict=True))
        identities = zip(*(columns[name] for name in ("id", "content_hash", *LABELS)), strict=True)
        fingerprint.update("".join(["\0".join(identity) + "\0" for identity in identities]).encode())
        chunk = {name: pd.Series(column, dtype=_TYPES[name]) for name, column in columns.items()}
        numbers = np.frombuffer(b"".join(hashes), dtype="<i8").reshape(-1, len(_HASHES))
        chunks.append(pd.DataFrame(chunk | dict(zip(_HASHES, numbers.T, strict=True))))
    table = pd.concat(chunks, ignore_index=True)
    blanks = {f"blank_{name}": table[name] == "" for name in ("id", *LABELS)}
    return table.assign(task_hash=_task_identity(table), **blanks), fingerprint.hexdigest()[:32]


def _task_identity(facts: pd.DataFrame) -> "pd.Series[int]":
    """A question stays one task whatever was retrieved for it. But a text that comes with more contexts than the file
    has texts is an instruction, such as "Summarise this", and each of its contexts is a task of its own.
    """
    tasks, contexts = facts["task_hash"], facts["context_hash"]
    if not contexts.any():
        return tasks
    is_instruction = contexts.groupby(tasks).transform("nunique") > tasks.nunique()
    return tasks ^ contexts.where(is_instruction, 0)


def _facts(entries: Iterator[Entry], paired: bool) -> Iterator[tuple[object, ...]]:
    """One tuple a row, in the order of `_TYPES`, and last its hashes."""
    for entry in entries:
        case, labels, digests = entry.case, entry.labels, entry.digests
        output_a, output_b = case.outputs[0], case.outputs[1] if paired else ""
        yield (
            labels.id,
            labels.category,
            labels.model_a,
            labels.model_b,
            labels.tags,
            labels.must_pass,
            case.content_hash,
            entry.problem,
            entry.file,
            entry.line,
            len(output_a),
            len(output_b),
            entry.thinking_left_out,
            not case.task.strip(),
            not output_a.strip(),
            not output_b.strip(),
            not case.references,
            not case.context,
            digests[0][:8]
            + digests[1][:8]
            + (digests[2][:8] if paired else _ABSENT)
            + (sha256(case.context.encode()).digest()[:8] if case.context else _ABSENT),
        )
