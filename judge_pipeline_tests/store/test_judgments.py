import json
from datetime import UTC, datetime
from itertools import chain

import pandas as pd
import pytest
import sqlalchemy as sa
from hypothesis import HealthCheck, given, settings
from hypothesis import strategies as st

from judge_pipeline.datasets.cases import Kind
from judge_pipeline.errors import RunStopped
from judge_pipeline.store import tables
from judge_pipeline.store.records import Outcome
from judge_pipeline_tests.support.commands import llm_judge, write_rows
from judge_pipeline_tests.support.factories import make_judged, make_run
from judge_pipeline_tests.support.judge_server import completion, error
from judge_pipeline_tests.support.stored import save_judged

ODD = "100% %s %(a)s :name ? $1 'single' \"double\" back\\slash \\u0000 \t naïve ☃ 😀 \uffff"


def outcomes(store, run):
    columns = tables.judgments.c[Outcome._fields]
    query = sa.select(*columns).where(tables.judgments.c.run_id == run.id).order_by("position")
    return [Outcome(*row) for row in store.database.fetch(query)]


tries = st.builds(
    lambda **fields: Outcome(**fields),  # or Hypothesis would make up the other fields too
    position=st.integers(0, 3),
    content_hash=st.just("hash"),
    cause=st.sampled_from(["", "timeout"]),
    error=st.text(st.characters(codec="utf-8", exclude_characters="\0")),
    score_a=st.none() | st.floats(0, 1),
    input_tokens=st.integers(0, 2**40),
)


@settings(max_examples=25, suppress_health_check=[HealthCheck.function_scoped_fixture, HealthCheck.too_slow])
@given(groups=st.lists(st.lists(tries, max_size=6), max_size=4))
def test_a_row_keeps_its_first_judgment_or_else_its_last_failure(store, groups):
    store.runs.delete(make_run().id)
    run = store.runs.launch(make_run())
    for group in groups:
        store.judgments.save(run.id, group)
    expected = []
    for position in range(4):
        own = [each for each in chain(*groups) if each.position == position]
        expected += [each for each in own if not each.cause][:1] or own[-1:]
    assert outcomes(store, run) == expected


def test_reuse_takes_the_latest_judgment_of_the_same_judge_and_no_failure(store):
    def judged(name, day, *saved, **fields):
        run = store.runs.launch(make_run(name, created_at=datetime(2027, 1, day, tzinfo=UTC), **fields))
        store.judgments.save(run.id, saved)
        return run

    judged("old", 1, Outcome(0, "a", score_a=0.1), Outcome(1, "b", score_a=0.2), Outcome(2, "unasked", score_a=0.3))
    judged("new", 2, Outcome(0, "a", score_a=0.4), Outcome(1, "b", "timeout"), Outcome(2, "c", "timeout"))
    judged("other", 3, Outcome(0, "a", score_a=0.5), Outcome(1, "d", score_a=0.6), judge={"model": "other"})
    hashes = ["a", *map(str, range(10_000)), "b", "c", "d"]
    found = chain(*store.judgments.reusable(judged("asking", 4), hashes))
    assert [(each.content_hash, each.score_a) for each in found] == [("a", 0.4), ("b", 0.2)]


@pytest.mark.parametrize("kind", Kind)
def test_frames_come_back_as_they_went_in(store, kind):
    columns = {"category": [ODD, "", "x"], "task_hash": [-(2**63), 2**63 - 1, 0]}
    judged = make_judged([1 / 3, None, 1], [0, None, 1] if kind is Kind.PAIRWISE else None, columns, kind=kind)
    loaded = store.frames.judged(save_judged(store, judged), "explanations").rows
    expected = judged.rows.assign(answered_by="", content_hash=[f"{judged.run.id}-{n}" for n in range(3)])
    expected.loc[1, ["calls", "input_tokens", "output_tokens", "cost"]] = 0  # `save_judged` bills no failure
    pd.testing.assert_frame_equal(loaded, expected, check_like=True, check_exact=True)
    assert store.judgments.tally(judged.run.id) == (3, 2, 1, pytest.approx(0.75 if kind is Kind.PAIRWISE else 2 / 3))


def test_a_write_of_many_statements_is_whole_or_not_at_all(store):
    run = store.runs.launch(make_run())
    many = [Outcome(position, "hash") for position in range(4000)]
    with pytest.raises(RunStopped):
        store.judgments.save(run.id, [*many, Outcome(4000, None)])
    assert outcomes(store, run) == []
    store.judgments.save(run.id, many)
    assert outcomes(store, run) == many


def test_deleting_a_run_empties_every_table_of_it_alone(store):
    kept, doomed = (save_judged(store, make_judged([0.5, 1], name=name)) for name in ("kept", "doomed"))
    store.runs.pin(doomed)
    summary = pd.DataFrame({"model": [""], "metric": "mean", "value": float("nan"), "scored": 0, "total": 2})
    store.frames.save(tables.summaries, doomed.id, summary)
    store.runs.delete(doomed.id)
    counts = {name: len(store.database.fetch(table.select())) for name, table in tables.metadata.tables.items()}
    assert {name: count for name, count in counts.items() if count} == {"runs": 1, "dataset_rows": 2, "judgments": 2}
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
