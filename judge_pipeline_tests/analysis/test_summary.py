import json

import pytest
from hypothesis import given
from hypothesis import strategies as st

from judge_pipeline.analysis.summary.summary import FailureGroup
from judge_pipeline.datasets.cases import Kind
from judge_pipeline.judges.questions import Usage
from judge_pipeline_tests.support.factories import make_judged, summary_of


def test_a_row_without_a_judgment_is_counted_by_cause_and_never_scored():
    causes = ["", "", "timeout", "bad_reply", "bad_reply", "skipped", "pending"]
    errors = ["", "", "no reply in 5 s", "not JSON", "no score", "blank task", ""]
    summary = summary_of(make_judged([1, 0.5, *[None] * 5], columns={"cause": causes, "error": errors}))
    assert (summary.rows, summary.ok, summary.failed, summary.skipped, summary.pending) == (7, 2, 3, 1, 1)
    assert summary.failures == (
        FailureGroup("bad_reply", 2, "not JSON", ("qa-4", "qa-5")),
        FailureGroup("timeout", 1, "no reply in 5 s", ("qa-3",)),
    )
    model = summary.model_dump(mode="json")["models"]["all"]
    assert (model["mean_score"], model["scored"], model["total"]) == (0.75, 2, 7)


def test_cost_is_unknown_once_that_of_any_reply_is():
    assert Usage(1, 100, 20, 0.25).plus(Usage(1)) == (2, 100, 20, 0.25)
    assert Usage(1, 100, 20, 0.25).plus(Usage(1, cost=None)).cost is None


def test_models_come_best_first_with_their_criteria():
    columns = {"model": ["dead", "x", "y", "y", ""], "tone_score": [None, 1, 10, 1, 1]}
    models = summary_of(make_judged([None, 0.2, 0.9, 0.7, 0], columns=columns, criteria=["Tone", "Safety"])).models
    assert list(models) == ["y", "x", "(unnamed)", "dead"]
    assert {name: each.mean_score.value for name, each in models["y"].criteria.items()} == pytest.approx(
        {"Safety": 0.8, "Tone": 0.5}
    )
    assert models["dead"].model_dump().items() >= {"mean_score": None, "ci": None, "scored": 0, "total": 1}.items()
    assert models["dead"].criteria == {}


def test_a_win_rate_follows_the_model_across_sides_and_counts_a_tie_as_half():
    columns = {"model_a": list("xyxyx"), "model_b": list("yxyxy")}
    summary = summary_of(make_judged([1, 0, 0.5, 1, None], [0, 1, 0.5, 0, None], columns=columns))
    x = summary.models["x"]
    assert (x.win_rate.value, x.wins, x.ties, x.losses, x.scored, x.total) == (0.625, 2, 1, 1, 4, 5)
    assert summary.models["y"].win_rate.value == 0.375
    assert summary.winners == {"A": 2, "B": 1, "tie": 1}
    assert summary.leaderboard is None


@pytest.mark.parametrize(
    ("first", "second", "rates"),
    [
        ("", "", {"A": 1, "B": 0}),
        ("new", "", {"new": 1, "B": 0}),
        ("m", "m", {"m (A)": 1, "m (B)": 0}),
        (["m", "m"], ["m", "n"], {"m": 1, "n": 0}),
    ],
)
def test_sides_stay_apart_without_two_names(first, second, rates):
    summary = summary_of(make_judged([1, 1], [0, 0], columns={"model_a": first, "model_b": second}))
    assert {name: model.win_rate.value for name, model in summary.models.items()} == rates


def test_reference_figures():
    columns = {"model": list("xxyy"), "exact_match": [1, 0, 0, None], "unsupported_count": [0, 3, 1, None]}
    summary = summary_of(make_judged([1, 0.5, 0, None], kind=Kind.REFERENCE, columns=columns))
    assert (summary.token_f1.value, summary.exact_match.value, summary.unsupported_rows) == (0.5, 1 / 3, 2)
    x = summary.models["x"]
    assert (x.token_f1.value, x.exact_match.value, x.unsupported_rows) == (0.75, 0.5, 1)


def test_rows_of_one_task_are_one_piece_of_evidence():
    repeated = summary_of(make_judged([1] * 10 + [0] * 10, columns={"task_hash": [7] * 10 + [-7] * 10}))
    assert repeated.models["all"].mean_score.ci == pytest.approx(
        summary_of(make_judged([1, 0])).models["all"].headline.ci
    )


NAMES = st.sampled_from(["", "A", "x", "y", "z"])


@given(
    st.lists(st.tuples(st.none() | st.floats(0, 1), st.floats(0, 1), NAMES, NAMES), max_size=12), st.sampled_from(Kind)
)
def test_any_run_gives_plain_json_that_adds_up(rows, kind):
    first, second, *models = ([row[index] for row in rows] for index in range(4))
    second = [None if a is None else b for a, b in zip(first, second, strict=True)] if kind is Kind.PAIRWISE else None
    columns = {f"model{side}": names for side, names in zip(kind.sides, models, strict=False)}
    found = summary_of(make_judged(first, second, columns, kind=kind)).model_dump(mode="json")
    assert json.loads(json.dumps(found, allow_nan=False)) == found
    assert found["ok"] + found["failed"] == len(rows)
    if kind is Kind.PAIRWISE:
        assert sum(found["winners"].values()) == found["ok"]
        assert sum(model["wins"] - model["losses"] for model in found["models"].values()) == 0
    else:
        assert sum(model["scored"] for model in found["models"].values()) == found["ok"]
