import json
from itertools import chain

import pandas as pd
import pytest
from hypothesis import HealthCheck, given, settings
from hypothesis import strategies as st

from judge_pipeline.datasets.cases import Kind
from judge_pipeline.errors import RunStopped
from judge_pipeline.judges.questions import Judgment, Usage
from judge_pipeline.store import tables
from judge_pipeline.store.records import Outcome
from judge_pipeline_tests.support.commands import llm_judge, write_rows
from judge_pipeline_tests.support.factories import make_judged, make_run
from judge_pipeline_tests.support.judge_server import completion, error
from judge_pipeline_tests.support.stored import save, save_judged

ODD = "100% %s %(a)s :name ? $1 'single' \"double\" back\\slash \\u0000 \t naïve ☃ 😀 \uffff"


def stored_outcomes(store, run):
    found = store.frames.load(tables.outcomes, run.id)
    return list(zip(found["position"], found["cause"], found["error"], found["input_tokens"], strict=True))


tries = st.builds(
    lambda tokens, **fields: Outcome(**fields, usage=Usage(1, tokens)),
    position=st.integers(0, 3),
    cause=st.sampled_from(["", "timeout"]),
    error=st.text(st.characters(codec="utf-8", exclude_characters="\0")),
    tokens=st.integers(0, 2**40),
)


@settings(max_examples=25, suppress_health_check=[HealthCheck.function_scoped_fixture, HealthCheck.too_slow])
@given(groups=st.lists(st.lists(tries, max_size=4, unique_by=lambda each: each.position), max_size=4))
def test_a_row_keeps_its_first_scores_or_else_its_last_failure(store, groups):
    store.runs.delete(make_run().id)
    run = store.runs.launch(make_run())
    for group in groups:
        save(store, run, outcomes=group)
    expected = []
    for position in range(4):
        own = [each for each in chain(*groups) if each.position == position]
        expected += [each for each in own if not each.cause][:1] or own[-1:]
    assert stored_outcomes(store, run) == [(*each[:3], each.usage.input_tokens) for each in expected]


def test_a_question_keeps_its_newest_answer_and_no_failure(store):
    old, new = (store.runs.launch(make_run(name)) for name in ("old", "new"))
    save(store, old, [Judgment("a", {"n": 1}), Judgment("b", {"n": 2}), Judgment("unasked", {"n": 3})])
    save(store, new, [Judgment("a", {"n": 4}), Judgment("b", {}, cause="timeout"), Judgment("c", {}, cause="timeout")])
    keys = ["a", *map(str, range(5000)), "b", "c"]
    assert {key: each.answer["n"] for key, each in store.judgments.find(keys).items()} == {"a": 4, "b": 2}
    assert list(store.judgments.find(keys, bought_by=old.id)) == ["b"]


@pytest.mark.parametrize("kind", Kind)
def test_frames_come_back_as_they_went_in(store, kind):
    columns = {"category": [ODD, "", "x"], "task_hash": [-(2**63), 2**63 - 1, 0]}
    judged = make_judged([1 / 3, None, 1], [0, None, 1] if kind is Kind.PAIRWISE else None, columns, kind=kind)
    loaded = store.frames.judged(save_judged(store, judged), "explanations").rows
    expected = judged.rows.assign(content_hash=[f"{judged.run.id}-{n}" for n in range(3)])
    expected.loc[1, ["calls", "input_tokens", "output_tokens", "cost"]] = 0  # `save_judged` bills no failure
    pd.testing.assert_frame_equal(loaded, expected, check_like=True, check_exact=True)
    score = pytest.approx(0.75 if kind is Kind.PAIRWISE else 2 / 3)
    assert store.outcomes.tally(judged.run.id) == (False, {"ok": 2, "failed": 1, "score": score, "reported_models": ()})


def test_a_write_of_many_statements_is_whole_or_not_at_all(store):
    run = store.runs.launch(make_run())
    many = [Outcome(position) for position in range(4000)]
    with pytest.raises(RunStopped):
        save(store, run, outcomes=[*many, Outcome(4000, None)])
    assert stored_outcomes(store, run) == []
    save(store, run, outcomes=many)
    assert len(stored_outcomes(store, run)) == 4000


def test_a_judgment_goes_with_the_last_run_that_holds_its_text(store, server):
    for name, worths in (("v1", [1, 2, 3]), ("v2", [1, 2, 9])):
        llm_judge("batch", "--input", write_rows(f"{name}.jsonl", worths), "--experiment", "qa")
    left = []
    for name in ("v1", "v2"):
        llm_judge("experiments", "delete", f"qa/{name}")
        rows = store.database.fetch(tables.judgments.select())
        left.append(sorted(json.loads(row.answer)["scores"][0][0] for row in rows))
    assert left == [[1, 2, 9], []]


def test_deleting_a_run_empties_every_table_of_it_alone(store):
    kept, doomed = (save_judged(store, make_judged([0.5, 1], name=name)) for name in ("kept", "doomed"))
    store.runs.pin(doomed)
    summary = pd.DataFrame({"model": [""], "metric": "mean", "value": float("nan"), "scored": 0, "total": 2})
    store.frames.save(tables.summaries, doomed.id, summary)
    store.runs.delete(doomed.id)
    counts = {name: len(store.database.fetch(table.select())) for name, table in tables.metadata.tables.items()}
    assert {name: count for name, count in counts.items() if count} == {
        "runs": 1,
        "cases": 2,
        "outcomes": 2,
        "scores": 2,
        "ledger": 1,
    }
    assert store.runs.all() == [kept]


def test_whatever_the_judge_says_is_stored(address, server):
    def script(call):
        if "Task 1" in call.prompt:
            return error(400, "nul \0 here")
        return completion(call.verdict(f"{ODD} \0 \ud83d"), model="judge\0", usage=(2**31 - 1, 1))

    server.script = script
    rows = write_rows("rows.jsonl", [10, 10], model="m\0", category=ODD)
    llm_judge("batch", "--input", rows, "--experiment", "qa", "--output", "out.jsonl", code=3)
    with open("out.jsonl", encoding="utf-8") as file:
        judged, failed = map(json.loads, file)
    assert (judged["helpfulness_explanation"], judged["model"]) == (f"{ODD} \ufffd \ufffd", "m\ufffd")
    assert "rejected the request" in failed["error"]
    assert llm_judge("experiments", "runs", "--json").json[0]["reported_models"] == ["judge\ufffd"]


def test_a_judgment_may_be_saved_twice_at_once(store):
    save(store, store.runs.launch(make_run()), [Judgment("key", {"score": 1}, "judge", "")] * 2)
    assert store.judgments.find(["key"])["key"].answer == {"score": 1}
