"""Everything that a report says about one run, and the verdict that it opens with."""

from dataclasses import dataclass

from judge_pipeline.analysis.audit.against_labels import Audit
from judge_pipeline.analysis.comparison.records import Comparison
from judge_pipeline.analysis.gate.verdict import Verdict
from judge_pipeline.analysis.summary.summary import Summary
from judge_pipeline.datasets.source import Source
from judge_pipeline.reports.sections.blocks import Section, Text, Tone
from judge_pipeline.reports.sections.verdict import tone_of
from judge_pipeline.settings import GateOptions
from judge_pipeline.store.records import Run


def judges(*runs: Run | None) -> str:
    """One label, or the baseline's and then the run's."""
    return " -> ".join(dict.fromkeys(run.judge.label for run in runs if run))


@dataclass(frozen=True)
class Report:
    run: Run
    summary: Summary
    verdict: Verdict
    baseline: Run | None = None
    """None too if it has been deleted since the verdict."""
    audit: Audit | None = None
    source: Source | None = None
    """Where the run's text is, if its launch is still at hand."""

    @property
    def name(self) -> str:
        return self.run.full_name

    @property
    def comparison(self) -> Comparison | None:
        return self.verdict.comparison

    @property
    def options(self) -> GateOptions:
        """Those that the verdict was decided under."""
        return GateOptions.model_validate_json(self.verdict.options or "{}")

    @property
    def judge(self) -> str:
        return judges(self.baseline, self.run)

    @property
    def opening(self) -> Section:
        """The verdict, with the reason of every check that has something to say."""
        verdict, tone = self.verdict, tone_of(self.verdict)
        others = [check for check in verdict.checks if check not in verdict.deciding and check.kind != "complete"]
        blocks = [Text(check.reason) for check in (*verdict.deciding, *others)]
        cautions = list(verdict.notes)
        if self.comparison and not self.comparison.comparable and verdict.label != "not directly comparable":
            cautions.append(f"The runs are not directly comparable: {'; '.join(self.comparison.differences)}.")
        blocks += [Text(caution, Tone.WARNING) for caution in cautions]
        return Section(verdict.label.capitalize(), blocks, Tone.WARNING if cautions and verdict.passed else tone)
