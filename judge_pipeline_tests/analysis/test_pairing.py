import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from judge_pipeline.analysis.comparison.compare import compare
from judge_pipeline.datasets.sampling import sample_ranks
from judge_pipeline.settings import GateOptions
from judge_pipeline.store.records import JudgedRun
from judge_pipeline_tests.support.factories import make_judged, revised

DEFAULT = GateOptions()


def taken(judged, index):
    return JudgedRun(judged.run, judged.rows.take(index).reset_index(drop=True))


def with_models(*models, tasks=10, **fields):
    """Each task is answered by each model, and each row has its own score."""
    task = np.arange(tasks).repeat(len(models))
    columns = {"id": task.astype(str), "task_hash": task, "model": list(models) * tasks}
    return make_judged(np.linspace(0, 1, len(task)), columns=columns, **fields)


def sampled(judged, size, seed=3):
    ranks = sample_ranks(judged.rows, "id" in judged.run.columns, seed)
    run = make_judged([], has_ids="id" in judged.run.columns, settings={"sample": size, "seed": seed}).run
    return taken(JudgedRun(run, judged.rows), np.sort(np.argsort(ranks, kind="stable")[:size]))


def test_edited_added_removed_and_failed_rows_are_counted():
    columns = {"id": [f"qa-{n}" for n in (9, 1, 2, 3, 4, 5, 6)], "task_hash": [90, 0, 91, 92, 3, 4, 5]}
    found = compare(make_judged([0.5] * 8), make_judged([1, 0, 0.5, 0.5, 0.5, 0.5, None], columns=columns), DEFAULT)
    assert (found.pairs, found.edited, found.added, found.removed, found.failed) == (5, 2, 1, 2, 1)
    assert found.coverage == 5 / 8
    assert found.moved[["id", "baseline_position", "candidate_position"]].values.tolist() == [["qa-1", 0, 1]]


@given(st.permutations(range(24)), st.booleans(), st.booleans())
def test_reordering_mispairs_nothing(order, old_ids, new_ids):
    models = ("x", "y") if old_ids or new_ids else ("x", "x")
    baseline, candidate = (with_models(*models, tasks=12, has_ids=each) for each in (old_ids, new_ids))
    found = compare(baseline, taken(candidate, order), DEFAULT)
    assert (found.pairs, found.tasks, len(found.moved)) == (24, 12, 0)
    assert any("Only one run has an id column" in note for note in found.notes) == (old_ids != new_ids)


def renumbered(judged):
    """As after a row was inserted at the top."""
    return JudgedRun(judged.run, judged.rows.assign(id=[str(int(each) + 1) for each in judged.rows["id"]]))


def test_an_unchanged_task_outranks_an_id():
    scores = np.random.default_rng(0).integers(2, 10, 1000) / 9
    baseline = make_judged(scores, columns={"id": np.arange(1000).astype(str)})
    found = compare(baseline, renumbered(revised(baseline, scores[:125] - 1 / 9)), DEFAULT)
    assert (found.verdict, found.pairs, found.edited, found.changed) == ("regression", 1000, 0, 125)


@pytest.mark.parametrize("models", [("x", "y"), ("x-2", "y")])
def test_renumbered_rows_of_several_models_pair_by_task_and_model(models):
    found = compare(with_models("x", "y"), renumbered(with_models(*models, name="v2")), DEFAULT)
    assert (found.pairs, found.edited, len(found.moved)) == (20, 0, 0)


def test_renumbered_samples_of_a_task_pair_with_themselves():
    columns = {"id": np.arange(50).astype(str), "task_hash": np.arange(50) // 5}
    baseline = make_judged(np.linspace(0, 1, 50), columns=columns)
    found = compare(baseline, renumbered(baseline), DEFAULT)
    assert (found.pairs, found.changed) == (50, 0)


def test_a_sample_of_renumbered_rows_is_covered():
    full = with_models("x", tasks=400)
    found = compare(full, sampled(renumbered(full), 50), DEFAULT)
    assert (found.pairs, found.coverage, found.edited) == (50, 1, 0)


def test_added_rows_are_named_with_their_mean():
    found = compare(make_judged([0.5] * 10), make_judged([0.5] * 10 + [None] + [0.1, 0.3] * 6), DEFAULT)
    assert (found.added, found.added_mean) == (13, pytest.approx(0.2))
    assert found.added_ids == tuple(f"qa-{n}" for n in range(11, 21))
    pairwise = [make_judged([0.5] * rows, [0.75] * rows) for rows in (10, 12)]
    assert compare(*pairwise, GateOptions(subject="B")).added_mean == 0.25
    assert compare(*pairwise[::-1], DEFAULT).added_mean is None


def test_new_samples_of_a_repeated_task_pair_in_order():
    baseline, candidate = (with_models("x", "x", "x", has_ids=False, name=name) for name in ("v1", "v2"))
    found = compare(baseline, taken(candidate, range(29)), DEFAULT)
    assert (found.pairs, found.removed, len(found.moved)) == (29, 1, 0)


@pytest.mark.parametrize("has_ids", [True, False])
@pytest.mark.parametrize(
    ("old", "new", "pairs"),
    [
        (["x-1"], ["x-2"], 10),
        (["x-1", "y"], ["x-2", "y"], 20),
        (["x-1", "y-1"], ["x-2", "y-2"], 0),
        (["x", "y"], ["x"], 10),
        (["x", "x", "y"], ["x", "y", "y"], 20),
    ],
)
def test_a_renamed_model_pairs_only_where_there_is_no_doubt(old, new, pairs, has_ids):
    found = compare(with_models(*old, has_ids=has_ids), with_models(*new, has_ids=has_ids, name="v2"), DEFAULT)
    assert found.pairs == pairs


def test_rows_with_one_id_are_one_task_even_if_worded_differently():
    run = with_models("x", "y")
    run = JudgedRun(run.run, run.rows.assign(task_hash=range(20)))
    assert compare(run, run, DEFAULT).tasks == 10


@pytest.mark.parametrize(("old_ids", "new_ids"), [(True, True), (False, False), (True, False), (False, True)])
def test_a_sample_need_cover_only_the_rows_it_should_have_picked(old_ids, new_ids):
    baseline, candidate = (with_models("x", "y", tasks=200, has_ids=each) for each in (old_ids, new_ids))
    found = compare(baseline, sampled(candidate, 51), DEFAULT)
    assert (found.pairs, found.expected, found.verdict) == (51, 51, "no_significant_change")


@pytest.mark.parametrize("size", [50, 1000])
def test_a_sample_cannot_hide_deleted_rows(size):
    full = with_models("x", tasks=400)
    found = compare(full, sampled(taken(full, range(200)), size), DEFAULT)
    assert found.verdict == "insufficient_data"
    assert found.coverage == pytest.approx(0.5, abs=0.12)


def test_rows_outside_a_sampled_baseline_are_not_called_added():
    full = with_models("x", tasks=400)
    found = compare(sampled(full, 50), full, DEFAULT)
    assert (found.pairs, found.coverage, found.added) == (50, 1, 0)
