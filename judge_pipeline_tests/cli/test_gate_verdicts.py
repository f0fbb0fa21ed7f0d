"""Versions that the gate must judge rightly, through `llm-judge batch` and the loopback judge."""

import json

import pytest

from judge_pipeline_tests.support.commands import llm_judge, write_jsonl
from judge_pipeline_tests.support.judge_server import completion

pytestmark = pytest.mark.slow

pytestmark = pytest.mark.usefixtures("server")


def rows_of(worths, **columns):
    return [
        {"id": f"r{index}", "prompt": f"Task {index}", "response": f"Answer {index} (worth {worth})", **columns}
        for index, worth in enumerate(worths)
    ]


def record(name, rows, *flags, code=0):
    path = write_jsonl(f"{name}.jsonl", rows)
    return llm_judge("batch", "--input", path, "--experiment", "qa", "--run-name", name, "--json", *flags, code=code)


def gated(rows, *flags, code, name="v2"):
    """The comparison of these rows with v1."""
    return record(name, rows, "--baseline", "qa/v1", "--fail-on-regression", *flags, code=code).json["comparison"]


def test_three_wrecked_rows_fail_and_four_that_lose_a_point_pass():
    record("v1", rows_of([8] * 1000))
    assert "Worse: r0, r1, r2." in gated(rows_of([1] * 3 + [8] * 997), code=1)["reason"]
    reason = gated(rows_of([7] * 4 + [8] * 996), code=0, name="v3")["reason"]
    assert "change of -0.0004" in reason
    assert "a judge's noise could move 4 changed rows" in reason


def test_fresh_judgments_of_unchanged_rows_do_not_hide_a_drop(server):
    record("v1", rows_of([7] * 1000))
    server.script = lambda call: call.verdict().replace('"score": 7', f'"score": {(5, 9)[call.number % 2]}')
    record("again", rows_of([7] * 1000), "--no-reuse")
    for name, flags in (("reusing", ()), ("afresh", ("--no-reuse",))):
        found = gated(rows_of([4] * 10 + [7] * 990), *flags, code=1, name=name)
        assert (found["regressed"], found["improved"]) == (10, 0)


def test_a_more_lenient_model_behind_the_same_name_gives_no_pass(server):
    record("v1", rows_of([7] * 200))
    server.script = lambda call: completion(call.verdict().replace('"score": 5', '"score": 9'), model="lenient")
    found = gated(rows_of([5] * 100 + [7] * 100), code=3)
    assert (found["mismatched"], found["answered_by"]) == (100, [["judge-2027", "lenient"]])


def test_renumbered_ids_do_not_hide_a_drop():
    worths = [3 + index % 7 for index in range(1000)]
    record("v1", rows_of(worths))
    rows = [{"prompt": "A new task", "response": "New"}, *rows_of([each - 2 for each in worths[:125]] + worths[125:])]
    found = gated([row | {"id": f"r{index}"} for index, row in enumerate(rows)], code=1)
    assert (found["regressed"], found["edited"], found["added_ids"]) == (125, 0, ["r0"])


def test_a_category_cannot_be_deleted_or_wrecked_under_new_ids():
    safety, chat = rows_of([8] * 19, category="safety"), rows_of([8] * 1000, category="chat")[19:]
    record("v1", safety + chat)
    assert "category 'safety'" in gated(chat, code=3)["reason"]
    wrecked = [row | {"id": f"new-{row['id']}"} for row in rows_of([1] * 19, category="safety")]
    assert "category 'safety'" in gated(wrecked + chat, code=1, name="v3")["reason"]


@pytest.mark.parametrize("flags", [(), ("--early-stop",)])
def test_unsupported_claims_in_every_row_fail_although_the_scores_are_level(server, flags):
    rows = rows_of([8] * 80, reference="The truth.")
    record("v1", rows)
    server.script = lambda call: json.dumps(json.loads(call.verdict()) | {"unsupported_claims": ["It is made up."]})
    found = gated([row | {"response": row["response"] + " And more."} for row in rows], *flags, code=1)
    assert found["change"] == 0
    assert "unsupported claims" in found["reason"]
