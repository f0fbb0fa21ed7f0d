"""One pass over a file, reduced to a table of facts about each row and a fingerprint of them all."""

from collections.abc import Iterator
from hashlib import sha256
from itertools import islice

import numpy as np
import pandas as pd

from judge_pipeline.datasets.mapping import Mapping
from judge_pipeline.datasets.names import TASK
from judge_pipeline.datasets.stream import Entry, RowStream
from judge_pipeline.datasets.text import is_blank, label

CHUNK_ROWS = 20_000
LABELS = ("category", "model_a", "model_b")
_TYPES = {
    **dict.fromkeys(("id", "content_hash", *LABELS, "problem"), "str"),
    **dict.fromkeys(("line", "length_a", "length_b"), "int64"),
    **dict.fromkeys((f"blank_{role}" for role in (TASK, "output_a", "output_b", "reference", "context")), "bool"),
}
_HASHES = ("task_hash", "output_hash_a", "output_hash_b", "context_hash")
_ABSENT = bytes(8)


def gather_facts(stream: RowStream) -> tuple[pd.DataFrame, str]:
    """The facts, indexed by position, and the fingerprint. Graded data fills the `_a` columns."""
    facts = _facts(iter(stream), stream.mapping)
    fingerprint = sha256()
    chunks = []
    while rows := list(islice(facts, CHUNK_ROWS)):
        *columns, hashes = zip(*rows, strict=True)
        identities = zip(*columns[: 2 + len(LABELS)], strict=True)
        fingerprint.update("".join(["\0".join(identity) + "\0" for identity in identities]).encode())
        chunk = {name: pd.Series(values, dtype=_TYPES[name]) for name, values in zip(_TYPES, columns, strict=True)}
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


def _facts(entries: Iterator[Entry], mapping: Mapping) -> Iterator[tuple[object, ...]]:
    """One tuple a row, in the order of `_TYPES`, and last its hashes."""
    sources = {"model_a": mapping.sources.get("model"), **mapping.sources}
    category, model_a, model_b = ((sources.get(role) or (None,))[0] for role in LABELS)
    paired = len(mapping.kind.sides) == 2
    for entry in entries:
        row, record, digests = entry.row, entry.record, entry.digests
        labels = {} if record.problem else record.fields
        output_a, output_b = row.outputs[0], row.outputs[1] if paired else ""
        yield (
            row.id,
            row.content_hash,
            "" if category is None else label(labels.get(category)),
            "" if model_a is None else label(labels.get(model_a)),
            "" if model_b is None else label(labels.get(model_b)),
            record.problem,
            record.line,
            len(output_a),
            len(output_b),
            is_blank(row.task),
            is_blank(output_a),
            is_blank(output_b),
            not row.references,
            not row.context,
            digests[0][:8]
            + digests[1][:8]
            + (digests[2][:8] if paired else _ABSENT)
            + (sha256(row.context.encode()).digest()[:8] if row.context else _ABSENT),
        )
