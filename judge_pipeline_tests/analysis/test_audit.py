import json
from pathlib import Path

import pytest
from hypothesis import given
from hypothesis import strategies as st

from judge_pipeline.analysis.audit.against_labels import Disagreement, audit
from judge_pipeline.analysis.audit.label_file import read_labels
from judge_pipeline.errors import UserError
from judge_pipeline.settings import LabelOptions
from judge_pipeline_tests.support.factories import make_judged


def audited(judged, labels):
    Path("labels.csv").write_text("id,label\n" + "".join(f"qa-{n},{label}\n" for n, label in enumerate(labels, 1)))
    return audit(judged, read_labels(LabelOptions(labels="labels.csv"), judged.run.kind))


def test_pairs_get_accuracy_kappa_and_the_surest_mistakes_first():
    judged = make_judged([1, 0, 0.5, 0.6, 0.9, None], [0, 1, 0.5, 0.4, 0.1, None])
    found = audited(judged, "ABABBAA")
    assert (found.labelled, found.unjudged, found.unmatched, len(found.warnings)) == (5, 1, 1, 2)
    assert (found.accuracy.value, found.spearman, found.by_order) == (0.4, None, None)
    assert found.kappa.value == pytest.approx((0.4 - 0.36) / 0.64)
    assert (found.confusion["A"], found.confusion["B"]) == ({"A": 1, "B": 0, "tie": 1}, {"A": 2, "B": 1, "tie": 0})
    assert [each.id for each in found.disagreements] == ["qa-5", "qa-4", "qa-3"]
    assert found.disagreements[0] == Disagreement(
        "qa-5", ("", ""), "B", "A", (0.9, 0.1), {"Helpfulness": "As seen in v1."}, 4
    )


def test_each_order_is_also_scored_on_its_own():
    orders = {"winner_original": list("ABAB"), "winner_swapped": list("ABBA")}
    found = audited(make_judged([1, 0, 0.5, 0.5], [0, 1, 0.5, 0.5], orders), "ABAB").model_dump(mode="json")
    assert found["accuracy"] == 0.5
    assert {name: value for name, value in found["by_order"].items() if not name.endswith("_ci")} == {
        "accuracy_original": 1,
        "accuracy_swapped": 0.5,
        "accuracy_average": 0.75,
        "correct_in_both": 0.5,
        "same_verdict": 0.5,
        "kappa_original": 1,
    }


def test_pass_fail_labels_meet_the_pass_mark():
    found = audited(make_judged([0.5, 0.4, 0.9, 0.1]), ["yes", "yes", "yes", "no"])
    assert (found.accuracy.value, found.kappa.value, found.pass_mark) == (0.75, 0.5, 0.5)
    assert (found.corrected.measure, found.corrected.judge.value, found.corrected.estimate.value) == (
        "pass_rate",
        0.5,
        0.75,
    )
    assert [(each.id, each.label, each.judge) for each in found.disagreements] == [("qa-2", "pass", "fail")]


def test_numeric_labels_are_compared_by_rank():
    found = audited(make_judged([0.2, 0.3, 0.4, 0.5, 0.1]), [1, 2, 3, 4, 5])
    assert (found.spearman.value, found.accuracy, found.kappa, found.confusion) == (0, None, None, None)
    assert (found.disagreements[0].label, found.disagreements[0].judge) == ("5", "0.100")
    assert audited(make_judged([0.1, 0.2, 0.8, 0.9]), [1, 1, 1, 5]).disagreements == ()


@pytest.mark.parametrize(
    ("labels", "warning"),
    [([1, 0] * 10, "first in the file"), (["", 1] * 20, "unlike the rest"), (["", "", 1, 0] * 10, None)],
)
def test_labels_that_do_not_look_random_are_flagged(labels, warning):
    warnings = audited(make_judged([0, 1] * 20), labels).warnings
    assert warning in warnings[0] if warning else warnings == ()


def test_labels_on_failed_rows_alone_are_no_audit():
    with pytest.raises(UserError, match="Resume the run"):
        audited(make_judged([None, 1]), [1])


@given(
    st.lists(st.tuples(st.none() | st.floats(0, 1), st.integers(0, 3)), max_size=25),
    st.sampled_from([("A", "B", "tie", ""), ("yes", "no", "no", ""), (7, 7, -2, ""), (1, 1, 1, "")]),
)
def test_any_audit_is_plain_json(rows, labels):
    scores, picks = zip((1, 0), *rows, strict=True)
    other = [None if score is None else 0.5 for score in scores] if "A" in labels else None
    found = audited(make_judged(scores, other), [labels[pick] for pick in picks]).model_dump(mode="json")
    assert json.loads(json.dumps(found, allow_nan=False)) == found
    assert found["labelled"] + found["unjudged"] == sum(pick < 3 for pick in picks)
    assert found["corrected"]["ci"][0] <= found["corrected"]["estimate"] <= found["corrected"]["ci"][1]
