import json
from dataclasses import replace

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from judge_pipeline.analysis.comparison.compare import compare
from judge_pipeline.analysis.comparison.confidence_sequence import Total
from judge_pipeline.analysis.comparison.early_stop import EarlyStop
from judge_pipeline.analysis.comparison.measures import Measure
from judge_pipeline.analysis.comparison.slices import Cut
from judge_pipeline.datasets.cases import Kind
from judge_pipeline.errors import UserError
from judge_pipeline.settings import GateOptions
from judge_pipeline.store.records import JudgedRun, Status
from judge_pipeline_tests.benchmarks.early_stop_simulation import (
    Scenario,
    make_runs,
    measure,
    partly_judged,
    stop_early,
)
from judge_pipeline_tests.support.factories import gate, make_judged, revised

pytestmark = pytest.mark.slow

DEFAULT = GateOptions()


def runs(change, rows=2000, **fields):
    return make_runs(Scenario(change, rows=rows, **fields), np.random.default_rng(0), seed=7)


def rounds(baseline, candidate, known=False, seed=7):
    known = np.broadcast_to(known, len(candidate.rows))
    return [each.tolist() for each in EarlyStop(baseline, partly_judged(candidate, known), DEFAULT, seed).rounds()]


def test_rounds_hold_whole_tasks_in_seeded_order_and_end_with_the_added_rows():
    baseline, candidate = (make_judged([0.5] * n, columns={"task_hash": np.arange(n) // 3}) for n in (600, 630))
    found = rounds(baseline, candidate)
    assert sorted(position for each in found for position in each) == list(range(630))
    assert (len(found[0]), found[-1]) == (150, list(range(600, 630)))
    assert all(len(each) == 3 * len({position // 3 for position in each}) for each in found)
    assert found == rounds(baseline, candidate) != rounds(baseline, candidate, seed=8)


def test_a_resume_keeps_the_order_and_asks_only_for_what_is_missing():
    baseline, candidate = runs(0)
    first = rounds(baseline, candidate)
    known = np.isin(np.arange(2000), first[0] + first[1][:4])
    assert rounds(baseline, candidate, known) == [first[1][4:], *first[2:]]


def test_a_drop_of_five_points_takes_a_tenth_of_the_calls():
    calls, agreed, covered = measure(Scenario(-0.05), trials=9)
    assert calls <= 500
    assert agreed == covered == 9


def test_the_stored_rows_give_the_settled_verdict_again():
    baseline, full = runs(-0.1)
    stopped, calls = stop_early(baseline, full, DEFAULT)
    found = compare(baseline, stopped, DEFAULT)
    assert (found.verdict, found.method, found.confidence) == ("regression", "early stopping", 0.99)
    assert (found.pairs, found.pending) == (calls, 2000 - calls)
    assert found.ci[0] < compare(baseline, full, DEFAULT).change < found.ci[1] < 0
    assert "stopped early" in found.notes[0]
    json.dumps(found.model_dump(mode="json"), allow_nan=False)


def test_a_stopped_run_fails_closed_under_other_options_another_seed_or_another_baseline():
    baseline, full = runs(0)
    lenient = GateOptions(min_effect=0.1)
    stopped, _ = stop_early(baseline, full, lenient)
    reseeded = JudgedRun(replace(stopped.run, settings=baseline.run.settings), stopped.rows)
    higher = make_judged((baseline.rows["overall_score"] + 0.1).clip(upper=1))
    assert gate(compare(baseline, stopped, lenient), lenient).passed
    for arguments in ((baseline, stopped, DEFAULT), (baseline, reseeded, lenient), (higher, stopped, lenient)):
        assert compare(*arguments).verdict == "insufficient_data"
    with pytest.raises(UserError, match="cannot be a baseline"):
        compare(stopped, full, DEFAULT)


def test_rows_that_came_back_out_of_turn_prove_nothing():
    baseline, full = runs(0)
    quick = (full.rows["overall_score"] > baseline.rows["overall_score"]).to_numpy()
    assert compare(baseline, partly_judged(full, quick, Status.STOPPED_EARLY), DEFAULT).verdict == "insufficient_data"


@pytest.mark.parametrize(
    ("fields", "code"),
    [
        ({"change": 0, "spread": 0, "harm": -0.6}, 1),
        ({"change": 0.008, "spread": 0, "harm": -0.9}, 1),
        ({"change": 0.1, "harm": -0.4, "harm_is_category": True}, 1),
        ({"change": 0.1, "failing": 0.04}, 3),
    ],
)
def test_rare_harm_and_failures_are_not_taken_for_a_pass(fields, code):
    baseline, full = runs(**fields)
    assert gate(compare(baseline, stop_early(baseline, full, DEFAULT)[0], DEFAULT), DEFAULT).exit_code == code


def exit_codes(baseline, full, options=DEFAULT):
    """Of the run that may stop early, and of the full run."""
    stopped = stop_early(baseline, full, options)[0]
    return [gate(compare(baseline, each, options), options).exit_code for each in (stopped, full)]


def test_a_gain_does_not_pass_early_while_a_slice_is_deleted():
    baseline = make_judged([0.4] * 1000, columns={"category": ["chat"] * 981 + ["safety"] * 19})
    assert exit_codes(baseline, make_judged([0.9] * 981, name="v2")) == [3, 3]


def test_a_gain_does_not_pass_early_while_a_row_of_another_model_may_come():
    baseline = make_judged([0.4] * 1000, columns={"answered_by": ["old"] + ["new"] * 999})
    full = make_judged([0.9] * 1000, name="v2", columns={"answered_by": "new"})
    assert exit_codes(baseline, full) == [3, 3]
    assert stop_early(baseline, full, GateOptions(allow_incomparable=True))[1] < 1000


@pytest.mark.parametrize(("after", "code"), [([0] * 3, 1), ([6 / 9] * 4, 0)])
def test_a_few_changed_rows_among_many_judged_afresh_give_the_full_outcome(after, code):
    baseline = make_judged([7 / 9] * 500)
    assert exit_codes(baseline, revised(baseline, after)) == [code, code]


@pytest.mark.parametrize(("claims", "most_calls"), [(1000, 50), (30, 1000)])
def test_unsupported_claims_are_not_hidden_by_a_gain(claims, most_calls):
    baseline, columns = make_judged([0.4] * 1000, kind=Kind.REFERENCE), {"unsupported_count": np.arange(1000) < claims}
    full = make_judged([0.9] * 1000, name="v2", kind=Kind.REFERENCE, columns=columns)
    stopped, calls = stop_early(baseline, full, DEFAULT)
    assert compare(baseline, stopped, DEFAULT).verdict == compare(baseline, full, DEFAULT).verdict == "regression"
    assert calls <= most_calls


def test_a_clear_gain_stops_once_every_slice_is_settled():
    baseline, full = runs(0.2, harm=0.2, harm_is_category=True)
    stopped, calls = stop_early(baseline, full, DEFAULT)
    found = compare(baseline, stopped, DEFAULT)
    assert (found.verdict, {each.verdict for each in found.slices}) == ("improvement", {"no_significant_change"})
    assert stop_early(*runs(0.2), DEFAULT)[1] < calls < 2000


def test_reused_rows_are_exact_and_the_rest_stand_for_their_share():
    baseline, full = runs(-0.3, rows=5000, spread=0, reused=0.95)
    stopped, calls = stop_early(baseline, full, DEFAULT)
    found = compare(baseline, stopped, DEFAULT)
    assert (calls, found.verdict) == (50, "regression")
    assert found.change == pytest.approx(compare(baseline, full, DEFAULT).change)


def test_copies_of_identical_rows_do_not_pass_for_rows_known_from_the_start():
    task = np.arange(2000) // 2
    columns = {"task_hash": task, "output_hash": task, "reused": np.arange(2000) % 2 == 1}
    baseline = make_judged([0.8] * 2000, columns={"task_hash": task})
    full = make_judged([0.4] * 2000, name="v2", columns=columns)
    stopped, calls = stop_early(baseline, full, DEFAULT, known=np.zeros(2000, bool))
    found = compare(baseline, stopped, DEFAULT)
    assert (calls, found.verdict) == (100, "regression")
    assert found.ci == pytest.approx(
        compare(baseline, JudgedRun(stopped.run, stopped.rows.assign(reused=False)), DEFAULT).ci
    )


def test_a_pairwise_subject_that_drops_stops_early():
    same_a = {"output_hash_a": range(1000)}
    baseline = make_judged([0.5] * 1000, [0.8] * 1000, columns=same_a)
    stopped, calls = stop_early(baseline, make_judged([0.5] * 1000, [0.3] * 1000, name="v2", columns=same_a), DEFAULT)
    found = compare(baseline, stopped, DEFAULT)
    assert (calls, found.subject, found.verdict, found.change) == (50, "side B", "regression", pytest.approx(-0.5))


def test_a_run_with_nothing_left_is_complete_not_stopped():
    baseline, full = runs(-0.5, rows=40)
    assert stop_early(baseline, full, DEFAULT)[0].run.status is Status.COMPLETE


def test_added_rows_are_not_needed_for_the_outcome():
    baseline = make_judged([0.5] * 30)
    stopped, calls = stop_early(baseline, make_judged([0.5] * 90, name="v2"), DEFAULT)
    assert (calls, compare(baseline, stopped, DEFAULT).verdict) == (30, "no_significant_change")


def test_the_bound_holds_its_error_rate_over_repeated_looks():
    """Each of 1,000 groups is the same skewed population, drawn in its own order."""
    population, random = np.where(np.arange(100) < 4, -1, 0.05), np.random.default_rng(0)
    values, rows = np.tile(population, 1000), np.arange(100_000)
    turn = random.permuted(np.tile(np.arange(100), (1000, 1)), axis=1).ravel()
    cut = Cut.of("", [""] * 1000, Measure(values, values, rows >= 0, 1), rows, rows // 100)
    totals = [Total(cut, values, np.full(len(rows), -1.0), turn, drawn) for drawn in range(10, 101, 10)]
    assert 0 < np.any([each.exceeds(population.sum(), 0.3) for each in totals], axis=0).mean() <= 0.3
    assert totals[-1].exceeds(population.sum() - 0.01, 0.3).all()


@settings(max_examples=25)
@given(st.integers(0, 10**6), st.floats(-0.3, 0.3), st.sampled_from([0, 0.01, 0.1]), st.sampled_from([0, 0.05]))
def test_an_early_stop_gives_the_exit_code_of_the_full_run(seed, change, failing, min_effect):
    scenario = Scenario(change, rows=200, failing=failing, reused=seed % 3 / 3, min_effect=min_effect)
    assert measure(scenario, trials=1, seed=seed)[1] == 1
