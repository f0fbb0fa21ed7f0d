"""A report's rows, beside those of its baseline."""

from dataclasses import dataclass

from judge_pipeline.analysis.comparison.pairing import Pairing, pair
from judge_pipeline.reports.contents import Report
from judge_pipeline.store.records import JudgedRun
from judge_pipeline.store.store import Store


@dataclass(frozen=True)
class Paired:
    """A stored verdict has only the rows that moved most, so a report pairs the runs again."""

    judged: JudgedRun
    baseline: JudgedRun | None = None
    pairing: Pairing | None = None
    """None without a baseline, or if that has been deleted."""


def load_paired(report: Report, store: Store, baseline_store: Store | None) -> Paired:
    judged = store.frames.judged(report.run)
    if not (report.baseline and report.comparison):
        return Paired(judged)
    baseline = (baseline_store or store).frames.judged(report.baseline)
    return Paired(judged, baseline, pair(baseline, judged, report.options.subject))
