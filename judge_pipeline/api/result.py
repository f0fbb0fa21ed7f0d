"""What `evaluate`, `load` and `compare` return."""

import html
import warnings
from dataclasses import dataclass
from typing import TYPE_CHECKING

import pandas as pd

from judge_pipeline.analysis.comparison.records import Comparison
from judge_pipeline.analysis.gate import verdict as gate
from judge_pipeline.analysis.summary.summary import Summary
from judge_pipeline.engine.evaluation import Evaluation
from judge_pipeline.flag_names import in_keywords
from judge_pipeline.judges.questions import Usage
from judge_pipeline.reports.frames import summary_frame
from judge_pipeline.reports.publish import report_of, result_sections
from judge_pipeline.reports.results import result_frame
from judge_pipeline.reports.sections.blocks import Section
from judge_pipeline.reports.sections.comparison import comparison_section
from judge_pipeline.reports.sections.reasons import moved_reasons, worst_rows_section
from judge_pipeline.reports.sections.summary import brief_summary_section
from judge_pipeline.reports.sections.verdict import verdict_line
from judge_pipeline.reports.terminal import as_lines

if TYPE_CHECKING:
    from judge_pipeline.analysis.audit.against_labels import Audit

ROWS_SHOWN = 10


@dataclass(frozen=True, eq=False, repr=False)
class Result:
    """A run's rows, summary and verdict. It holds no connection, and a notebook displays it as a table."""

    run_id: str
    rows: pd.DataFrame
    """The columns of the result file. From `evaluate`, it has the index of the DataFrame that was given."""
    summary: Summary
    """The figures of `--json`, such as `summary.models["all"].mean_score.value`."""
    gate: gate.Verdict
    """Each check of the gate, with its reason."""
    audit: "Audit | None"
    """The judge measured against the `labels`, if there are any."""
    _text: str
    _evidence: str

    @property
    def verdict(self) -> str | None:
        """`regression`, `improvement`, `no_significant_change` or `insufficient_data`. None without a baseline."""
        return self.gate.conclusion

    @property
    def passed(self) -> bool:
        """Whether every row was scored and no check of the gate objects, whatever `fail_on_regression` says."""
        return self.gate.passed

    @property
    def comparison(self) -> Comparison | None:
        """The comparison with the baseline, if there is one."""
        return self.gate.comparison

    def assert_passed(self) -> None:
        """Raise `AssertionError`, with the verdict and the worst rows, unless the run passed.

        Example:
            def test_answers():
                jp.evaluate(answers(), criteria=["Correctness"], min_score=0.8).assert_passed()
        """
        __tracebackhide__ = True
        if not self.passed:
            raise AssertionError(f"{in_keywords(verdict_line(self.gate))}\n\n{self._evidence}")
        if self.gate.deciding[0].result is gate.Result.SKIPPED:
            warnings.warn("No score can fail this run. Give it a baseline, min_score or must_pass rows.", stacklevel=2)

    def __repr__(self) -> str:
        return self._text

    def _repr_html_(self) -> str:
        """The summary, and then the first rows."""
        rows = self.rows.filter(regex=r"^(id|ok|error|overall_winner)$|_(score|choice)(_[ab])?$")
        tables = [
            summary_frame(self.summary).to_html(index=False, float_format="{:.3f}".format, na_rep=""),
            rows.to_html(max_rows=ROWS_SHOWN, float_format="{:.3g}".format, na_rep=""),
        ]
        title = html.escape(f"{self.run_id}, judged by {self.summary.judge}")
        outcome = html.escape(in_keywords(verdict_line(self.gate)))
        return f'<div class="tex2jax_ignore mathjax_ignore"><b>{title}</b><p>{outcome}</p>{"".join(tables)}</div>'


def result_of(
    evaluation: Evaluation, verdict: gate.Verdict, spent: Usage | None = None, index: "pd.Index | None" = None
) -> Result:
    """Read all that a result shows while the store is open. `index` has a label for each position."""
    rows = result_frame(evaluation.run, evaluation.store)
    figures = brief_summary_section(evaluation.run, evaluation.summary, spent)
    return Result(
        run_id=evaluation.run.id,
        rows=rows if index is None else rows.set_axis(index.take(rows.index.to_numpy())),
        summary=evaluation.summary,
        gate=verdict,
        audit=report_of(evaluation, verdict).audit,
        _text=in_keywords(as_lines(*result_sections(evaluation, verdict, spent))),
        _evidence="" if verdict.passed else as_lines(figures, _worst_rows(evaluation, verdict)),
    )


def _worst_rows(evaluation: Evaluation, verdict: gate.Verdict) -> Section:
    """Those that fell most or, if none fell, those that scored lowest."""
    found, baseline = verdict.comparison, evaluation.baseline(verdict)
    if found and found.regressed and baseline:
        return comparison_section(found, moved_reasons(found, evaluation.store, evaluation.stores.of(baseline)))
    return worst_rows_section(evaluation.rows, evaluation.store)
