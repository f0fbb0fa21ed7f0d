"""Whether a comparison lets a change ship. Without evidence it does not."""

from dataclasses import dataclass

from judge_pipeline.analysis.comparison.records import Comparison, Conclusion
from judge_pipeline.errors import ExitCode
from judge_pipeline.settings import GateOptions


@dataclass(frozen=True)
class Verdict:
    exit_code: ExitCode
    """What `--fail-on-regression` exits with."""
    reason: str

    @property
    def passed(self) -> bool:
        return self.exit_code is ExitCode.OK


def gate(comparison: Comparison, options: GateOptions) -> Verdict:
    """Comparability comes first: a drop under another judge is no evidence about the outputs."""
    if not comparison.comparable and not options.allow_incomparable:
        return Verdict(
            ExitCode.INCOMPLETE,
            f"The runs are not directly comparable, since they differ in {'; '.join(comparison.differences)}: "
            "judge both the same way, or pass --allow-incomparable.",
        )
    codes = {Conclusion.REGRESSION: ExitCode.REGRESSION, Conclusion.INSUFFICIENT_DATA: ExitCode.INCOMPLETE}
    return Verdict(codes.get(comparison.verdict, ExitCode.OK), comparison.reason)
