from dataclasses import replace
from datetime import UTC, datetime

import pytest

from judge_pipeline.errors import UserError
from judge_pipeline.settings import Settings
from judge_pipeline.store import tables
from judge_pipeline.store.records import Status
from judge_pipeline_tests.support.factories import make_run


def launch(store, name, day=1, **fields):
    return store.runs.launch(make_run(name, created_at=datetime(2027, 1, day, 1, 2, 3, 456789, UTC), **fields))


def test_a_run_comes_back_as_it_went_in(store):
    run = make_run(
        criteria=["Tone", "Correctness"],
        settings={"instructions": "100% naïve \0 ☃", "column": {"output": "a'b"}},
        created_at=datetime(2027, 1, 1, 1, 2, 3, 456789, UTC),
        sent={"temperature": 0.5},
        reported_models=("judge-2027",),
        score=1 / 3,
        regressed=True,
        git_commit="abc",
    )
    assert store.runs.launch(run) == store.runs.get(run.id) == run
    assert store.runs.get("other") is None


def test_launching_again_takes_the_new_settings_and_keeps_the_rest(store):
    first = launch(store, "v1")
    store.runs.update(first.id, ok=7, status=Status.INCOMPLETE, stop_reason="Out of quota.")
    again = launch(store, "v1", day=2, settings={"workers": 3})
    assert again == replace(first, ok=7, status=Status.INCOMPLETE, settings=Settings(workers=3))


def test_runs_are_listed_oldest_first_by_experiment_and_status(store):
    launch(store, "c", day=3, status=Status.INCOMPLETE)
    launch(store, "b", day=1)
    launch(store, "a", day=2, experiment="other")
    assert [run.name for run in store.runs.all()] == ["b", "a", "c"]
    assert [run.name for run in store.runs.all("qa")] == ["b", "c"]
    assert [run.name for run in store.runs.all(status=Status.INCOMPLETE)] == ["c"]


def test_a_prefix_is_literal_and_must_be_unique(store):
    for day, run_id in enumerate(["qa-1", "qa-12", "qa-23"], 1):
        launch(store, run_id, day, id=run_id)
    assert [store.runs.find(each).id for each in ("qa-1", "qa-12", "qa-2")] == ["qa-1", "qa-12", "qa-23"]
    with pytest.raises(UserError, match="starts 3 run ids"):
        store.runs.find("qa")
    for unknown in ("QA-2", "q_-2", "%3", "", "qa-\0", "qa/\udcff"):
        with pytest.raises(UserError, match="No run"):
            store.runs.find(unknown)


def test_a_name_means_its_newest_run_and_as_a_baseline_the_newest_that_did_not_fail(store):
    old, new = (launch(store, "main", day, id=name, experiment="team/qa") for day, name in ((1, "old"), (2, "new")))
    failed = launch(store, "main", 3, id="failed", experiment="team/qa", blocked=True)
    launch(store, "main", 4, id="old", experiment="team/qa")
    assert store.runs.find("team/qa/main") == failed
    assert store.runs.find_baseline("team/qa/main", failed, []) == new
    assert store.runs.find_baseline("team/qa/main", new, [new.id]) == old


def test_a_nul_in_an_experiments_name_is_replaced_alike_everywhere(store):
    run = launch(store, "v1", experiment="a\0b")
    store.runs.pin(run)
    assert run.experiment == "a\ufffdb"
    assert store.runs.all("a\0b") == [store.runs.find("a\0b/v1")] == [store.runs.pinned("a\0b")] == [run]


def test_an_experiment_has_one_pin_which_goes_with_its_run(store):
    first, second = launch(store, "v1"), launch(store, "v2", day=2)
    with pytest.raises(UserError, match="Resume it to the end"):
        store.runs.pin(launch(store, "v3", status=Status.INCOMPLETE))
    store.runs.pin(first)
    store.runs.pin(second)
    assert (store.runs.find_baseline("pinned", first, []), store.runs.pinned_ids()) == (second, {second.id})
    store.runs.delete(second.id)
    with pytest.raises(UserError, match="no pinned run"):
        store.runs.find_baseline("pinned", first, [])


def test_nothing_is_written_for_a_run_that_was_deleted(store):
    run = store.runs.launch(make_run())
    store.runs.delete(run.id)
    for write in (
        lambda: store.texts.save(run.id, [(0, "graded text")]),
        lambda: store.frames.save(tables.cases, run.id, store.frames.load(tables.cases, run.id)),
        lambda: store.ledger.show_life(run.id),
    ):
        with pytest.raises(UserError, match="was deleted while it ran"):
            write()
    assert not list(store.texts.load(run.id, [0]))
