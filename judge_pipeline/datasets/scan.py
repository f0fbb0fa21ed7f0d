"""What a dataset file holds and what is wrong with it, without its text."""

from dataclasses import dataclass

import numpy as np
import pandas as pd

from judge_pipeline.datasets.cases import Kind
from judge_pipeline.datasets.columns.names import listed
from judge_pipeline.datasets.facts import Problem, gather_facts
from judge_pipeline.datasets.joins.roll import Unanswered
from judge_pipeline.datasets.joins.shared_tasks import roll_of
from judge_pipeline.datasets.records import Reader, line_word, raw_records
from judge_pipeline.datasets.sampling import drawn
from judge_pipeline.datasets.stream import Paths, RowStream, dataset_name
from judge_pipeline.datasets.text import storable
from judge_pipeline.datasets.validity import find_problems
from judge_pipeline.errors import UserError
from judge_pipeline.files import without_credentials
from judge_pipeline.settings import DatasetOptions

MANIFEST_COLUMNS = [
    *("position", "id", "category", "model_a", "model_b", "task_hash", "output_hash_a", "output_hash_b"),
    *("length_a", "length_b", "content_hash", "skipped", "tags", "must_pass", "columns_hash"),
]
PLACES_SHOWN = 5
PROBLEMS_SHOWN = 12


@dataclass(frozen=True)
class Dataset:
    path: str
    kind: Kind
    columns: dict[str, str]
    """Role to source column. Joined columns read `instruction + input`."""
    headers: list[str]
    ignored: list[str]
    has_context: bool
    """In a column, or in some row's turns."""
    rows: int
    """All rows of the file, sampled or not."""
    fingerprint: str
    """Covers each row's id, models, category and text, in order, whatever the format and the sample."""
    errors: list[str]
    warnings: list[str]
    missing: dict[str, int]
    """Blank values by role, for the roles that have any."""
    duplicates: int
    manifest: pd.DataFrame
    """One row per selected row, with `MANIFEST_COLUMNS`. `skipped` says why a row is invalid."""
    ignored_fields: str = ""
    """The bookkeeping inside messages and wrappers that the judge is not shown."""
    unanswered: tuple[Unanswered, ...] = ()

    def columns_of(self, role: str) -> tuple[str, ...]:
        return tuple(self.columns[role].split(" + "))

    def require_valid(self) -> None:
        if self.errors:
            raise UserError("\n  ".join([f"{self.path} has invalid rows:", *self.errors]))


def scan_dataset(paths: Paths, options: DatasetOptions, read: Reader = raw_records) -> Dataset:
    """Raises `UserError` if the file cannot be read or mapped. Problems of single rows are collected."""
    stream = RowStream(paths, options, read)
    kind, sources = stream.kind, stream.columns
    facts, fingerprint = gather_facts(stream)
    has_ids = "id" in sources
    problems = sorted(find_problems(facts, has_ids), key=lambda problem: -len(problem.positions))
    parsed = facts["problem"] == ""
    names = {role: f"blank_{role}_a" if role in ("output", "model") else f"blank_{role}" for role in sources}
    blanks = {role: facts[name] & parsed for role, name in names.items() if name in facts}
    duplicated = facts["content_hash"].duplicated() & parsed

    def describe(problem: Problem, ending: str = "") -> str:
        return f"{_places(facts, problem, stream.paths, has_ids)}: {problem.cause}. {problem.fix}{ending}."

    ending = ". Until then it is skipped" if options.skip_invalid else ", or pass --skip-invalid"
    invalid = [describe(problem, ending) for problem in problems[:PROBLEMS_SHOWN]]
    if len(problems) > PROBLEMS_SHOWN:
        invalid.append(f"{len(problems) - PROBLEMS_SHOWN} more kinds of problem are not shown.")
    notes = [
        Problem(f"Blank {role}", "It is judged as a bad answer", np.flatnonzero(blank))
        for role, blank in blanks.items()
        if role.startswith("output")
    ]
    if kind is Kind.REFERENCE:
        fix = "It is judged on the criteria that need none"
        notes.append(Problem("No reference", fix, np.flatnonzero(blanks["reference"])))
    if duplicated.any():
        copies = np.flatnonzero(duplicated & facts.duplicated(["content_hash", "model_a", "model_b"]))
        notes.append(Problem("Duplicate of an earlier row", "Each copy counts in the results", copies))
    warnings = [describe(note) for note in notes if len(note.positions)] + stream.warnings
    if thinking := int(facts["thinking_left_out"].sum()):
        rows = f"{thinking:,} row{'s' * (thinking > 1)}"
        warnings.append(f"The thinking is left out of {rows}. Pass --keep-thinking to grade it too.")
    errors = []
    if options.skip_invalid:
        warnings = invalid + warnings
    else:
        errors = invalid
    manifest = _manifest(facts, problems, has_ids, options)
    if options.skip_invalid and (manifest["skipped"] != "").all():
        errors.append("No valid row is left to judge. Fix the rows that the warnings name.")
    outputs = [role for role in blanks if role.startswith("output")]
    if parsed.any() and all(blanks[role][parsed].all() for role in outputs):
        columns = listed(dict.fromkeys(column for role in outputs for column in sources[role]))
        errors.append(f"Every output ({columns}) is blank. Name their column with --column {outputs[0]}=NAME.")
    return Dataset(
        path=dataset_name(paths),
        kind=kind,
        columns={role: storable(" + ".join(columns)) for role, columns in sources.items()},
        headers=[storable(column) for column in stream.headers],
        ignored=[storable(column) for column in stream.ignored],
        has_context="context" in sources or not facts["blank_context"].all(),
        rows=len(facts),
        fingerprint=fingerprint,
        errors=errors,
        warnings=warnings,
        missing={role: count for role, blank in blanks.items() if (count := int(blank.sum()))},
        duplicates=int(duplicated.sum()),
        manifest=manifest,
        ignored_fields=storable(listed(stream.ignored_fields)),
        unanswered=(stream.roll or roll_of(facts, kind, has_ids)).unanswered(),
    )


def _manifest(facts: pd.DataFrame, problems: list[Problem], has_ids: bool, options: DatasetOptions) -> pd.DataFrame:
    skipped = np.full(len(facts), "", dtype=object)
    for problem in problems:
        skipped[problem.positions] = problem.cause
    manifest = facts.assign(position=np.arange(len(facts)), skipped=pd.Series(skipped, dtype="str"), columns_hash=0)
    manifest = manifest[MANIFEST_COLUMNS]
    if options.sample is None:
        return manifest
    selected = manifest["must_pass"] | drawn(manifest, has_ids, options.sample, options.seed)
    return manifest[selected].reset_index(drop=True)


def _places(facts: pd.DataFrame, problem: Problem, paths: list[str], has_ids: bool) -> str:
    """Such as `On line 3 (id qa-2), line 9 (id qa-8) and 40 more`."""
    places = []
    for position in problem.positions[:PLACES_SHOWN]:
        row = facts.iloc[position]
        path = without_credentials(paths[row["file"]])
        place = f"{line_word(path)} {row['line']}"
        if len(paths) > 1:
            place += f" of {'/'.join(path.split('/')[-2:])}"
        if has_ids and 0 < len(row["id"]) <= 40 and row["id"].isprintable():
            place += f" (id {row['id']})"
        elif ((facts["line"] == row["line"]) & (facts["file"] == row["file"])).sum() > 1:
            place += f" (row {position + 1})"
        places.append(place)
    more = len(problem.positions) - len(places)
    return "On " + ", ".join(places) + (f" and {more:,} more" if more else "")
