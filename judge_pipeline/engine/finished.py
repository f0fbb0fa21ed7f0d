"""Reading judgments back from a result file, which is all that is left of a finished run without an experiment."""

import contextlib
from collections.abc import Iterator

import orjson

from judge_pipeline.datasets.cases import Kind
from judge_pipeline.datasets.records import read_records
from judge_pipeline.engine.budget import Usage
from judge_pipeline.engine.outcomes import judged
from judge_pipeline.errors import UserError
from judge_pipeline.files import FORMULA
from judge_pipeline.judges.judge import Judgment
from judge_pipeline.store.records import Outcome, Run


def key_suffix(run: Run) -> str:
    """A result's `key` is its content hash and this."""
    return f"-{run.judge.digest[:16]}"


def finished_outcomes(run: Run) -> Iterator[Outcome]:
    """The rows of the run's output file that the same judge scored. What cannot be read is simply judged again."""
    output, suffix = run.settings.output or "", key_suffix(run)
    with contextlib.suppress(UserError, KeyError, ValueError):
        for record in read_records(output):
            row = record.fields
            if output.lower().endswith(".csv"):
                row = {name: text.removeprefix("'") if FORMULA.match(text, 1) else text for name, text in row.items()}
            if row["ok"].lower() == "true" and row["key"].endswith(suffix):
                yield _outcome(row, row["key"].removesuffix(suffix), run)


def _outcome(row: dict[str, str], content_hash: str, run: Run) -> Outcome:
    sides, criteria, referenced = run.kind.sides, run.judge.criteria, run.kind is Kind.REFERENCE
    orders = ("winner_original", "winner_swapped") if run.judge.mitigate_bias else ("overall_winner",)
    judgment = Judgment(
        scores=[[float(row[f"{each.key}_score{side}"]) for each in criteria] for side in sides],
        overall=[float(row[f"overall_score{side}"]) for side in sides],
        explanations=[row[f"{each.key}_explanation"] for each in criteria],
        claims=orjson.loads(row["unsupported_claims"] or "[]") if referenced else [],
        winners=[row[name] for name in orders if run.kind is Kind.PAIRWISE],
        warnings=[row["warnings"]],
        answered_by=row["answered_by"],
    )
    overlap = (float(row["token_f1"]), row["exact_match"].lower() == "true") if referenced else None
    return judged(0, content_hash, judgment, overlap, Usage())
