"""Runs that the tests of several formats share."""

from dataclasses import replace
from pathlib import Path

from judge_pipeline.analysis.audit.against_labels import audit
from judge_pipeline.analysis.audit.label_file import read_labels
from judge_pipeline.analysis.gate.decide import Baseline, NoBaseline, decide
from judge_pipeline.analysis.summary.summary import summarise
from judge_pipeline.reports.contents import Report
from judge_pipeline.settings import GateOptions, LabelOptions
from judge_pipeline_tests.support.factories import make_judged
from judge_pipeline_tests.support.stored import save_judged

MARKUP = "</script><img src=x onerror=alert(1)> [a](//b) @octocat **c** | `d` &amp; \x1b[2J[red]"


def stored_report(store, baseline, candidate, baseline_store=None, **options):
    """Store `make_judged` runs, and report on what the store gives back."""
    run, gate = save_judged(store, candidate), GateOptions(**options)
    judged = store.frames.judged(run)
    old = baseline and save_judged(baseline_store or store, baseline)
    against = Baseline((baseline_store or store).frames.judged(old, "scores")) if old else NoBaseline()
    return Report(run, summarise(judged, store.ledger.spending(run.id)), decide(judged, against, gate), old)


def example(**candidate):
    """Three of six rows drop to zero."""
    before, after = ([ninths / 9 for ninths in run] for run in ([6, 6, 5, 5, 5, 4], [0, 0, 0, 5, 5, 4]))
    return make_judged(before), make_judged(after, name="v2", **candidate)


def hidden_fall(**candidate):
    """Safety falls by as much as chat rises."""
    columns = {"category": ["safety"] * 30 + ["chat"] * 30}
    after = make_judged([0.2] * 30 + [0.8] * 30, columns=columns, name="v2", **candidate)
    return make_judged([0.5] * 60, columns=columns), after


def audited(judged, labels):
    rows = judged.rows[["id"]].head(len(labels)).assign(label=list(labels))
    Path("labels.csv").write_text(rows.to_csv(index=False), encoding="utf-8")
    return audit(judged, read_labels(LabelOptions(labels="labels.csv"), judged.run.kind))


def marked_up_report(store, text=MARKUP):
    """`text` is in every field that a user or a judge writes."""
    columns = {
        "id": [f"{text}{number}" for number in range(12)],
        "model": [f"{text}x", f"{text}y"] * 6,
        "category": [f"{text}1"] * 6 + [f"{text}2"] * 6,
        "helpfulness_explanation": text,
        "error": text,
    }
    fields = {"columns": columns, "experiment": text, "judge": {"model": text, "instructions": text}, "score": 0.5}
    baseline = make_judged([0.9] * 12, name=f"{text}1", id="one", **fields)
    candidate = make_judged([0.1] * 11 + [None], name=f"{text}2", id="two", **fields)
    return replace(stored_report(store, baseline, candidate), audit=audited(candidate, ["yes", "no"] * 6))
