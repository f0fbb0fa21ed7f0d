import asyncio
import json
import threading
from pathlib import Path

import pytest

from judge_pipeline_tests.support.commands import llm_judge, read_csv, started, wait_for, write_jsonl, write_rows
from judge_pipeline_tests.support.judge_server import completion, error


def record(name, worths, *flags, code=0):
    path = write_rows(f"{name}.jsonl", worths)
    return llm_judge("batch", "--input", path, "--experiment", "qa", "--json", *flags, code=code).json["run_id"]


def gate(*flags, code):
    return llm_judge("experiments", "compare", "qa/v1", "qa/v2", "--fail-on-regression", *flags, code=code)


def test_the_comparison_reads_as_documented(server):
    record("v1", [7, 7, 6, 6, 6, 5])
    record("v2", [1, 1, 1, 6, 6, 5])
    assert (
        "  mean: 0.574 -> 0.259 (change -0.315, 95% CI [-0.556, -0.093], bootstrap)\n"
        "  verdict: REGRESSION\n"
        "  rows regressed: 3; rows improved: 0\n"
        "    worse  r0: 0.667 -> 0.000\n"
    ) in gate(code=1).out
    llm_judge("experiments", "compare", "qa/v1", "qa/v2")
    gate("--min-effect", "0.4", code=0)


@pytest.mark.parametrize("failing", ["(worth 1)", "worth"], ids=["the worst rows", "all rows"])
def test_failed_rows_do_not_pass_the_gate(server, failing):
    record("v1", [8] * 20)
    server.script = lambda call: error(400) if failing in call.prompt else None
    record("v2", [1] * 4 + [9] * 16, code=3)
    assert gate("--json", code=3).json["verdict"] == "insufficient_data"


def test_a_run_that_was_cut_short_does_not_pass_the_gate(server):
    record("v1", [8] * 40)
    server.script = lambda call: error(402) if call.number > 60 else None
    record("v2", [9] * 40, "--baseline", "qa/v1", "--fail-on-regression", code=3)
    gate(code=3)


def test_emptied_outputs_fail_the_gate():
    for name, answer in (("v1", "A long and useful answer about the task"), ("v2", "")):
        rows = [{"prompt": f"Task {index}", "response": answer if index else "Kept"} for index in range(9)]
        path = write_jsonl(f"{name}.jsonl", rows)
        llm_judge("--provider", "mock", "batch", "--input", path, "--experiment", "qa")
    assert "not an LLM" in gate(code=1).out


def test_a_changed_judge_does_not_pass_the_gate(server):
    record("v1", [8] * 10)
    record("v2", [8] * 10, "--model", "cheaper")
    assert "model (judge -> cheaper)" in gate(code=3).out
    gate("--allow-incomparable", code=0)
    assert llm_judge("experiments", "agreement", "qa/v1", "qa/v2", "--json").json["rows"] == 10


def test_reuse_does_not_hide_that_another_model_answered(server):
    record("v1", [8] * 10)
    server.script = lambda call: completion(call.verdict(), model="judge-2028")
    for name in ("first try", "second try"):
        record("v2", [9] * 10, "--run-name", name, "--baseline", "qa/v1", "--fail-on-regression", code=3)


def test_a_sample_does_not_take_the_full_runs_name(server):
    full = record("v1", [8] * 20)
    record("v1", [8] * 20, "--sample", 5)
    assert llm_judge("experiments", "show", "qa/v1", "--json").json["run_id"] == full
    assert "The baseline is a sample" in llm_judge("experiments", "compare", "qa/v1-sample", "qa/v1").out


def test_another_launch_of_the_same_run_does_not_switch_off_this_ones_gate(server):
    record("v1", [9] * 10)
    release = threading.Event()
    server.script = lambda call: asyncio.to_thread(release.wait) if call.number == 10 else None
    gated = ("--experiment", "qa", "--workers", 1, "--baseline", "qa/v1", "--fail-on-regression", "--output", "a.csv")
    with started("llm-judge", "batch", "--input", write_rows("v2.jsonl", [2] * 10), *gated) as process:
        wait_for(lambda: len(server.calls) == 11)
        with started("llm-judge", "batch", "--input", "v2.jsonl", "--experiment", "qa") as ungated:
            wait_for(lambda: "baseline" not in llm_judge("experiments", "show", "qa/v2", "--json").json["settings"])
            release.set()
            assert (process.wait(), ungated.wait()) == (1, 0)
    assert len(read_csv("a.csv")) == 10


def test_one_instruction_over_many_contexts_is_many_tasks_that_survive_an_insertion(server):
    def rows(worths):
        return [{"prompt": "Sum up", "context": name, "response": f"(worth {worth})"} for name, worth in worths.items()]

    before = {f"Article {index}": index + 2 for index in range(8)}
    after = {"New": 10} | {name: worth - 1 for name, worth in before.items()}
    for name, worths in (("v1", before), ("v2", after)):
        llm_judge("batch", "--input", write_jsonl(f"{name}.jsonl", rows(worths)), "--experiment", "qa")
    found = gate("--json", code=1).json
    assert (found["tasks"], found["regressed"], found["added"]) == (8, 8, 1)


def test_batch_gates_against_the_pinned_run_and_tells_ci(server, monkeypatch):
    monkeypatch.setenv("GITHUB_STEP_SUMMARY", "step.md")
    llm_judge("experiments", "pin", record("v1", [8] * 10))
    record("v2", [2] * 10, "--baseline", "pinned", "--fail-on-regression", "--junit", "junit.xml", code=1)
    assert "<failure" in Path("junit.xml").read_text()
    assert Path("step.md").read_text().count("Regression: qa/v2") == 1


def test_a_baseline_named_like_the_run_is_never_the_run_itself(server):
    record("main", [8] * 10)
    for _ in range(2):
        record("main", [2] * 10, "--baseline", "qa/main", "--fail-on-regression", code=1)


def test_an_ambiguous_subject_is_asked_about_before_any_call(server):
    def pairs(name):
        rows = [{"prompt": f"Task {n}", "output_a": f"a {name}", "output_b": f"b {name}"} for n in range(6)]
        return "batch", "--input", write_jsonl(f"{name}.jsonl", rows), "--experiment", "qa"

    llm_judge(*pairs("v1"))
    assert "--subject" in llm_judge(*pairs("v2"), "--baseline", "qa/v1", code=2).err
    assert len(server.calls) == 6
    assert "subject: side B" in llm_judge(*pairs("v2"), "--baseline", "qa/v1", "--subject", "B").out


def test_runs_are_listed_shown_exported_and_deleted(server):
    assert "No runs yet" in llm_judge("experiments", "runs").out
    assert not Path(".llm_judge").exists()
    first, second = record("v1", [10] * 3), record("v2", [1] * 3)
    listed = llm_judge("experiments", "runs", "--experiment", "qa").out.splitlines()
    assert listed[1].split()[:5] == [first, "qa/v1", "complete", "3/3", "1.000"]
    assert llm_judge("experiments", "list", "--json").json == [
        {"experiment": "qa", "runs": 2, "latest": second, "pinned": None}
    ]
    assert "prompt version: 1" in llm_judge("experiments", "show", first[:7]).out
    assert "Type more of it" in llm_judge("experiments", "show", "qa-", code=2).err
    assert "would be overwritten" in llm_judge("experiments", "export", first, "--output", "v1.jsonl", code=2).err
    llm_judge("experiments", "export", first, "--output", "out.csv")
    assert [row["overall_score"] for row in read_csv("out.csv")] == ["1.0"] * 3
    llm_judge("experiments", "delete", first)
    assert first not in llm_judge("experiments", "runs").out


def test_reports_and_the_audit(server):
    Path("labels.csv").write_text("id,label\n" + "".join(f"r{n},{'yes' if n else 'no'}\n" for n in range(10)))
    record("v1", [9] * 10)
    record("v2", [2, 2] + [9] * 8, "--labels", "labels.csv")
    assert llm_judge("experiments", "audit", "qa/v2", "--json").json["accuracy"] == 0.9
    assert "--labels" in llm_judge("experiments", "audit", "qa/v1", code=2).err
    llm_judge("experiments", "report", "qa/v2", "--baseline", "qa/v1", "--output", "report.md")
    assert all(words in Path("report.md").read_text() for words in ("judge-scored", "kappa", "Reproducibility"))
    assert "Answer 0" in llm_judge("experiments", "report", "qa/v2", "--include-text").out


@pytest.mark.parametrize("suffix", ["csv", "json", "jsonl"])
def test_text_stays_text_in_result_files_and_the_terminal(server, suffix):
    nasty = '=HYPERLINK("x")\x1b[2J\u2028[bold]'
    server.script = lambda call: call.verdict(nasty)
    write_jsonl("rows.jsonl", [{"id": "@id", "model": nasty, "prompt": "Hi", "response": "Hello"}])
    result = llm_judge("batch", "--input", "rows.jsonl", "--output", f"out.{suffix}")
    assert "\x1b" not in result.text
    assert "[bold]" in result.out
    if suffix == "csv":
        [row] = read_csv("out.csv")
        assert (row["id"], row["model"], row["helpfulness_explanation"]) == ("'@id", f"'{nasty}", f"'{nasty}")
    else:
        text = Path(f"out.{suffix}").read_text()
        [row] = json.loads(text) if suffix == "json" else map(json.loads, text.splitlines())
        assert (row["id"], row["helpfulness_explanation"]) == ("@id", nasty)
