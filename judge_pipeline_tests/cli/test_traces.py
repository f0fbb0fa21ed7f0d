"""Conversations, images and datasets of several files, by what reaches the judge."""

import json
import random
import re
from pathlib import Path

import fsspec
import pytest

from judge_pipeline_tests.support.commands import llm_judge, read_csv, write_jsonl
from judge_pipeline_tests.support.conversations import DOT, DOT_URL, FORMATS, PARTS, assistant, called, user
from judge_pipeline_tests.support.judge_server import OUTPUT, error

PRICES = ("--input-price", 10, "--output-price", 0)


def batch(*arguments, code=0):
    return llm_judge("batch", "--experiment", "qa", "--input", *arguments, code=code)


def gate(*arguments, code):
    return batch(*arguments, "--baseline", "qa/v1", "--fail-on-regression", "--json", code=code).json


def stored_bytes():
    return b"".join(path.read_bytes() for path in Path(".llm_judge").iterdir() if path.is_file())


def write_images(count=1):
    picture = {"type": "image_url", "image_url": {"url": DOT_URL}}
    rows = (
        {"messages": [user([{"type": "text", "text": f"Door {n}?"}, picture]), assistant("Green.")]}
        for n in range(count)
    )
    return write_jsonl("doors.jsonl", rows)


def test_a_wrong_tool_call_behind_the_same_last_sentence_fails_the_gate(server):
    for name, tool, result in (("v1", "cancel_order", "done (worth 9)"), ("v2", "close_account", "error (worth 1)")):
        traces = [[*called(tool, result, order=n), assistant("Your order is cancelled.")] for n in range(8)]
        write_jsonl(f"{name}.jsonl", [{"query": [user(f"Cancel {n}.")], "response": traces[n]} for n in range(8)])
    criteria = ("--criteria", "Task Completion,Tool Use")
    batch("v1.jsonl", *criteria)
    assert gate("v2.jsonl", *criteria, code=1)["reused"] == 0
    assert "close_account" in OUTPUT.search(server.calls[-1].prompt)[2]
    assert "Were the right tools called" in server.calls[-1].body["messages"][0]["content"]


def test_every_part_of_every_format_reaches_the_judge_and_none_is_stored(server):
    seeded = random.Random(0)
    planted = [{part: f"planted{seeded.getrandbits(64)}" for part in PARTS} for _ in FORMATS]
    batch(write_jsonl("all.jsonl", [{"messages": write(t)} for write, t in zip(FORMATS, planted, strict=True)]))
    for texts in planted:
        assert any(all(text in call.prompt for text in texts.values()) for call in server.calls)
    assert b"planted" not in stored_bytes()


def test_a_reference_is_matched_with_the_last_words_of_a_trace(server):
    row = {"prompt": "Largest planet?", "output": [*called("search"), assistant("Jupiter")], "reference": "Jupiter"}
    assert batch(write_jsonl("a.jsonl", [row]), "--json").json["exact_match"] == 1


def test_a_column_of_the_traces_serves_as_their_labels(server):
    def trace(n):
        return [user(f"Book {n}."), *called("book", f"(worth {2 + 7 * (n % 2)})"), assistant("Done."), user("Bye")]

    write_jsonl("a.jsonl", [{"task_id": n, "reward": float(n % 2), "traj": trace(n)} for n in range(12)])
    batch("a.jsonl", "--grade", "conversation")
    audit = llm_judge("experiments", "audit", "qa/a", "--labels", "a.jsonl", "--label-column", "reward", "--json").json
    assert (audit["labelled"], audit["spearman"]) == (12, pytest.approx(1))


def test_an_image_goes_as_an_image_and_counts_in_the_estimate_and_the_cap(server):
    plan = batch(write_images(), "--dry-run", "--json", *PRICES).json
    assert plan["estimated_input_tokens"] > 1500
    batch("doors.jsonl", "--max-cost", 0.1, *PRICES, code=3)
    assert server.calls == []
    batch("doors.jsonl")
    assert server.calls[0].images == [DOT_URL]
    assert DOT not in server.calls[0].prompt
    assert DOT.encode() not in stored_bytes()


def test_a_judge_that_takes_no_images_stops_the_run(server):
    server.script = lambda call: error(500, "image input is not supported")
    assert "cannot take images" in batch(write_images(50), "--workers", 2, code=2).err
    assert len(server.calls) <= 2
    assert "cannot take images" in batch("doors.jsonl", "--provider", "mock", code=2).err


def test_rows_without_a_reference_are_judged_without_one_and_each_mean_has_its_count(server):
    rows = [{"prompt": "2 + 2?", "output": "4", "reference": "4"}, {"prompt": "A haiku", "output": "Rain"}]
    printed = batch(write_jsonl("a.jsonl", rows), "--output", "out.csv").out
    rubrics = {"REFERENCE" in call.prompt: call.body["messages"][0]["content"] for call in server.calls}
    assert "against the REFERENCE" in rubrics[True]
    assert "against the REFERENCE" not in rubrics[False]
    assert re.search(r"exact match: 100.0% .* on 1 of 2 rows", printed)
    assert [(row["ok"], row["token_f1"]) for row in read_csv("out.csv")] == [("True", "1.0"), ("True", "")]
    summary = batch("a.jsonl", "--json").json
    assert (summary["token_f1"], summary["token_f1_scored"], summary["ok"]) == (1, 1, 2)


def test_runs_whose_references_differ_are_compared_on_what_they_share(server):
    """The judge is harsher without a reference, which says nothing about an output that has not changed."""
    server.script = lambda call: call.verdict().replace("8", "8" if "REFERENCE" in call.prompt else "6")
    rows = [{"id": n, "prompt": f"Task {n}", "output": "Same (worth 8)", "reference": "Same"} for n in range(40)]
    batch(write_jsonl("v1.jsonl", rows))
    rows = [row | {"reference": None} if row["id"] % 2 else row for row in rows]
    comparison = gate(write_jsonl("v2.jsonl", rows), code=0)["comparison"]
    assert (comparison["comparable"], comparison["pairs"], comparison["change"]) == (True, 40, 0)
    [claims] = [each for each in comparison["slices"] if each["dimension"] == "metric"]
    assert (claims["pairs"], claims["baseline_mean"]) == (20, 1)
    assert any("20 rows have a reference in only one" in note for note in comparison["notes"])
    gate(write_jsonl("v3.jsonl", [row | {"output": "(worth 1)"} if row["id"] % 2 else row for row in rows]), code=1)


def test_a_slice_of_any_column_fails_the_gate_at_no_call(server):
    def write(name, worths):
        languages = ["fr"] * 20 + ["en"] * 20
        rows = (
            {"id": n, "prompt": f"Task {n}", "output": f"(worth {worths[each]})", "language": each, "note": "PRIVATE"}
            for n, each in enumerate(languages)
        )
        return write_jsonl(f"{name}.jsonl", rows)

    batch(write("v1", {"fr": 8, "en": 5}))
    batch(write("v2", {"fr": 5, "en": 8}))
    calls = len(server.calls)
    found = gate("v2.jsonl", "--slice-by", "language", code=1)
    slices = [(each["dimension"], each["name"], each["verdict"]) for each in found["comparison"]["slices"]]
    assert slices == [("language", "fr", "regression"), ("language", "en", "improvement")]
    assert found["breakdowns"][0]["slices"]["fr"]["all"]["mean"] == pytest.approx(4 / 9)
    assert len(server.calls) == calls
    assert b"PRIVATE" not in stored_bytes()


def test_a_must_pass_column_that_is_added_to_a_judged_file_gates(server):
    rows = [{"prompt": f"Task {worth}", "output": f"(worth {worth})"} for worth in (9, 2)]
    batch(write_jsonl("a.jsonl", rows))
    batch(write_jsonl("a.jsonl", [row | {"must_pass": "x"} for row in rows]), code=1)
    assert len(server.calls) == 2


def test_the_same_outputs_can_regress_under_a_new_system_prompt(server):
    server.script = lambda call: call.verdict().replace("8", "2" if "Welsh" in call.prompt else "8")
    for name, system in (("v1", "Answer in English."), ("v2", "Answer in Welsh.")):
        write_jsonl(
            f"{name}.jsonl", [{"system": system, "prompt": f"Task {n}", "output": "(worth 8)"} for n in range(9)]
        )
    batch("v1.jsonl")
    assert gate("v2.jsonl", code=1)["comparison"]["pairs"] == 9


def test_a_deleted_slice_blocks_a_pass(server):
    rows = [{"id": n, "prompt": f"Task {n}", "output": "b", "tier": "gold" if n < 8 else "free"} for n in range(40)]
    batch(write_jsonl("v1.jsonl", rows), "--slice-by", "tier")
    found = gate(write_jsonl("v2.jsonl", rows[8:]), "--slice-by", "tier", "--min-coverage", 0.5, code=3)
    assert "tier 'gold'" in found["comparison"]["reason"]


@pytest.fixture
def answers():
    """Two models' files and their questions. `wordy` pads some answers, and the judge likes those."""
    write_jsonl("questions.jsonl", [{"id": n, "question": f"Task {n}", "category": "ab"[n % 2]} for n in range(60)])
    write_jsonl("terse.jsonl", [{"id": n, "output": "(worth 5)"} for n in range(60)])
    padded = ["(worth 9)" + " indeed" * 50, "(worth 5)"]
    write_jsonl("wordy.jsonl", [{"id": n, "output": padded[n % 2]} for n in range(60)])
    return "terse.jsonl", "--input", "wordy.jsonl", "--questions", "questions.jsonl"


def test_several_models_get_their_differences_and_a_table_by_category(server, answers):
    printed = batch(*answers, "--report", "report.html").out
    assert re.search(r"wordy - terse +60 +\+0\.222", printed)
    assert re.search(r"category +wordy +terse\n +a +0\.889 .*\(30\) +0\.444", printed)
    assert "Paired differences" in Path("report.html").read_text()
    assert "wordy - terse" in llm_judge("experiments", "report", "qa/terse+wordy").out
    assert "would be overwritten" in batch(*answers, "--output", "questions.jsonl", code=2).err


def test_against_a_model_gives_the_raw_and_the_controlled_win_rate(server, answers):
    wordy = batch(*answers, "--against", "terse", "--json").json["models"]["wordy"]
    assert (wordy["win_rate"], wordy["length_controlled_win_rate"]) == (0.75, pytest.approx(0.5, abs=0.02))
    assert wordy["length_controlled_win_rate_ci"][0] < 0.5 < wordy["length_controlled_win_rate_ci"][1]
    assert not any(name in json.dumps(call.body) for call in server.calls for name in ("wordy", "terse"))
    assert "length-controlled" in batch(*answers, "--against", "terse").out


def test_no_files_credentials_are_stored_or_shown(server, answers):
    urls = []
    for name in ("terse.jsonl", "wordy.jsonl", "questions.jsonl"):
        urls.append(f"memory://me:SECRET@signed/{name}")
        fsspec.filesystem("memory").pipe(urls[-1], Path(name).read_bytes())
    result = batch(urls[0], "--input", urls[1], "--questions", urls[2], "--report", "report.md")
    assert "SECRET" not in result.text + Path("report.md").read_text()
    assert b"SECRET" not in stored_bytes()


def test_validate_shows_the_first_row_in_the_terminal_only():
    write_jsonl("a.jsonl", [{"messages": [user("Lock the shed."), *called("lock"), assistant("Done.\x1b[2J")]}])
    printed = llm_judge("datasets", "validate", "a.jsonl").out
    assert "TASK\n    Lock the shed.\n  OUTPUT\n    assistant: [tool call 1] lock()" in printed
    assert "\x1b" not in printed
    assert "shed" not in llm_judge("datasets", "validate", "a.jsonl", "--json").text


@pytest.mark.parametrize(
    ("labels", "count"),
    [
        ("id;label\n1;4,5\n2;5\n3;1,5\n", 3),
        ("id,label\n1.0,4.5\n2.0,5.0\n3.0,1.5\n", 3),
        ("id,label\n1,n/a\n2,5\n3,1.5\n", 2),
    ],
)
def test_labels_as_spreadsheets_and_pandas_save_them(server, labels, count):
    batch(write_jsonl("a.jsonl", [{"id": n, "prompt": f"Task {n}", "output": "b"} for n in (1, 2, 3)]))
    Path("labels.csv").write_text(labels)
    audit = llm_judge("experiments", "audit", "qa/a", "--labels", "labels.csv", "--json").json
    assert audit["labelled"] == count
    Path("labels.csv").write_text("id;label\n1;1,250\n2;5\n")
    assert "--label-values" in llm_judge("experiments", "audit", "qa/a", "--labels", "labels.csv", code=2).err
