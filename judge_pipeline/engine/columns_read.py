"""The columns that criteria read beside a case's own text, such as a rubric.

A case's content hash leaves them out, so that judgments which never saw them stay reusable. They have a hash of their
own, which is part of the run's fingerprint and tells a comparison that a row changed.
"""

from collections import defaultdict
from dataclasses import replace
from hashlib import sha256
from typing import Any

import numpy as np
import pandas as pd

from judge_pipeline.datasets.cases import Case
from judge_pipeline.datasets.scan import Dataset
from judge_pipeline.datasets.source import Source
from judge_pipeline.datasets.text import as_text, some_of
from judge_pipeline.errors import UserError
from judge_pipeline.scorers.registry import definitions_in
from judge_pipeline.scorers.spec import JudgeSpec


class ColumnsRead:
    def __init__(self, spec: JudgeSpec) -> None:
        self._readers = [each for each in definitions_in(spec) if each.columns_read != ()]
        self._alone = len(spec.criteria) + len(spec.others) == 1
        self._all = any(each.columns_read is None for each in self._readers)
        self.names = list(dict.fromkeys(name for each in self._readers for name in each.columns_read or ()))

    def hash(self, case: Case) -> int:
        """A signed 64-bit hash of what is read of the row, or 0 if nothing is."""
        if not self._readers:
            return 0
        values = self._values(case) + (self._values(case.side(1)) if case.as_seen_by else [])
        return int.from_bytes(sha256(as_text(values).encode()).digest()[:8], signed=True)

    def texts(self, case: Case) -> list[tuple[str, str]]:
        """What a report that includes text shows of these columns."""
        readable = (each for each in self._readers if not each.problem(case, alone=False))
        return [pair for each in readable for pair in each.texts(case)]

    def add_to(self, dataset: Dataset, source: Source, skip_invalid: bool) -> Dataset:
        """The dataset with these hashes, and with the rows that a criterion cannot read marked as invalid."""
        if not self._readers:
            return dataset
        manifest, hashes, problems = dataset.manifest, [], {}
        valid = set(manifest["position"][manifest["skipped"] == ""].tolist())
        unfilled = set(self.names)
        for case in source.cases():
            try:
                hashes.append(self.hash(case))
            except (RecursionError, UnicodeError):
                raise UserError(f"Row {case.position + 1} has a cell that is not text or JSON. Remove it.") from None
            unfilled = {name for name in unfilled if case.cell([name]) is None}
            if case.position in valid and (problem := self._problem(case)):
                problems[case.position] = problem
        if paths := sorted(name for name in unfilled if "." in name and name not in dataset.headers):
            raise UserError(f"A criterion reads '{paths[0]}', and no row has a value there. Check the path.")
        found = np.array(hashes, dtype="<i8")
        problem_of = manifest["position"].map(lambda position: problems.get(position, "")).astype("str")
        skipped = manifest["skipped"].mask(problem_of != "", problem_of.str.replace(r"\. .*", "", regex=True))
        ending = ". Until then it is skipped" if skip_invalid else ", or pass --skip-invalid"
        notes = _describe(manifest, problem_of, "id" in dataset.columns, ending)
        errors = [] if skip_invalid else notes
        if skip_invalid and problems and (skipped != "").all():
            errors = ["No valid row is left to judge. Fix the rows that the warnings name."]
        return replace(
            dataset,
            fingerprint=sha256(dataset.fingerprint.encode() + found.tobytes()).hexdigest()[:32],
            manifest=manifest.assign(columns_hash=found[manifest["position"]], skipped=skipped),
            ignored=[] if self._all else [name for name in dataset.ignored if name not in self.names],
            errors=dataset.errors + errors,
            warnings=dataset.warnings + (notes if skip_invalid else []),
        )

    def _values(self, case: Case) -> list[Any]:
        return sorted(case.columns.items()) if self._all else [case.cell([name]) for name in self.names]

    def _problem(self, case: Case) -> str:
        return next(filter(None, (each.problem(case, self._alone) for each in self._readers)), "")


def _describe(manifest: pd.DataFrame, problem_of: "pd.Series[str]", has_ids: bool, ending: str) -> list[str]:
    places = defaultdict(list)
    for position, row_id, problem in zip(manifest["position"], manifest["id"], problem_of, strict=True):
        if problem:
            places[problem].append(f"row {position + 1}" + (f" (id {row_id})" if has_ids else ""))
    return [f"On {some_of(rows)}: {problem}{ending}." for problem, rows in places.items()]
