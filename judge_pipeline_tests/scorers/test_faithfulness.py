import pytest

from judge_pipeline_tests.support.criteria import column, judged, rows_of

CONTEXT = "Fact one. Fact two."
UNSURE = "I do not know."


def test_it_is_the_supported_share_and_an_output_without_claims_is_counted_apart(judge):
    rows = rows_of(["Fact one. Fact six.", "Fact ten.", UNSURE], context=CONTEXT, reference="Fact ten.")
    result = judged(rows, ["faithfulness"], "--json", "--report", "r.html")
    assert column(result, "faithfulness_score") == column(result, "overall_score") == [0.5, 0, None]
    assert result.rows[0]["faithfulness_explanation"].endswith("1 of 2 claims.\nUnsupported: Fact six.")
    assert (result.json["ok"], result.json["no_claims_rows"]) == (3, 1)
    assert result.json["models"]["all"]["mean_score"] == 0.25


def test_it_is_suggested_for_a_context_without_a_reference_and_needs_a_context(judge):
    assert "The criterion Faithfulness" in judged(rows_of(["a"], context=CONTEXT), []).out
    assert "The criterion Faithfulness" not in judged(rows_of(["a"], context=CONTEXT, reference="a"), []).out
    assert "The dataset has no context" in judged(rows_of(["a"]), ["Faithfulness"], code=2).err


@pytest.mark.parametrize(("silent", "code"), [(10, 0), (30, 1)])
def test_outputs_without_claims_do_not_block_the_gate_but_more_of_them_fail_it(judge, silent, code):
    outputs = [UNSURE] * 10 + ["Fact ten."] * 20 + ["Fact one."] * 20
    judged(rows_of(outputs, context=CONTEXT), ["Faithfulness"], experiment="e", run_name="v1")
    rows = rows_of([UNSURE] * silent + [f"So: {each}" for each in outputs[silent:]], context=CONTEXT)
    gate = {"experiment": "e", "baseline": "e/v1", "fail_on_regression": True, "report": "r.html"}
    found = judged(rows, ["Faithfulness"], "--json", code=code, **gate).json["comparison"]
    assert found["change"] == 0
    assert ("metric 'any claims'" in found["reason"]) == bool(code)


def test_a_row_that_must_pass_cannot_do_so_without_a_score(judge):
    result = judged(rows_of([UNSURE, "Fact one."], context=CONTEXT, must_pass=True), ["Faithfulness"], code=3)
    assert "No score for 1 of 2 must_pass rows: r0" in result.out


def test_a_minimum_is_not_met_by_seldom_answering(judge):
    rows = rows_of([UNSURE] * 9 + ["Fact one."], context=CONTEXT)
    assert "only 1 of the 10 rows" in judged(rows, ["Faithfulness"], min_score=0.9, code=3).out
    judged(rows, ["Faithfulness"], min_score=0.9, min_coverage=0.1)


def test_a_pair_with_an_unscored_side_has_no_winner(judge):
    pair = {"prompt": "Say", "context": CONTEXT, "output_a": "Fact one."}
    result = judged([pair | {"output_b": UNSURE}, pair | {"output_b": "Fact ten."}], ["Faithfulness"], "--json")
    assert (result.json["winners"], result.json["models"]["A"]["win_rate"]) == ({"A": 1, "B": 0, "tie": 0}, 1)
    assert "tie 0" in judged([pair | {"output_b": UNSURE}], ["Faithfulness"], report="r.html").out


def test_a_pair_without_a_winner_is_left_out_of_the_length_controlled_win_rate(judge):
    pairs = [
        {"prompt": f"Say {n}", "context": CONTEXT, "output_a": "Fact one.", "output_b": "Fact ten."} for n in range(20)
    ]
    result = judged([*pairs, pairs[0] | {"output_b": UNSURE}], ["Faithfulness"], "--json")
    assert result.json["models"]["A"]["length_controlled_win_rate"] > 0.9


def test_beside_another_criterion_an_output_without_claims_scores_no_more_than_an_unsupported_one(judge):
    criteria = ["Faithfulness", {"name": "Brief", "max_words": 9}]
    result = judged(rows_of(["Fact one.", "Fact ten.", UNSURE], context=CONTEXT), criteria)
    assert (column(result, "overall_score"), column(result, "faithfulness_score")) == ([1, 0.5, 0.5], [1, 0, None])
    judged(rows_of([UNSURE] * 5, context=CONTEXT), criteria, min_score=0.9, code=1)
    judged(rows_of([UNSURE], context=CONTEXT, must_pass=True), criteria, pass_mark=0.6, code=1)
