"""The gate as JUnit XML, which most CI systems can show. Only what was shown to hold is a pass."""

from collections import Counter
from collections.abc import Iterator
from typing import Literal, NamedTuple
from xml.etree import ElementTree

from judge_pipeline.analysis.comparison.records import Conclusion
from judge_pipeline.analysis.gate.verdict import Result, Verdict
from judge_pipeline.files import atomic_text
from judge_pipeline.reports.contents import Report
from judge_pipeline.reports.sections.comparison import mean_change, spoken
from judge_pipeline.reports.sections.wording import counted
from judge_pipeline.reports.terminal import plain

Tag = Literal["passed", "failure", "error", "skipped"]
TAGS: dict[Result, Tag] = {
    Result.PASSED: "passed",
    Result.FAILED: "failure",
    Result.UNKNOWN: "error",
    Result.SKIPPED: "skipped",
}
SLICE_TAGS: dict[Conclusion, Tag] = {Conclusion.REGRESSION: "failure", Conclusion.INSUFFICIENT_DATA: "skipped"}


class TestCase(NamedTuple):
    name: str
    result: Tag
    message: str


def write_junit(path: str, report: Report) -> None:
    """Names hold no run id, so that CI can follow a case from build to build."""
    cases, name = list(_cases(report.verdict)), plain(report.run.experiment or "llm-judge")
    results = Counter(case.result for case in cases)
    counts = {"failures": results["failure"], "errors": results["error"]}
    totals = {"name": name, "tests": str(len(cases))} | {key: str(count) for key, count in counts.items()}
    root = ElementTree.Element("testsuites", totals)
    # Jenkins's schema allows `skipped` on a suite, and not on the root.
    suite = ElementTree.SubElement(root, "testsuite", totals, skipped=str(results["skipped"]))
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


def _cases(verdict: Verdict) -> Iterator[TestCase]:
    """A case for each check, and under the comparison one for each slice."""
    for check in verdict.checks:
        tag = "failure" if check.kind == "complete" and check.objects else TAGS[check.result]
        if not (check.kind == "baseline" and (found := verdict.comparison)):
            yield TestCase(check.name, tag, check.reason)
            continue
        subject = f" Subject: {found.subject}." if found.subject else ""
        yield TestCase(
            check.name, tag, f"{check.reason}{subject} Mean against {found.baseline_id}: {mean_change(found)}."
        )
        for each in found.slices:
            name, figures = f"{check.name} in {each.label}", f"{counted(each.pairs, 'pair')}, mean {mean_change(each)}"
            own = SLICE_TAGS.get(each.verdict, "passed")
            if tag == "error" or (own == "failure" and tag == "passed"):
                yield TestCase(name, "skipped", f"The gate did not go by it: {figures}.")
            else:
                yield TestCase(name, own, f"{spoken(each.verdict)}: {figures}.")
