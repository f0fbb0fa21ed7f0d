import pytest

from judge_pipeline_tests.support.factories import make_judged, summary_of


def test_both_orders_show_a_liking_for_the_first_position():
    orders = {"winner_original": ["A", "A", "B", "tie", ""], "winner_swapped": ["B", "B", "B", "A", ""]}
    bias = summary_of(make_judged([0.5, 0.5, 0, 1, None], [0.5, 0.5, 1, 0, None], orders)).bias
    assert (bias.both_orders, bias.order_consistency.value, bias.order_dependent) == (True, 0.25, 3)
    assert (bias.first_position_wins.value, bias.first_position_wins.count) == (5 / 7, 7)


def test_one_order_says_nothing_of_consistency():
    bias = summary_of(make_judged([1, 1, 0, 0.5], [0, 0, 1, 0.5])).bias.model_dump(mode="json")
    assert (bias["both_orders"], bias["order_consistency"], bias["order_dependent"]) == (False, None, None)
    assert (bias["first_position_wins"], bias["longer_wins"]) == (2 / 3, None)


def test_length_leaves_out_ties_and_equal_lengths():
    lengths = {"length_a": [9, 1, 1, 5, 9], "length_b": [1, 9, 9, 5, 1]}
    longer = summary_of(make_judged([1, 0, 1, 1, 0.5], [0, 1, 0, 0, 0.5], lengths)).bias.longer_wins
    assert (longer.value, longer.count) == (2 / 3, 3)


CANDIDATES = ["GPT-4o-mini", "o3", "gpt-j-6b", "claude-3-haiku", "meta-llama/Llama-3-8B", "dolphin", "system-o1", "own"]


@pytest.mark.parametrize(
    ("run", "kin"),
    [
        ({"judge": {"model": "gpt-5"}}, {"GPT-4o-mini", "o3"}),
        ({"judge": {"model": "openai/llama3.1:70b"}}, {"meta-llama/Llama-3-8B"}),
        ({"judge": {"model": "us.anthropic.claude-sonnet-4"}}, {"claude-3-haiku"}),
        ({"judge": {"model": "prod"}, "reported_models": ("gpt-4.1-2025",)}, {"GPT-4o-mini", "o3"}),
        ({"judge": {"model": "own"}}, {"own"}),
        ({"judge": {"model": "ollama/phi4"}}, set()),
        ({"judge": {"provider": "mock", "model": "gpt-5"}}, set()),
    ],
)
def test_candidates_of_the_judges_family_are_flagged(run, kin):
    bias = summary_of(make_judged([1] * len(CANDIDATES), columns={"model": CANDIDATES}, **run)).bias
    assert set(bias.shared_family) == kin if kin else bias is None
