"""The verdict on a run: a list of checks, each of which passed, failed, could not tell, or did not apply."""

from enum import StrEnum
from typing import Literal

from judge_pipeline.analysis.comparison.records import Comparison
from judge_pipeline.analysis.record import Record
from judge_pipeline.errors import ExitCode


class Result(StrEnum):
    """From worst to best."""

    FAILED = "failed"
    UNKNOWN = "unknown"
    PASSED = "passed"
    SKIPPED = "skipped"


EXIT_CODES = {Result.FAILED: ExitCode.REGRESSION, Result.UNKNOWN: ExitCode.INCOMPLETE}


class Check(Record):
    name: str
    """The same from run to run, such as `no regression`."""
    kind: Literal["baseline", "hard", "complete"]
    """A check against the baseline sets the exit code only under `fail_on_regression`. The others always do."""
    result: Result
    label: str
    """What it found, in a few words."""
    reason: str

    @property
    def objects(self) -> bool:
        return self.result in EXIT_CODES


class Verdict(Record):
    checks: tuple[Check, ...]
    baseline_id: str | None = None
    comparison: Comparison | None = None
    notes: tuple[str, ...] = ()
    """What is worth knowing, and decides nothing."""
    options: str = ""
    """The gate's options that it was decided under."""

    @property
    def passed(self) -> bool:
        """Whether or not the run was asked to fail on a regression."""
        return not any(check.objects for check in self.checks)

    @property
    def deciding(self) -> list[Check]:
        """The checks that object, worst first. If none does, those of the gate that passed, or else were skipped."""
        order = list(Result)
        gate = [check for check in self.checks if check.objects or check.kind != "complete"]
        gate.sort(key=lambda check: order.index(check.result))
        return [check for check in gate if check.objects] or [check for check in gate if check.result is gate[0].result]

    @property
    def label(self) -> str:
        return self.deciding[0].label

    @property
    def reasons(self) -> list[str]:
        return [check.reason for check in self.deciding]

    @property
    def conclusion(self) -> str | None:
        """What `--json` gives as `verdict`: the comparison's, and None without a baseline."""
        return self.comparison.verdict.value if self.comparison else None

    @property
    def final(self) -> bool:
        """Whether it rests on a whole run and all its evidence, so that nothing later can change it."""
        whole = all(check.result is Result.PASSED for check in self.checks if check.kind == "complete")
        return whole and self.deciding[0].result in (Result.PASSED, Result.FAILED)

    def objections(self, fail_on_regression: bool) -> list[Check]:
        """The checks that fail a launch, worst first."""
        return [check for check in self.deciding if check.objects and (fail_on_regression or check.kind != "baseline")]

    def exit_code(self, fail_on_regression: bool) -> ExitCode:
        objections = self.objections(fail_on_regression)
        return EXIT_CODES[objections[0].result] if objections else ExitCode.OK

    def by_coverage(self) -> "Verdict":
        """For a comparison of stored runs, where `min_coverage` alone says how many rows may lack a score."""
        lenient = {"result": Result.SKIPPED}
        checks = [c.model_copy(update=lenient) if c.kind == "complete" and c.objects else c for c in self.checks]
        return self.model_copy(update={"checks": tuple(checks)})

    def waived(self) -> "Verdict":
        """As it reads once a person has accepted the run."""
        checks = [
            Check(**dict(check) | {"result": Result.PASSED, "label": "accepted", "reason": f"Accepted: {check.reason}"})
            if check.objects
            else check
            for check in self.checks
        ]
        return self.model_copy(update={"checks": tuple(checks)})
