"""Summaries, comparisons and audits as the flat tables that the store keeps and users' own assets read."""

from collections.abc import Mapping
from typing import Any

import pandas as pd

from judge_pipeline.analysis.audit.against_labels import Audit
from judge_pipeline.analysis.comparison.records import Comparison
from judge_pipeline.analysis.stats.intervals import Estimate
from judge_pipeline.analysis.summary.summary import Summary

CHANGE_FIELDS = ("pairs", "baseline_mean", "candidate_mean", "change")


def summary_frame(summary: Summary) -> pd.DataFrame:
    """One row per model and metric. Criteria appear as `criterion:<name>`, on 0 to 1."""
    rows = []
    for name, model in summary.models.items():
        metrics = {metric: figure for metric, figure in model if isinstance(figure, Estimate)}
        metrics |= {f"criterion:{criterion}": each.mean_score for criterion, each in model.criteria.items()}
        for row in _estimates(metrics):
            rows.append(row | {"model": name, "scored": metrics[row["metric"]].count, "total": model.total})
    return pd.DataFrame(rows)


def comparison_frame(comparison: Comparison | None) -> pd.DataFrame:
    """One row for the whole run, with the dimension `overall`, and then one per slice."""
    if comparison is None:
        return pd.DataFrame()
    parts: list[tuple[str, str, Any]] = [("overall", "", comparison)]
    parts += [(each.dimension, each.name, each) for each in comparison.slices]
    return pd.DataFrame(
        {"baseline_id": comparison.baseline_id, "dimension": dimension, "name": name, "verdict": str(part.verdict)}
        | {field: getattr(part, field) for field in CHANGE_FIELDS}
        | _interval(part.ci)
        for dimension, name, part in parts
    )


def audit_frame(audit: Audit) -> pd.DataFrame:
    """One row per metric."""
    metrics = {"accuracy": audit.accuracy, "kappa": audit.kappa, "spearman": audit.spearman}
    metrics[f"corrected_{audit.corrected.measure}"] = audit.corrected.estimate
    return pd.DataFrame(_estimates(metrics)).assign(labelled=audit.labelled)


def _estimates(metrics: Mapping[str, Estimate | None]) -> list[dict[str, Any]]:
    return [{"metric": name, "value": each.value} | _interval(each.ci) for name, each in metrics.items() if each]


def _interval(ci: tuple[float, float] | None) -> dict[str, Any]:
    return dict(zip(("ci_low", "ci_high"), ci or (None, None), strict=True))
