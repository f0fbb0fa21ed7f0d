from xml.etree import ElementTree

import pytest

from judge_pipeline.reports.junit import write_junit
from judge_pipeline.reports.terminal import plain
from judge_pipeline.store.records import Status
from judge_pipeline_tests.reports.scenarios import MARKUP, hidden_fall, marked_up_report, stored_report
from judge_pipeline_tests.support.factories import make_judged

JENKINS = {
    "testsuites": (set(), {"name", "time", "tests", "failures", "errors"}),
    "testsuite": ({"name", "tests", "failures", "errors"}, {"skipped", "time", "timestamp"}),
    "testcase": ({"name"}, {"classname", "time"}),
    "system-out": (set(), set()),
} | dict.fromkeys(("failure", "error", "skipped"), (set(), {"type", "message"}))
"""The attributes that each element must have, and others that it may, by junit-10.xsd of Jenkins's xUnit plugin."""


def results(report):
    """Each case's result by name, once the totals are seen to match them and the attributes to suit Jenkins."""
    write_junit("gate.xml", report)
    for element in ElementTree.parse("gate.xml").iter():
        required, optional = JENKINS[element.tag]
        assert required <= set(element.keys()) <= required | optional
    suite = ElementTree.parse("gate.xml").find("testsuite")
    found = {case.get("name"): case[0].tag.replace("system-out", "passed") for case in suite}
    counts = [list(found.values()).count(result) for result in ("failure", "error", "skipped")]
    assert [int(suite.get(total)) for total in ("tests", "failures", "errors", "skipped")] == [len(found), *counts]
    return found


def test_a_regressed_slice_fails_itself_and_the_gate(store):
    assert results(stored_report(store, *hidden_fall())) == {
        "no regression": "failure",
        "no regression in category 'safety'": "failure",
        "no regression in category 'chat'": "passed",
        "run is complete": "passed",
    }


def test_under_another_judge_no_slice_passes_or_fails(store):
    found = results(stored_report(store, *hidden_fall(judge={"model": "other"})))
    assert list(found.values()) == ["error", "skipped", "skipped", "passed"]


@pytest.mark.parametrize(
    ("scores", "status", "expected"),
    [
        ([0.5] * 6, Status.COMPLETE, ["passed", "passed"]),
        ([0.5] * 5 + [None], Status.INCOMPLETE, ["error", "failure"]),
        ([None] * 6, Status.RUNNING, ["error", "failure"]),
        ([0.5] * 6, Status.STOPPED_EARLY, ["passed", "skipped"]),
    ],
)
def test_the_gate_passes_only_on_evidence(store, scores, status, expected):
    report = stored_report(store, make_judged([0.5] * 6), make_judged(scores, name="v2", status=status))
    assert list(results(report).values()) == expected


def test_without_a_baseline_only_a_hard_gate_can_pass_or_fail(store):
    found = results(stored_report(store, None, make_judged([0.5]), min_score=0.8))
    assert found == {"no regression": "skipped", "minimum overall score": "failure", "run is complete": "passed"}


def test_the_xml_is_valid_whatever_the_text(store):
    text = MARKUP + "]]>\x01\x0c\ufffe\uffff"
    assert f"no regression in category '{plain(text)}1'" in results(marked_up_report(store, text))
