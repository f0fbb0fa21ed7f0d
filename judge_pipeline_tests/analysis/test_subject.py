import numpy as np
import pytest

from judge_pipeline.analysis.comparison.compare import compare
from judge_pipeline.errors import UserError
from judge_pipeline.settings import GateOptions
from judge_pipeline_tests.support.factories import make_judged

ROWS = np.arange(20)
# A system is its name, its score and the version of its outputs.
RIVAL, OLD, NEW = ("rival", 0.5, 1), ("ours", 0.4, 2), ("ours", 0.7, 3)


def match(a, b, swapped=False, named=True, **columns):
    swapped = np.broadcast_to(swapped, ROWS.shape)
    scores = []
    for side, own, other in (("a", a, b), ("b", b, a)):
        name, score, version = (np.where(swapped, *each) for each in zip(other, own, strict=True))
        columns |= {f"model_{side}": name if named else "", f"output_hash_{side}": version * 100 + ROWS}
        scores.append(score)
    return make_judged(*scores, columns=columns)


def compared(baseline, candidate, subject=None):
    found = compare(baseline, candidate, GateOptions(subject=subject))
    return found.subject, found.verdict, round(found.change, 3)


def test_a_new_system_that_gains_is_an_improvement_in_either_column():
    assert compared(match(RIVAL, OLD), match(RIVAL, NEW)) == ("side B (ours)", "improvement", 0.3)
    assert compared(match(OLD, RIVAL), match(NEW, RIVAL)) == ("side A (ours)", "improvement", 0.3)
    assert compared(match(RIVAL, NEW), match(RIVAL, OLD)) == ("side B (ours)", "regression", -0.3)


@pytest.mark.parametrize("named", [True, False])
@pytest.mark.parametrize("swapped", [True, ROWS % 2 == 0])
def test_swapped_columns_are_put_back(swapped, named):
    found = compare(match(RIVAL, OLD, swapped, named), match(RIVAL, NEW, named=named), GateOptions())
    assert (found.subject[:6], found.baseline_mean, found.candidate_mean) == (
        "side B",
        pytest.approx(-0.1),
        pytest.approx(0.2),
    )
    assert any("swapped" in note for note in found.notes)


@pytest.mark.parametrize("subject", [None, "ours-2"])
def test_a_renamed_model_that_takes_turns_in_the_columns_is_followed(subject):
    candidate = match(RIVAL, ("ours-2", 0.7, 3), ROWS % 3 == 0)
    assert compared(match(RIVAL, OLD, ROWS % 2 == 0), candidate, subject) == (
        "sides A and B (ours-2)",
        "improvement",
        0.3,
    )


def test_when_both_sides_changed_the_subject_must_be_given():
    baseline, candidate = match(RIVAL, OLD), match(("rival", 0.5, 4), NEW)
    with pytest.raises(UserError, match="Pass --subject A"):
        compared(baseline, candidate)
    assert compared(baseline, candidate, "b") == compared(baseline, candidate, "ours")
    assert compared(baseline, candidate, "A") == ("side A (rival)", "regression", -0.3)
    assert "opponent's outputs changed" in compare(baseline, candidate, GateOptions(subject="A")).notes[-1]
    with pytest.raises(UserError, match="one of: A, B, rival, ours"):
        compared(baseline, candidate, "theirs")


def test_an_edited_task_with_two_new_outputs_leaves_the_subject_clear():
    candidate = match(RIVAL, NEW, task_hash=[99, *ROWS[1:]])
    candidate.rows.loc[0, "output_hash_a"] = -1
    assert compared(match(RIVAL, OLD), candidate)[0] == "side B (ours)"


def test_unchanged_outputs_need_no_subject():
    found = compare(match(RIVAL, OLD), match(OLD, RIVAL), GateOptions())
    assert (found.verdict, found.change) == ("no_significant_change", 0)
    assert "Neither side's outputs changed" in found.notes[-1]


def test_rows_without_the_named_subject_are_left_out():
    baseline, candidate = match(RIVAL, OLD), match(RIVAL, NEW)
    for run in (baseline, candidate):
        run.rows.loc[:7, "model_b"] = "third"
    found = compare(baseline, candidate, GateOptions(subject="ours"))
    assert (found.pairs, found.coverage, found.verdict) == (12, 1, "improvement")


@pytest.mark.parametrize("subject", [None, "B", "ours"])
def test_runs_with_no_row_in_common_cannot_tell(subject):
    candidate = match(RIVAL, NEW, id=ROWS.astype(str), task_hash=ROWS + 100)
    found = compare(match(RIVAL, OLD), candidate, GateOptions(subject=subject))
    assert found.verdict == "insufficient_data"
