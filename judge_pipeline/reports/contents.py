"""Everything that a report says about one run, and the verdict that it opens with."""

from dataclasses import dataclass, field, replace

from judge_pipeline.analysis.audit.against_labels import Audit
from judge_pipeline.analysis.comparison.records import Comparison
from judge_pipeline.analysis.gate import gate
from judge_pipeline.analysis.summary.summary import Summary
from judge_pipeline.reports.sections.blocks import Section, Text, Tone
from judge_pipeline.reports.sections.comparison import TONES, comparison_section, spoken
from judge_pipeline.reports.sections.reasons import MovedReasons
from judge_pipeline.settings import GateOptions
from judge_pipeline.store.records import Run

NO_BASELINE = "There is no baseline, so nothing here says whether this run is better or worse than another."


def judges(*runs: Run | None) -> str:
    """One label, or the baseline's and then the run's."""
    return " -> ".join(dict.fromkeys(run.judge.label for run in runs if run))


@dataclass(frozen=True)
class Report:
    run: Run
    summary: Summary
    comparison: Comparison | None = None
    baseline: Run | None = None
    audit: Audit | None = None
    options: GateOptions = field(default_factory=GateOptions)
    first_run: bool = False
    """There is no baseline, and there could be none."""

    @property
    def name(self) -> str:
        return self.run.full_name

    @property
    def judge(self) -> str:
        return judges(self.baseline, self.run)

    @property
    def verdict(self) -> Section:
        """It looks like a pass only if the gate passed and the run is whole."""
        shortfall = self.run.shortfall
        unfinished = Text(shortfall, Tone.WARNING) if shortfall else None
        if not self.comparison:
            title, tone = ("Incomplete", Tone.WARNING) if shortfall else ("No baseline", Tone.PLAIN)
            return Section(title, [unfinished, Text(NO_BASELINE)], tone)
        found, outcome = self.comparison, gate(self.comparison, self.options)
        title, tone = spoken(found.verdict).capitalize(), TONES[found.verdict]
        caution = None
        if not found.comparable and not self.options.allow_incomparable:
            title, tone = "Not directly comparable", Tone.WARNING
        elif not found.comparable:
            caution = Text(f"The runs are not directly comparable: {'; '.join(found.differences)}.", Tone.WARNING)
        if outcome.passed:
            tone = Tone.WARNING if shortfall or caution else Tone.GOOD
        return Section(title, [Text(outcome.reason), caution, unfinished], tone)

    def comparison_section(self, reasons: MovedReasons | None = None) -> Section | None:
        """Without the note that the verdict has already made."""
        if not self.comparison:
            return None
        said = gate(self.comparison, self.options).reason
        notes = tuple(note for note in self.comparison.notes if note != said)
        return comparison_section(replace(self.comparison, notes=notes), self.options, reasons)
