"""Named baselines, the stored verdict, and what a gate prints."""

import re
import shlex
from pathlib import Path
from xml.etree import ElementTree

import pytest

from judge_pipeline_tests.support.commands import llm_judge, write_jsonl, write_rows
from judge_pipeline_tests.support.judge_server import completion

pytestmark = pytest.mark.slow

GATE = ("--baseline", "qa/answers", "--fail-on-regression")


def judge(worths, *flags, code=0, **columns):
    write_rows("answers.jsonl", worths, **columns)
    return llm_judge("batch", "--input", "answers.jsonl", "--experiment", "qa", *flags, code=code)


def test_a_run_that_failed_its_gate_is_no_baseline_until_it_is_accepted(server):
    judge([9] * 20)
    judge([3] * 20, *GATE, code=1)
    failed = judge([3] * 19 + [2], *GATE, "--json", code=1).json["run_id"]
    llm_judge("experiments", "accept", failed)
    assert "gate: passed (accepted)" in judge([3] * 19 + [2], *GATE).out
    assert judge([3] * 20, *GATE, "--json").json["comparison"]["baseline_id"] == failed


def test_recording_a_version_without_a_gate_makes_it_the_named_baseline(server):
    judge([9] * 20)
    judge([3] * 20, *GATE, code=1)
    judge([3] * 20)
    judge([3] * 19 + [4], *GATE)


def test_going_back_to_an_old_version_moves_the_name_back(server):
    for worth in (9, 3, 9):
        judge([worth] * 20)
    judge([4] * 20, *GATE, code=1)
    assert len(server.calls) == 60


@pytest.mark.parametrize("baseline", ["qa/main", "pinned"])
def test_another_model_behind_the_name_never_passes_and_the_printed_command_mends_it(server, baseline):
    def record(worths):
        llm_judge("batch", "--input", write_rows("main.jsonl", worths), "--experiment", "qa", "--run-name", "main")
        llm_judge("experiments", "pin", "qa/main")

    def lenient(call):
        return completion(
            re.sub(r"\d+(?=\})", lambda score: str(int(score[0]) + 3), call.verdict()), model="judge-2028"
        )

    record([6] * 200)
    server.script = lenient
    record([6] * 199 + [7])
    worse, gate = [4] * 100 + [6] * 99 + [7], ("--baseline", baseline, "--fail-on-regression")
    printed = judge(worse, *gate, code=3).out
    program, *arguments = shlex.split(re.search(r"`(.*)`", printed.splitlines()[-1])[1])
    assert program == "llm-judge"
    llm_judge(*arguments)
    assert "rows regressed: 100; rows improved: 0" in judge(worse, *gate, code=1).out


def test_no_reuse_mends_such_a_baseline_too(server):
    judge([6] * 20, "--run-name", "main")
    server.script = lambda call: completion(call.verdict(), model="judge-2028")
    judge([6] * 20, "--run-name", "main", "--no-reuse")
    judge([6] * 20, "--run-name", "main")
    judge([7] * 10 + [6] * 10, "--baseline", "qa/main", "--fail-on-regression")


def test_a_baseline_is_judged_afresh_only_from_its_own_dataset(server):
    judge([6] * 5)
    write_rows("answers.jsonl", [2] * 5)
    assert "--input" in llm_judge("experiments", "rejudge", "qa/answers", code=2).err
    llm_judge("experiments", "rejudge", "qa/answers", "--input", write_rows("copy.jsonl", [6] * 5))
    assert len(server.calls) == 10


def test_a_report_gives_the_runs_own_verdict_even_after_its_baseline_is_deleted(server):
    judge([9] * 80, "--run-name", "v1")
    judge([3] * 80, "--run-name", "v2", "--baseline", "qa/v1")
    for moved in ("80", "50"):
        printed = llm_judge("experiments", "report", "qa/v2", "--junit", "junit.xml").out
        assert printed.startswith("## Regression")
        assert ElementTree.parse("junit.xml").find(".//failure") is not None
        llm_judge("experiments", "report", "qa/v2", "--output", "report.html", "--fail-on-regression", code=1)
        assert Path("report.html").read_text().count("0.2222,") >= int(moved) - 1
        llm_judge("experiments", "delete", "qa/v1", code=0 if moved == "80" else 2)


def test_another_question_is_another_run_and_leaves_the_stored_verdict(server):
    judge([9] * 20)
    strict, lenient = judge([7] * 20, *GATE, "--json", code=1), judge([7] * 20, *GATE, "--min-effect", 0.5, "--json")
    assert (strict.json["verdict"], lenient.json["verdict"], len(server.calls)) == (
        "regression",
        "no_significant_change",
        40,
    )
    assert llm_judge("experiments", "show", strict.json["run_id"], "--json").json["verdict"] == "regression"


def test_a_pass_takes_fifteen_lines_and_ends_on_its_verdict(server):
    def version(worths):
        rows = [
            {"id": n, "prompt": f"Task {n}", "response": f"(worth {worth})", "reference": "Yes"}
            | {"model": f"m{n % 3}", "category": f"c{n % 4}"}
            for n, worth in enumerate(worths)
        ]
        return "batch", "--input", write_jsonl("answers.jsonl", rows), "--experiment", "qa", "--min-score", 0.5

    llm_judge(*version([7] * 40))
    printed = llm_judge(
        *version([6] * 20 + [8] * 20 + [1, 10]), *GATE, "--output", "out.csv", "--report", "report.html"
    )
    lines = printed.out.splitlines()
    assert len(printed.text.splitlines()) <= 15
    assert lines[-1].startswith("gate: passed (no significant change). The change of")
    assert {"  verdict: NO SIGNIFICANT CHANGE", "  rows regressed: 20; rows improved: 20"} <= set(lines)
    assert "Added rows: 40, 41, with a mean of 0.500." in printed.out
    assert printed.out.index("mean score") < printed.out.index("token F1")


def test_a_tiny_change_is_not_printed_as_none(server):
    judge([7] * 1000)
    assert "(change -0.0004, " in judge([6] * 4 + [7] * 996, *GATE).out
