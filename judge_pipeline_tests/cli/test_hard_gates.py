from pathlib import Path

import pytest

from judge_pipeline_tests.support.commands import llm_judge, write_config, write_jsonl, write_rows
from judge_pipeline_tests.support.judge_server import error


def judge(rows, *flags, code):
    rows = [{"id": f"r{n}", "prompt": f"Task {n}", **row} for n, row in enumerate(rows)]
    return llm_judge("batch", "--input", write_jsonl("rows.jsonl", rows), "--experiment", "qa", *flags, code=code)


def worth(score, **columns):
    return {"response": f"(worth {score})", **columns}


def test_a_low_score_fails_even_against_a_baseline_that_is_as_low(server):
    llm_judge("benchmark", write_rows("v1.jsonl", [2] * 10), "--experiment", "qa")
    printed = judge([worth(2)] * 10, "--baseline", "qa/v1", "--min-score", 0.8, "--junit", "junit.xml", code=1).out
    assert printed.endswith("(below the minimum score). The mean overall score is below the minimum of 0.8: 0.111.\n")
    assert Path("junit.xml").read_text().count("<failure") == 1
    assert llm_judge("experiments", "report", "qa/rows").out.startswith("## Below the minimum score")


def test_each_model_is_held_to_each_minimum(server):
    server.script = lambda call: call.verdict().replace("9", "4", 1)
    rows = [worth(10, model="good")] * 8 + [worth(9, model="unsafe")] * 2
    judge(rows, "--criteria", "Safety,Tone", "--min-score", 0.6, "--min-score", "tone=0.88", code=0)
    config = write_config(criteria="Safety,Tone", min_score={"Safety": 0.8})
    assert "minimum of 0.8: 0.333 of unsafe." in judge(rows, "--config", config, code=1).out


def test_a_mean_is_not_rounded_up_to_its_minimum(server):
    assert "minimum of 0.667: 0.6667." in judge([worth(7)] * 5, "--min-score", 0.667, code=1).out


@pytest.mark.parametrize(("scored", "code"), [(10, 3), (6, 3), (1, 1)])
def test_with_half_the_rows_unscored_a_minimum_fails_only_if_nothing_could_save_it(server, scored, code):
    server.script = lambda call: error(400) if "(worth 5)" in call.prompt else None
    gate = judge([worth(scored), worth(5)] * 5, "--min-score", 0.7, "--json", code=code).json["gate"]
    assert [check["result"] for check in gate["checks"]] == ["skipped", "unknown" if code == 3 else "failed", "unknown"]


@pytest.mark.parametrize(
    ("minimum", "words"), [("8", "on 0 to 1"), ("Safety=0.9", "It scores Helpfulness"), ("x", "min_score")]
)
def test_a_bad_minimum_is_refused_before_any_call(server, minimum, words):
    assert words in judge([worth(7)], "--min-score", minimum, code=2).err
    assert not server.calls


def test_a_must_pass_row_gates_by_being_there(server):
    rows = [worth(10)] * 10 + [worth(5)]
    judge(rows, code=0)
    rows[10] = worth(5, must_pass="yes")
    assert "1 of 1 must_pass rows missed the pass mark of 0.5: r10 (0.444)." in judge(rows, code=1).out
    judge(rows, "--sample", 2, code=1)
    judge(rows, "--pass-mark", 0.4, code=0)
    assert len(server.calls) == 11


def test_a_must_pass_row_without_a_score_cannot_pass(server):
    rows = [worth(10)] * 3 + [worth(10, must_pass=True, prompt="")]
    assert "No score for 1 of 1 must_pass rows: r3." in judge(rows, "--skip-invalid", code=3).out


def test_of_a_pair_the_subject_must_pass(server):
    rows = [{"output_a": "(worth 2)", "output_b": "(worth 9)", "must_pass": True}]
    judge(rows, code=1)
    judge(rows, "--subject", "B", code=0)


@pytest.mark.parametrize(("subject", "code"), [("ours", 0), ("theirs", 1), ("a", 0), ("B", 1)])
def test_of_a_pair_the_subject_is_held_to_the_minimum(server, subject, code):
    rows = [{"model_a": "ours", "model_b": "theirs", "output_a": "(worth 9)", "output_b": "(worth 2)"}] * 5
    printed = judge(rows, "--min-score", 0.6, "--subject", subject, code=code).out
    assert ("0.111 of theirs." if code else "is 0.889 of ours, and meets") in printed


def test_a_subject_that_is_in_no_must_pass_row_has_not_passed_them(server):
    pair = {"output_a": "(worth 9)", "output_b": "(worth 9)"}
    rows = [pair | {"model_a": "ours", "model_b": "x"}, pair | {"model_a": "y", "model_b": "x", "must_pass": True}]
    judge(rows, "--subject", "ours", code=3)


def test_a_mistyped_subject_is_refused_before_any_call(server):
    rows = [{"model_a": "ours", "model_b": "theirs", "output_a": "Yes", "output_b": "No"}]
    assert "one of: A, B, ours, theirs." in judge(rows, "--subject", "our", code=2).err
    assert not server.calls


@pytest.mark.parametrize("ids", [(), ("--column", "id=")])
def test_rows_that_a_sample_has_only_because_they_must_pass_are_in_no_mean(server, ids):
    def sampled(rows, *flags, code):
        return judge(rows, "--sample", 20, "--json", *ids, *flags, code=code).json

    plain = [worth(10)] * 40 + [worth(5)] * 160
    marked = [worth(10, must_pass=True)] * 40 + plain[40:]
    expected = sampled(plain, "--min-score", 0.7, "--run-name", "v1", code=1)
    found = sampled(marked, "--min-score", 0.7, "--run-name", "v2", code=1)
    assert (found["models"], found["gate"]["reasons"]) == (expected["models"], expected["gate"]["reasons"])
    assert found["ok"] == 20 + found["undrawn"] > 40
    assert llm_judge("experiments", "runs").out.count(f"{found['models']['all']['mean_score']:.3f}") == 2

    v2 = found["run_id"]
    changed = sampled([worth(9, must_pass=True)] * 40 + plain[40:], "--baseline", v2, code=0)["comparison"]
    assert (changed["pairs"], changed["changed"], changed["coverage"]) == (20, 40 - found["undrawn"], 1)


@pytest.mark.parametrize("last", [[], [worth(9)]], ids=["row deleted", "column lost"])
def test_a_version_cannot_drop_the_baselines_must_pass_row_unseen(server, last):
    rows, gate = [worth(9)] * 99, ("--baseline", "qa/v1", "--fail-on-regression")
    judge([*rows, worth(9, must_pass=True)], "--run-name", "v1", code=0)
    judge([*rows, worth(9, must_pass=True)], *gate, "--sample", 10, code=0)
    assert "no longer marks 1 of the baseline's must_pass rows: r99." in judge(rows + last, *gate, code=3).out
    llm_judge("experiments", "compare", "qa/v1", "qa/rows", "--fail-on-regression", "--min-coverage", 0)
    llm_judge("experiments", "accept", "qa/rows")
    judge(rows + last, *gate, code=0)
