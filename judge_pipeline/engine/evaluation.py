"""What is concluded about a stored run. Each part is worked out once, for the assets and the CLI alike."""

from functools import cached_property
from typing import TYPE_CHECKING

from judge_pipeline.analysis.comparison.compare import compare
from judge_pipeline.analysis.comparison.records import Comparison
from judge_pipeline.analysis.gate import gate
from judge_pipeline.analysis.summary.summary import Summary, summarise
from judge_pipeline.engine.stores import Stores
from judge_pipeline.errors import ExitCode
from judge_pipeline.settings import GateOptions, LabelOptions
from judge_pipeline.store.records import JudgedRun, Run

if TYPE_CHECKING:
    from judge_pipeline.analysis.audit.against_labels import Audit


class Evaluation:
    def __init__(
        self,
        stores: Stores,
        run: Run,
        baseline: Run | None = None,
        options: GateOptions | None = None,
        labels: LabelOptions | None = None,
    ) -> None:
        """The options default to those that the run was launched with."""
        self.run = run
        self.baseline = baseline
        self.options = options or run.settings
        self.store = stores.of(run)
        self.baseline_store = stores.of(baseline) if baseline else None
        self._labels = labels or run.settings

    @cached_property
    def rows(self) -> JudgedRun:
        return self.store.frames.judged(self.run)

    @cached_property
    def summary(self) -> Summary:
        return summarise(self.rows, self.store.ledger.spending(self.run.id))

    @cached_property
    def comparison(self) -> Comparison | None:
        if not (self.baseline and self.baseline_store):
            return None
        baseline = self.baseline_store.frames.judged(self.baseline, "scores")
        return compare(baseline, self.rows, self.options)

    @cached_property
    def unusable_earlier(self) -> Run | None:
        """Without a baseline, the run that shows this is no first run, so that a gate has no excuse."""
        return None if self.baseline or self.run.accepted else self.store.runs.latest_earlier(self.run)

    @property
    def gate_code(self) -> ExitCode:
        """Anything but OK only with `fail_on_regression`."""
        return (
            gate(self.comparison, self.options).exit_code
            if self.comparison and self.options.fail_on_regression
            else ExitCode.OK
        )

    def record(self, failed_its_gate: bool) -> None:
        """Store whether the run regressed, and whether it may serve as a baseline. Only a comparison clears a mark."""
        found = self.comparison
        if found or not self.run.regressed:
            regressed = found is not None and gate(found, self.options).exit_code is ExitCode.REGRESSION
            accepted = not (regressed or failed_its_gate or self.run.shortfall)
            self.store.runs.update(self.run.id, regressed=regressed, accepted=accepted)

    @cached_property
    def audit(self) -> "Audit | None":
        if not self._labels.labels:
            return None
        from judge_pipeline.analysis.audit.against_labels import audit
        from judge_pipeline.analysis.audit.label_file import read_labels

        labels = read_labels(self._labels, self.run.kind, self.run.settings.encoding, self.run.settings.column)
        return audit(self.store.frames.judged(self.run, "explanations"), labels)
