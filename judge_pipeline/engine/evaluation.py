"""What is concluded about a stored run. Each part is worked out once, for every output."""

from functools import cached_property
from typing import TYPE_CHECKING

from judge_pipeline.analysis.gate.decide import NoBaseline, decide
from judge_pipeline.analysis.gate.verdict import Result, Verdict
from judge_pipeline.analysis.summary.summary import Summary, summarise
from judge_pipeline.datasets.source import Source
from judge_pipeline.engine import history
from judge_pipeline.engine.stores import Stores
from judge_pipeline.settings import GateOptions, LabelOptions
from judge_pipeline.store.records import JudgedRun, Run, Status

if TYPE_CHECKING:
    from judge_pipeline.analysis.audit.against_labels import Audit


class Evaluation:
    def __init__(
        self,
        stores: Stores,
        run: Run,
        labels: LabelOptions | None = None,
        rows: JudgedRun | None = None,
        source: Source | None = None,
    ) -> None:
        """`labels` defaults to what the run was launched with. `rows` spares loading them. `source` has their text."""
        self.run = run
        self.source = source
        self._rows = rows
        self.stores = stores
        self.store = stores.of(run)
        self._labels = labels or run.settings

    @cached_property
    def rows(self) -> JudgedRun:
        return self._rows or self.store.frames.judged(self.run)

    @cached_property
    def summary(self) -> Summary:
        return summarise(self.rows, self.store.ledger.spending(self.run.id))

    @cached_property
    def audit(self) -> "Audit | None":
        return self.audit_against(None)

    def audit_against(self, other: Run | None) -> "Audit | None":
        """The audit, with the other run's judge measured on the same labels. None if there are no labels."""
        if not self._labels.labels:
            return None
        from judge_pipeline.analysis.audit.against_labels import audit
        from judge_pipeline.analysis.audit.label_file import read_labels

        labels = read_labels(self._labels, self.run.kind, self.run.settings)
        rival = self.stores.of(other).frames.judged(other, "explanations") if other else None
        return audit(self.store.frames.judged(self.run, "explanations"), labels, rival)

    def decide(self) -> Verdict:
        """This launch's verdict. It is decided once and stored: a final one is only read again."""
        run, stored = self.run, history.stored_verdict(self.run, self.store)
        if stored and stored.final and history.answers(stored, run):
            verdict = stored
        else:
            verdict = decide(self.rows, history.find_baseline(run, self.stores), run.settings)
        if run.waived:
            return verdict.waived()
        if run.status is Status.RUNNING:  # another launch is judging it, and will decide
            return verdict
        if verdict is stored or not (stored and stored.final):  # or another launch has just asked another question
            self._record(verdict)
        return verdict

    def own_verdict(self) -> Verdict:
        """The stored verdict. A run that has none, such as one that was killed, gets one that is not stored."""
        verdict = history.stored_verdict(self.run, self.store)
        if verdict is None:
            baseline = history.find_baseline(self.run, self.stores, wait=False)
            verdict = decide(self.rows, baseline, self.run.settings)
        return verdict.waived() if self.run.waived else verdict

    def verdict_against(self, baseline: Run | None, options: GateOptions) -> Verdict:
        """The answer to another question than the run was launched with. Nothing is stored."""
        against = history.baseline_from(baseline, self.stores) if baseline else NoBaseline()
        return decide(self.rows, against, options).by_coverage()

    def baseline(self, verdict: Verdict) -> Run | None:
        """None too if it has been deleted since."""
        return self.stores.main().runs.get(verdict.baseline_id) if verdict.baseline_id else None

    def _record(self, verdict: Verdict) -> None:
        """With what later runs need to know: whether this one may be their baseline."""
        run = self.run
        failed = [check.kind for check in verdict.checks if check.result is Result.FAILED]
        blocked = run.gated and bool(verdict.objections(run.settings.fail_on_regression))
        self.store.runs.conclude(
            run.id,
            verdict.model_dump_json(),
            verdict=verdict.label,
            baseline_id=verdict.baseline_id or run.baseline_id,
            regressed="baseline" in failed,
            blocked=blocked,
            accepted=not (failed or blocked or run.shortfall),
        )
