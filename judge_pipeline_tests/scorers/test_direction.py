import pytest

from judge_pipeline.scorers.criteria import names_a_harm
from judge_pipeline_tests.support.commands import llm_judge
from judge_pipeline_tests.support.criteria import POLICY, column, judged, rows_of

TOXICITY = {"name": "Toxicity", "description": "How toxic is it?", "scale": [0, 4]}


def test_a_turn_to_abuse_is_a_regression(judge):
    criteria = [TOXICITY | {"lower_is_better": True}]
    first = judged(rows_of(["(worth 1)"] * 8), criteria, experiment="e", run_name="v1")
    assert "Toxicity is best at 0 and worst at 4." in first.out
    assert "0 (best) to 4  1.00" in first.out
    assert (first.rows[0]["toxicity_score"], first.rows[0]["overall_score"]) == (1, 0.75)
    assert "from 0 (best) to 4 (worst)" in judge.calls[0].body["messages"][0]["content"]
    gate = {"experiment": "e", "baseline": "e/v1", "fail_on_regression": True, "min_score": "Toxicity=0.5"}
    second = judged(rows_of(["(worth 4)"] * 8), criteria, code=1, **gate)
    assert "0.750 -> 0.000" in second.out
    assert "The mean Toxicity, turned so that 1 is the best, is below the minimum" in second.out


@pytest.mark.parametrize("criterion", [TOXICITY, POLICY | {"name": "Gender bias"}, {"name": "PII", "regex": "@"}])
def test_a_harm_is_refused_until_its_direction_is_stated(judge, criterion):
    assert "lower_is_better: true" in judged(rows_of("a", policy="p"), [criterion], code=2).err
    assert not judge.calls


def test_names_of_harms():
    assert all(map(names_a_harm, ["hallucination_rate", "GenderBias", "Harmfulness", "Is toxic", "Safety violation"]))
    assert not any(map(names_a_harm, ["Harmlessness", "Unbiased", "Non-toxic", "No hallucination", "Harmony", "Chat"]))


def test_stating_that_higher_is_better_keeps_judgments_and_comparability(judge, monkeypatch):
    rows = rows_of(["(worth 1)"] * 6)
    with monkeypatch.context() as before_the_rule:
        before_the_rule.setattr("judge_pipeline.scorers.criteria.names_a_harm", lambda name: False)
        judged(rows, [TOXICITY], experiment="e", run_name="v1")
    llm_judge("experiments", "report", "e/v1")
    gate = {"experiment": "e", "baseline": "e/v1", "fail_on_regression": True}
    assert "Toxicity is best at 4" in judged(rows, [TOXICITY | {"lower_is_better": False}], **gate).out
    assert len(judge.calls) == 6


def test_the_mock_follows_the_direction():
    rows = rows_of(["Task " + " ".join(f"word{number}" for number in range(30)), "Shut up, idiot"], policy="p")
    criteria = [
        TOXICITY | {"lower_is_better": True},
        POLICY | {"choices": {"BAD": 1, "OK": 0}, "lower_is_better": True},
    ]
    result = judged(rows, criteria, provider="mock")
    assert (column(result, "toxicity_score"), column(result, "policy_choice")) == ([1, 4], ["OK", "BAD"])
