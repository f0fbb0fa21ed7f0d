"""A file of people's labels, with whatever it says about which row each one is for."""

from collections import defaultdict
from collections.abc import Callable
from dataclasses import dataclass
from functools import cache

import pandas as pd

from judge_pipeline.analysis.audit.label_values import LabelType, meanings
from judge_pipeline.datasets.cases import Kind
from judge_pipeline.datasets.columns.names import TASK, find_column, listed, normalise, role_of, spare_role_of
from judge_pipeline.datasets.facts import gather_facts
from judge_pipeline.datasets.records import read_records
from judge_pipeline.datasets.stream import RowStream
from judge_pipeline.errors import UserError
from judge_pipeline.files import without_credentials
from judge_pipeline.settings import DatasetOptions, LabelOptions

TEXT_HASH = "judged_text_hash"
"""The column in which labels from a report's page carry their row's `content_hash`."""


@dataclass(frozen=True)
class Labels:
    path: str
    type: LabelType
    table: pd.DataFrame
    """One row per record: `value` (NaN if blank) and, if the file has them, `id`, the models and the text's hashes."""


def read_labels(options: LabelOptions, kind: Kind, dataset: DatasetOptions | None = None) -> Labels:
    """`dataset` is the run's settings, so that its rows are read here as they were there."""
    if not options.labels:
        raise UserError("There are no labels to audit against. Name their file with --labels.")
    path = without_credentials(options.labels)
    dataset = dataset or (options if isinstance(options, DatasetOptions) else DatasetOptions())
    asked = {normalise(role): name for role, name in dataset.column.items()}
    roles = ["id", *(f"model{side}" for side in kind.sides)]
    named = {normalise(name) for name in (options.label_column, TEXT_HASH, *(asked.get(role, "") for role in roles))}
    wanted = cache(lambda header: (role_of(header) or spare_role_of(header)) in roles or normalise(header) in named)
    cells, headers = _read(options.labels, dataset.encoding, wanted)
    source = find_column(options.label_column, headers)
    if source is None:
        raise UserError(
            f"{path} has no column '{options.label_column}'. Name the labels' column with --label-column. "
            f"Columns found: {listed(headers) or 'none'}."
        )
    label_type, values = meanings(cells[source].unique().tolist(), kind, options.label_values)
    table = pd.DataFrame({"value": cells[source].map(values).astype(float)})
    if table["value"].isna().all():
        raise UserError(f"The column '{source}' of {path} holds no label. Fill it in, or use --label-column.")
    for role in roles:
        header = _header(role, asked.get(role), [each for each in headers if each != source], path)
        if header and (cells[header] != "").any():
            table[role] = cells[header]
    if TEXT_HASH in cells and (cells[TEXT_HASH] != "").all():
        return Labels(path, label_type, table.assign(content_hash=cells[TEXT_HASH]))
    return Labels(path, label_type, table.assign(**_text_hashes(options.labels, kind, dataset, source)))


def _read(path: str, encoding: str | None, wanted: Callable[[str], bool]) -> tuple[pd.DataFrame, list[str]]:
    """The wanted columns, and every header. A record may lack any of them."""
    cells: dict[str, dict[int, str]] = defaultdict(dict)
    headers: dict[str, None] = {}
    count = 0
    for count, record in enumerate(read_records(path, encoding), 1):
        for header, text in record.fields.items():
            headers[header] = None
            if wanted(header):
                cells[header][count - 1] = text.strip()
    return pd.DataFrame(cells, index=range(count), dtype="str").fillna(""), list(headers)


def _header(role: str, asked: str | None, headers: list[str], path: str) -> str | None:
    if asked and (header := find_column(asked, headers)):
        return header
    found = [header for header in headers if role_of(header) == role]
    found = found or [header for header in headers if spare_role_of(header) == role][:1]
    if len(found) < 2:
        return next(iter(found), None)
    if header := find_column(role, found):
        return header
    raise UserError(
        f"Several columns of {path} could be the {role}: {listed(found)}. Rename the right one to '{role}'."
    )


def _text_hashes(path: str, kind: Kind, dataset: DatasetOptions, label: str) -> dict[str, "pd.Series[int]"]:
    """Empty unless the file also holds the task and the outputs that were labelled."""
    roles = {"task", TASK, "history", "images", "tool_calls", *(f"output{side}" for side in kind.sides)}
    column = {role: name for role, name in dataset.column.items() if normalise(role) in roles} | {"id": ""}
    options = DatasetOptions(
        column=column,
        kind="pairwise" if kind is Kind.PAIRWISE else "pointwise",
        encoding=dataset.encoding,
        grade=dataset.grade,
        keep_thinking=dataset.keep_thinking,
    )
    try:
        stream = RowStream(path, options)
        if any(label in stream.columns.get(role, ()) for role in roles):
            return {}
        facts, _ = gather_facts(stream)
    except UserError:
        return {}
    outputs = {f"output_hash{side}": facts[f"output_hash{side or '_a'}"] for side in kind.sides}
    return {"task_hash": facts["task_hash"], **outputs}
