"""Stored runs made up in memory, for tests of analysis and reports."""

import zlib
from dataclasses import replace
from datetime import UTC, datetime
from types import SimpleNamespace

import numpy as np
import pandas as pd

from judge_pipeline.analysis.gate.decide import comparison_check
from judge_pipeline.analysis.gate.verdict import Verdict
from judge_pipeline.analysis.summary.summary import summarise
from judge_pipeline.datasets.cases import Kind
from judge_pipeline.judges.questions import Usage
from judge_pipeline.scorers.criteria import resolve_criteria
from judge_pipeline.scorers.overall import winner
from judge_pipeline.scorers.spec import JudgeSpec
from judge_pipeline.settings import Settings
from judge_pipeline.store.records import JudgedRun, Run, Spending, Status


def make_run(name="v1", kind=Kind.POINTWISE, criteria=(), has_ids=True, settings=None, judge=None, **fields):
    options = Settings.parse({"criteria": list(criteria), **(settings or {})})
    spec = JudgeSpec(
        provider="openai_compatible",
        model="judge",
        endpoint=None,
        temperature=0,
        max_tokens=1280,
        prompt_version="1",
        criteria=resolve_criteria(options.criteria, kind),
        instructions="",
        mitigate_bias=False,
    )
    defaults = {
        "id": f"qa-{name}-0123abcd",
        "experiment": "qa",
        "name": name,
        "status": Status.COMPLETE,
        "created_at": datetime(2027, 1, 1, tzinfo=UTC),
        "kind": kind,
        "fingerprint": "f" * 32,
        "columns": {"task_description": "prompt"} | ({"id": "id"} if has_ids else {}),
        "rows": 0,
        "settings": options,
        "judge": spec.model_copy(update=judge or {}),
        "versions": {"python": "3.11"},
    }
    values = defaults | fields
    return Run(**{"launched_at": values["created_at"]} | values)


def make_judged(scores, scores_b=None, columns=None, **run_fields):
    """A run with these overall scores (None or NaN: a failed row). `columns` replaces any column of its rows."""
    sides = [np.array(side, dtype=float) for side in (scores, scores_b) if side is not None]
    ok = ~np.isnan(sides[0])
    defaults = {"kind": Kind.POINTWISE if scores_b is None else Kind.PAIRWISE, "rows": len(ok)}
    run = make_run(**defaults | {"ok": int(ok.sum()), "failed": int((~ok).sum())} | run_fields)
    position = np.arange(len(ok))
    rows = {
        "position": position,
        "id": [f"qa-{index + 1}" if "id" in run.columns else str(index) for index in position],
        "category": "",
        "tags": "",
        "task_hash": position,
        "must_pass": False,
        "ok": ok,
        "cause": np.where(ok, "", "provider_error"),
        "error": np.where(ok, "", "HTTP 500"),
        "warnings": "",
        "reused": False,
        "answered_by": "",
        "calls": 1,
        "input_tokens": 100,
        "output_tokens": 20,
        "cost": np.nan,
    }
    for side, values in zip(run.kind.sides, sides, strict=True):
        rows[f"model{side}"] = ""
        rows[f"output_hash{side}"] = position + zlib.crc32(f"{run.name}{side}".encode())
        rows[f"length{side}"] = 10
        rows[f"overall_score{side}"] = values
        for criterion in run.judge.criteria:
            rows[f"{criterion.key}_score{side}"] = criterion.low + values * (criterion.high - criterion.low)
            rows[f"{criterion.key}_explanation"] = np.where(ok, f"As seen in {run.name}.", "")
    if run.kind is Kind.PAIRWISE:
        winners = [winner(a - b) if judged else "" for a, b, judged in zip(*sides, ok, strict=True)]
        rows |= {"overall_winner": winners, "winner_original": winners, "winner_swapped": ""}
    if run.kind is Kind.REFERENCE:
        zero = np.where(ok, 0.0, np.nan)
        rows |= {"token_f1": sides[0], "exact_match": zero, "unsupported_count": zero}
        rows["unsupported_claims"] = [[] for _ in position]
    return JudgedRun(run, pd.DataFrame(rows | (columns or {})))


def summary_of(judged):
    """Its summary, as if it had spent what its rows say."""
    paid = judged.rows[judged.rows["calls"] > 0]
    cost = None if paid["cost"].isna().any() else paid["cost"].sum()
    usage = Usage(*(int(judged.rows[name].sum()) for name in Usage._fields[:-1]), cost)
    return summarise(judged, Spending(usage, cost or 0))


def revised(judged, scores, name="v2", **columns):
    """The next version of a graded run: its first rows have new outputs with these scores, the rest their old ones."""
    after = np.concatenate([scores, judged.rows["overall_score"][len(scores) :]])
    fresh = make_judged(after, name=name, kind=judged.run.kind, criteria=judged.run.settings.criteria)
    kept = {column: judged.rows[column] for column in ("id", "category", "model", "task_hash", "answered_by")}
    outputs = fresh.rows["output_hash"].where(fresh.rows.index < len(scores), judged.rows["output_hash"])
    return replace(fresh, rows=fresh.rows.assign(**kept | {"output_hash": outputs} | columns))


def gate(comparison, options):
    """What `--fail-on-regression` makes of a comparison."""
    verdict = Verdict(checks=(comparison_check(comparison, options),))
    return SimpleNamespace(passed=verdict.passed, exit_code=verdict.exit_code(True), reason=verdict.reasons[0])
