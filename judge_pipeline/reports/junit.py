"""The gate as JUnit XML, which most CI systems can show. Only what was shown to hold is a pass."""

from collections import Counter
from collections.abc import Iterator
from typing import Literal, NamedTuple
from xml.etree import ElementTree

from judge_pipeline.analysis.comparison.records import Conclusion
from judge_pipeline.analysis.gate import gate
from judge_pipeline.errors import ExitCode
from judge_pipeline.files import atomic_text
from judge_pipeline.reports.contents import NO_BASELINE, Report
from judge_pipeline.reports.sections.comparison import mean_change, spoken
from judge_pipeline.reports.sections.wording import counted
from judge_pipeline.reports.terminal import plain
from judge_pipeline.store.records import Status

Result = Literal["passed", "failure", "error", "skipped"]
GATE = "no regression"
GATE_RESULTS: dict[ExitCode, Result] = {ExitCode.OK: "passed", ExitCode.REGRESSION: "failure"}
SLICE_RESULTS: dict[Conclusion, Result] = {Conclusion.REGRESSION: "failure", Conclusion.INSUFFICIENT_DATA: "skipped"}


class Case(NamedTuple):
    name: str
    result: Result
    message: str


def write_junit(path: str, report: Report) -> None:
    """Names hold no run id, so that CI can follow a case from build to build."""
    cases, name = [*_gate_cases(report), _completeness(report)], plain(report.run.experiment or "llm-judge")
    results = Counter(case.result for case in cases)
    counts = {"failures": results["failure"], "errors": results["error"], "skipped": results["skipped"]}
    totals = {"name": name, "tests": str(len(cases))} | {key: str(count) for key, count in counts.items()}
    root = ElementTree.Element("testsuites", totals)
    suite = ElementTree.SubElement(root, "testsuite", totals)
    for case in cases:
        element = ElementTree.SubElement(suite, "testcase", classname=name, name=plain(case.name))
        if case.result != "passed":
            ElementTree.SubElement(element, case.result, message=plain(case.message)).text = plain(case.message)
        lines = [case.message] if case.result == "passed" else []
        lines += [f"run: {report.run.id}", f"judge: {report.judge}"]
        ElementTree.SubElement(element, "system-out").text = "\n".join(map(plain, lines))
    ElementTree.indent(root)
    with atomic_text(path) as file:
        file.write(f'<?xml version="1.0" encoding="UTF-8"?>\n{ElementTree.tostring(root, "unicode")}\n')


def _gate_cases(report: Report) -> Iterator[Case]:
    if not report.comparison:
        yield Case(
            GATE, "error" if report.options.fail_on_regression and not report.first_run else "skipped", NO_BASELINE
        )
        return
    found, outcome = report.comparison, gate(report.comparison, report.options)
    result = GATE_RESULTS.get(outcome.exit_code, "error")
    subject = f" Subject: {found.subject}." if found.subject else ""
    yield Case(GATE, result, f"{outcome.reason}{subject} Mean against {found.baseline_id}: {mean_change(found)}.")
    for each in found.slices:
        name, figures = f"{GATE} in {each.label}", f"{counted(each.pairs, 'pair')}, mean {mean_change(each)}"
        if result == "error":
            yield Case(name, "skipped", f"The gate cannot tell: {figures}.")
        else:
            yield Case(name, SLICE_RESULTS.get(each.verdict, "passed"), f"{spoken(each.verdict)}: {figures}.")


def _completeness(report: Report) -> Case:
    run, summary, name = report.run, report.summary, "run is complete"
    if run.shortfall:
        return Case(name, "failure", run.shortfall)
    counts = f"{summary.ok:,} of {summary.rows:,} rows are judged"
    if run.status is Status.STOPPED_EARLY:
        return Case(name, "skipped", f"{counts}: the run was stopped early.")
    return Case(name, "passed", counts + (f", and {summary.skipped:,} skipped as invalid." if summary.skipped else "."))
