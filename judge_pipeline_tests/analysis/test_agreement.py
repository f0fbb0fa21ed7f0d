import json

import pytest

from judge_pipeline.analysis.audit.between_runs import agreement
from judge_pipeline.errors import UserError
from judge_pipeline_tests.support.factories import make_judged


def graded(scores, texts, name, reused=False, **run):
    return make_judged(scores, columns={"task_hash": texts, "output_hash": texts, "reused": reused}, name=name, **run)


def test_rows_are_matched_by_text_whatever_their_ids():
    first = graded([0.1, 0.4, 0.6, 0.8, 0.8, 0.3, 0.3], [1, 2, 3, 4, 4, 5, 6], "v1")
    second = graded([0.9, 0.7, 0.5, 0.2, None, 1], [4, 3, 2, 1, 5, 7], "v2", judge={"model": "small"})
    found = agreement(first, second).model_dump(mode="json")
    assert json.loads(json.dumps(found, allow_nan=False)) == found
    assert (found["rows"], found["only_first"], found["only_second"], found["warnings"]) == (4, 3, 1, [])
    figures = [found[name] for name in ("agreement", "kappa", "spearman", "difference", "absolute_difference")]
    assert figures == pytest.approx([0.75, 0.5, 1, 0.1, 0.1])
    assert found["confusion"] == {"pass": {"pass": 2, "fail": 0}, "fail": {"pass": 1, "fail": 1}}


def test_repeats_of_a_text_meet_one_to_one():
    found = agreement(graded([1, 0], [1, 1], "v1"), graded([1, 0, 0], [1, 1, 1], "v2", reused=[False, True, True]))
    assert (found.rows, found.only_second, found.agreement.value, found.warnings) == (2, 1, 1, ())


def test_a_pair_with_its_sides_exchanged_is_the_same_pair():
    first = make_judged([1, 0, 0.5], [0, 1, 0.5], {"output_hash_a": 1, "output_hash_b": 2})
    second = make_judged([0, 0, 1], [1, 1, 0], {"output_hash_a": [2, 1, 1], "output_hash_b": [1, 2, 2]}, name="v2")
    found = agreement(first, second)
    assert (found.rows, found.agreement.value) == (3, 2 / 3)
    assert [found.confusion[one][other] for one, other in (("A", "A"), ("B", "B"), ("tie", "A"))] == [1, 1, 1]


@pytest.mark.parametrize(
    ("second", "warning"),
    [
        (graded([1], [1], "v2", reused=True), "--no-reuse"),
        (graded([1], [1], "v2", criteria=["Tone"]), "criteria (Helpfulness -> Tone)"),
        (graded([1], [1], "v1"), "one run twice"),
    ],
)
def test_agreement_that_means_little_is_flagged(second, warning):
    assert warning in agreement(graded([1], [1], "v1"), second).warnings[0]


@pytest.mark.parametrize(
    ("second", "cause"), [(make_judged([1], name="v2"), "same task and output"), (make_judged([1], [0]), "is pairwise")]
)
def test_runs_with_nothing_in_common_are_refused(second, cause):
    with pytest.raises(UserError, match=cause):
        agreement(make_judged([1]), second)
