"""What each asset holds for a run: its DataFrame, what the UI shows of it, and its checks."""

from collections.abc import Iterator
from dataclasses import dataclass, field
from typing import Any
from urllib.parse import quote

import dagster as dg
import pandas as pd

from judge_pipeline.analysis.comparison.records import WORSE_IN_JSON
from judge_pipeline.analysis.gate.verdict import Result, Verdict
from judge_pipeline.datasets.scan import Dataset
from judge_pipeline.defs.schemas import column_metadata, conformed
from judge_pipeline.engine.evaluation import Evaluation
from judge_pipeline.flag_names import in_config_keys
from judge_pipeline.reports.frames import audit_frame, comparison_frame, summary_frame
from judge_pipeline.reports.markdown import to_markdown
from judge_pipeline.reports.sections.blocks import Section, Text
from judge_pipeline.reports.sections.comparison import comparison_section
from judge_pipeline.reports.sections.reasons import moved_reasons, worst_rows_section
from judge_pipeline.reports.sections.summary import summary_section
from judge_pipeline.reports.sections.trust import audit_section
from judge_pipeline.reports.sections.verdict import verdict_line
from judge_pipeline.store.records import Run

ERROR, WARN = dg.AssetCheckSeverity.ERROR, dg.AssetCheckSeverity.WARN
DESCRIPTIONS = {
    "dataset": "One row per row of the dataset: its id, models, category and hashes. The text stays where it was.",
    "judged_rows": "One row per row of the dataset: its scores and the judge's explanations, or why it has none.",
    "run_summary": "One row per model and metric: its mean with a 95% interval, and how many rows stand behind it.",
    "audit": "One row per measure of agreement between the judge and people's labels. Empty without `labels`.",
    "comparison": "The verdict. One row for the run and one per slice: the change from the baseline and its interval.",
}
CHECKS = {
    "dataset": {"valid_rows": "Every row passes the pandera schema for rows."},
    "judged_rows": {"all_rows_judged": "No row failed or is still waiting."},
    "comparison": {
        "no_regression": "The run is no worse than its baseline. It blocks only with fail_on_regression.",
        "hard_gates": "Every model meets min_score, and every must_pass row passes.",
        "rests_on_all_rows": "The verdict is that of a finished run.",
    },
}
ROW_COUNT = "dagster/row_count"
NOT_BLOCKING = "all_rows_judged"
"""So that a run with failed rows still gets its summary, its verdict and its reports."""


@dataclass(frozen=True)
class Made:
    asset: str
    run: Run
    rows: pd.DataFrame
    facts: dict[str, Any]
    checks: list[dg.AssetCheckResult] = field(default_factory=list)
    description: str | None = None

    @property
    def metadata(self) -> dict[str, Any]:
        figures = {name: round(value, 4) if isinstance(value, float) else value for name, value in self.facts.items()}
        known = {name: value for name, value in figures.items() if value is not None}
        return known | {"run": self.run.id, ROW_COUNT: len(self.rows)}

    @property
    def objections(self) -> list[str]:
        """Why the checks block what comes after this asset, if they do."""
        blocking = (each for each in self.checks if each.severity is ERROR and each.check_name != NOT_BLOCKING)
        return [each.description or "" for each in blocking if not each.passed]

    def output(self, name: str = "result") -> dg.Output[pd.DataFrame]:
        frame = conformed(self.asset, self.rows, self.run.id)
        return dg.Output(frame, name, metadata=self.metadata | column_metadata(self.asset, frame))

    def events(self) -> Iterator[dg.AssetMaterialization | dg.AssetCheckEvaluation]:
        """For a maker that is not the asset's own step: the run's partition, and for the verdict its experiment."""
        key, partition = dg.AssetKey(self.asset), self.run.id
        if self.asset != "dataset" or not self.objections:
            yield dg.AssetMaterialization(key, self.description, self.metadata, partition)
        for each in self.checks:
            details = {"severity": each.severity, "description": each.description, "partition": partition}
            yield dg.AssetCheckEvaluation(key, each.check_name or "", each.passed, **details)  # type: ignore[arg-type]

    def experiment_event(self) -> dg.AssetMaterialization:
        """The verdict again, for its experiment's history, which plots every number in it."""
        link = dg.MetadataValue.url(f"/assets/comparison?view=partitions&partition={quote(self.run.id)}")
        facts = {name: value for name, value in self.metadata.items() if name != ROW_COUNT} | {"partition": link}
        return dg.AssetMaterialization(experiment_key(self.run.experiment or ""), self.description, facts)


def experiment_key(experiment: str) -> dg.AssetKey:
    """An experiment's place in the catalog."""
    return dg.AssetKey([experiment, "comparison"])


def made_dataset(run: Run, dataset: Dataset) -> Made:
    facts = {
        "file": dg.MetadataValue.text(dataset.path),
        "kind": str(dataset.kind),
        "fingerprint": dataset.fingerprint,
        "columns": dataset.columns,
        "ignored columns": ", ".join(dataset.ignored) or "none",
        "duplicates": dataset.duplicates,
    }
    problems = [f"{dataset.path} has invalid rows:", *dataset.errors] if dataset.errors else dataset.warnings
    check = _check("valid_rows", not dataset.errors, "\n".join(problems) or "No problems.")
    return Made("dataset", run, dataset.manifest, facts, [check])


def made_judged_rows(evaluation: Evaluation) -> Made:
    run = evaluation.run
    facts = {"judged": run.ok, "failed": run.failed, "status": str(run.status), "judge": run.judge.label}
    check = _check("all_rows_judged", not run.shortfall, run.shortfall or f"{run.ok:,} rows are judged.")
    return Made("judged_rows", run, evaluation.rows.rows, facts, [check])


def made_summary(evaluation: Evaluation) -> Made:
    run, summary = evaluation.run, evaluation.summary
    facts = {
        "judge": run.judge.label,
        "summary": _markdown(summary_section(run, summary)),
        "worst rows": _markdown(worst_rows_section(evaluation.rows, evaluation.store)),
    }
    figures = {"score": run.score, "calls": summary.calls, "reused": summary.reused, "cost": summary.cost}
    return Made("run_summary", run, summary_frame(summary), facts | figures)


def made_audit(evaluation: Evaluation) -> Made:
    if not (found := evaluation.audit):
        return Made("audit", evaluation.run, pd.DataFrame(), {"audit": "The run has no labels."})
    frame = audit_frame(found)
    figures = dict(zip(frame["metric"], frame["value"], strict=True))
    return Made("audit", evaluation.run, frame, {"audit": _markdown(audit_section(found))} | figures)


def made_comparison(evaluation: Evaluation, verdict: Verdict) -> Made:
    run, found, gating = evaluation.run, verdict.comparison, evaluation.run.settings.fail_on_regression
    facts = {"verdict": verdict.label, "reason": in_config_keys(" ".join(verdict.reasons)), "name": run.full_name}
    facts |= {"judge": run.judge.label, "score": run.score, "full report": _full_report(run)}  # type: ignore[dict-item]
    details: dict[str, Any] = {}
    if found:
        reasons = moved_reasons(found, evaluation.store, evaluation.stores.main(), count=WORSE_IN_JSON)
        section = _markdown(
            comparison_section(found, reasons), Section("", [Text(f"Full report: {_full_report(run)}")])
        )
        details = {"baseline": found.baseline_id, "change": found.change, "comparison": section}
    checks = []
    for name, kind in zip(CHECKS["comparison"], ("baseline", "hard", "complete"), strict=True):
        own = [check for check in verdict.checks if check.kind == kind]
        unused_gate = gating and kind == "baseline" and own[0].result is Result.SKIPPED
        passed = not (unused_gate or any(check.objects for check in own))
        severity = ERROR if any(check.kind == kind for check in verdict.objections(gating)) else WARN
        checks.append(_check(name, passed, " ".join(check.reason for check in own) or "There are none.", severity))
    line = in_config_keys(verdict_line(verdict, enforced=bool(verdict.exit_code(gating))))
    return Made("comparison", run, comparison_frame(found), facts | details, checks, line)


def _full_report(run: Run) -> str:
    if run.settings.report or not run.experiment:
        return run.settings.report or "set `report` to a .html file"
    return f"llm-judge experiments report {run.id} --output report.html"


def _check(name: str, passed: bool, text: str, severity: dg.AssetCheckSeverity = ERROR) -> dg.AssetCheckResult:
    return dg.AssetCheckResult(check_name=name, passed=passed, description=in_config_keys(text), severity=severity)


def _markdown(*sections: Section) -> dg.MetadataValue[str]:
    return dg.MetadataValue.md(to_markdown(*sections))
