import numpy as np
import pytest

from judge_pipeline.analysis.comparison.compare import compare
from judge_pipeline.datasets.cases import Kind
from judge_pipeline.settings import GateOptions
from judge_pipeline.store.records import PENDING, SKIPPED, Status
from judge_pipeline_tests.support.factories import gate, make_judged

SCORES = np.resize(np.arange(3, 10) / 9, 100)
FIRST_TEN = np.arange(100) < 10
OTHER_ROWS = {"id": list(map(str, range(100))), "task_hash": range(100, 200)}


def gated(candidate, baseline=None, **options):
    options = GateOptions(**options)
    return gate(compare(baseline or make_judged(SCORES), candidate, options), options)


def without(lost, cause, scores=SCORES, **fields):
    columns = {"cause": np.where(lost, cause, "")}
    return make_judged(np.where(lost, np.nan, scores), name="v2", columns=columns, **fields)


@pytest.mark.parametrize(
    ("candidate", "code", "reason"),
    [
        pytest.param(without(SCORES < 0.4, "timeout"), 3, "85 of the baseline's 100 rows (85%)", id="worst rows fail"),
        pytest.param(without(SCORES > 0, "timeout"), 3, "has 0 (100 failed or skipped)", id="all rows fail"),
        pytest.param(without(FIRST_TEN, PENDING, status=Status.RUNNING), 3, "10 not yet judged", id="interrupted"),
        pytest.param(make_judged(SCORES, columns=OTHER_ROWS), 3, "no row in common", id="other rows"),
        pytest.param(make_judged(SCORES[:90]), 3, "10 missing from the candidate", id="rows deleted"),
        pytest.param(make_judged([]), 3, "no row in common", id="no rows"),
        pytest.param(without(FIRST_TEN, SKIPPED), 3, "10 failed or skipped", id="empty outputs are skipped"),
        pytest.param(
            make_judged(np.where(FIRST_TEN, 0, SCORES), name="v2"), 1, "fell significantly", id="empty outputs score 0"
        ),
        pytest.param(without(FIRST_TEN, "timeout", SCORES - 0.2), 1, "by -0.200", id="a drop on what paired"),
        pytest.param(without(FIRST_TEN, "timeout", SCORES**0.5), 3, "asks for 98%", id="a gain on what paired"),
    ],
)
def test_the_gate_does_not_pass(candidate, code, reason):
    found = gated(candidate)
    assert (found.passed, found.exit_code) == (False, code)
    assert reason in found.reason


def test_a_row_inserted_in_a_file_without_ids_does_not_hide_a_later_drop():
    after = [1, *SCORES[:50], *SCORES[50:] - 0.1]
    candidate = make_judged(after, has_ids=False, columns={"task_hash": [-1, *range(100)]})
    found = gated(candidate, make_judged(SCORES, has_ids=False))
    assert found.exit_code == 1
    assert "by -0.050" in found.reason


def test_coverage_is_met_exactly_at_its_limit_and_can_be_lowered():
    assert gated(without(np.arange(100) < 2, "timeout")).passed
    assert not gated(without(np.arange(100) < 3, "timeout")).passed
    assert gated(without(FIRST_TEN, "timeout"), min_coverage=0.9).passed
    assert not gated(without(SCORES > 0, "timeout"), min_coverage=0).passed


def test_failures_in_the_baseline_count_too():
    assert gated(make_judged(SCORES), without(FIRST_TEN, "timeout")).exit_code == 3


@pytest.mark.parametrize(
    ("fields", "named"),
    [
        ({"judge": {"model": "other"}}, "model (judge -> other)"),
        ({"judge": {"prompt_version": "2"}}, "prompt version (1 -> 2)"),
        ({"judge": {"instructions": "Be strict."}}, "instructions"),
        ({"judge": {"mitigate_bias": True}}, "bias setting"),
        ({"criteria": ["Safety"]}, "criteria (Helpfulness -> Safety)"),
        ({"name": "v2", "columns": {"answered_by": "judge-06"}}, "the model that answered (judge-01 -> judge-06)"),
        ({"kind": Kind.REFERENCE, "criteria": ["Helpfulness"]}, "kind (pointwise -> reference)"),
    ],
)
def test_runs_judged_differently_cannot_tell_unless_that_is_allowed(fields, named):
    baseline = make_judged(SCORES, columns={"answered_by": "judge-01"})
    for scores, allowed_code in ((SCORES, 0), (SCORES - 0.2, 1)):
        found = gated(make_judged(scores, **fields), baseline)
        assert found.exit_code == 3
        assert named in found.reason
        assert gated(make_judged(scores, **fields), baseline, allow_incomparable=True).exit_code == allowed_code


def test_another_endpoint_or_an_unreported_model_is_the_same_judge():
    candidate = make_judged(SCORES, name="v2", judge={"endpoint": "http://localhost:8001/v1"})
    found = compare(make_judged(SCORES, columns={"answered_by": "judge-01"}), candidate, GateOptions())
    assert found.comparable
    assert "different endpoints" in found.notes[0]
