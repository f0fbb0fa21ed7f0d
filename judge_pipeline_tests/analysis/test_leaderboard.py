import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from judge_pipeline.analysis.summary.leaderboard import AVERAGE_RATING, ELO_POINTS, MAX_MODELS
from judge_pipeline_tests.benchmarks.audit_simulation import STRENGTHS, rating_coverage, unbalanced_run
from judge_pipeline_tests.support.factories import make_judged, summary_of


def board(games):
    first, second, points = map(list, zip(*games, strict=True))
    other = [None if each is None else 1 - each for each in points]
    found = summary_of(make_judged(points, other, {"model_a": first, "model_b": second})).leaderboard
    return found and {each.model: each for each in found.ratings}


def test_planted_strengths_are_recovered_where_win_rates_mislead():
    summary = summary_of(unbalanced_run(np.random.default_rng(0)))
    assert summary.models["fair"].win_rate.ci[0] > summary.models["good"].win_rate.ci[1]
    assert [each.model for each in summary.leaderboard.ratings] == list(STRENGTHS)
    for each in summary.leaderboard.ratings:
        assert each.ci[0] < AVERAGE_RATING + ELO_POINTS * STRENGTHS[each.model] < each.ci[1] < each.ci[0] + 100


def test_odds_of_ten_to_one_are_400_points():
    found = board([("x", "y", 1)] * 10_000 + [("x", "y", 0)] * 1000 + [("y", "z", 0.5)] * 1000)
    assert found["x"].rating - found["y"].rating == pytest.approx(400, abs=1)
    assert found["y"].rating == pytest.approx(found["z"].rating, abs=1)


def test_an_unbeaten_model_gets_a_finite_rating_and_a_wide_interval():
    found = board([("x", "y", 1)] * 20 + [("y", "z", 1), ("y", "z", 0)] * 10 + [("z", "w", 1)] * 20)
    assert [(each.unbeaten, each.winless) for each in found.values()] == [
        (True, False),
        *[(False, False)] * 2,
        (False, True),
    ]
    assert 1400 < found["x"].rating < 2000
    assert found["x"].ci[1] - found["x"].ci[0] > 500


def test_models_that_never_meet_are_ranked_in_separate_groups():
    found = board([("a", "b", 1), ("x", "y", 1), ("z", "y", 1), ("b", "x", None)])
    places = {model: (each.group, each.rank) for model, each in found.items()}
    assert places == {"x": (1, 1), "z": (1, 1), "y": (1, 3), "a": (2, 1), "b": (2, 2)}
    assert found["a"].rating + found["b"].rating == pytest.approx(2 * AVERAGE_RATING)


def test_too_few_or_too_many_models_get_no_leaderboard():
    assert board([("x", "y", 1), ("y", "z", None), ("w", "w", 1)]) is None
    assert board([("x", str(index), 1) for index in range(MAX_MODELS)]) is None


@pytest.mark.parametrize("task_effect", [False, True])
def test_intervals_hold_the_planted_ratings(task_effect):
    assert 0.93 <= rating_coverage(100, 150, task_effect) <= 0.98


@given(
    st.lists(st.tuples(st.sampled_from("abcde"), st.sampled_from("abcde"), st.sampled_from([0, 0.5, 1])), max_size=30)
)
def test_ratings_ignore_the_order_of_rows_and_sides(games):
    games = [("a", "b", 1), ("b", "c", 1), *games]
    mirrored = board([(b, a, 1 - points) for a, b, points in reversed(games)])
    for model, each in board(games).items():
        assert each.ci[0] < each.rating < each.ci[1]
        assert each.rating == pytest.approx(mirrored[model].rating, abs=1e-3)
