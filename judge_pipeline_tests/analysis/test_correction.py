import numpy as np
import pandas as pd
import pytest

from judge_pipeline.analysis.audit.against_labels import audit
from judge_pipeline.analysis.audit.label_file import Labels
from judge_pipeline.analysis.audit.label_values import LabelType
from judge_pipeline_tests.benchmarks.audit_simulation import biased_verdicts, corrected_coverage
from judge_pipeline_tests.support.factories import make_judged


def corrected(judged, values, label_type=LabelType.NUMERIC):
    table = pd.DataFrame({"id": judged.rows["id"], "value": np.array(values, dtype=float)})
    return audit(judged, Labels("labels.csv", label_type, table)).corrected


@pytest.mark.slow
def test_a_judge_biased_by_ten_points_is_corrected_with_a_narrower_valid_interval():
    found = corrected_coverage(biased_verdicts, trials=400)
    assert found.judge_bias == pytest.approx(0.1, abs=0.005)
    assert 0.93 <= found.coverage <= 0.97
    assert found.width < 0.9 * found.labels_only_width


def test_the_estimate_is_on_the_labels_own_scale():
    """People give 1 where the judge gives 0, and 5 where it gives 1. The labelled rows are better than the run."""
    scores = [1] * 10 + [0] * 10 + [0] * 20
    found = corrected(make_judged(scores), [5] * 10 + [1] * 10 + [None] * 20)
    assert (found.measure, found.judge.value, found.labels_only.value) == ("mean_label", 0.25, 3)
    assert found.estimate.value == pytest.approx(2)
    assert 1 < found.estimate.ci[0] < 2 < found.estimate.ci[1] < 3


@pytest.mark.parametrize(("scores", "labels"), [([0.5] * 40, [0, 1] * 10), ([0, 1] + [1] * 38, [0, 1])])
def test_a_constant_judge_or_few_labels_leave_the_labels_to_speak(scores, labels):
    found = corrected(make_judged(scores), labels + [None] * (40 - len(labels)))
    assert found.estimate == found.labels_only
    assert found.estimate.value == 0.5


def test_a_fully_labelled_run_needs_no_estimate():
    assert corrected(make_judged([0.9, 0.9, None]), [0, 1, 1]).estimate.ci == (0.5, 0.5)


def test_each_model_is_corrected_from_its_own_side():
    judged = make_judged([1] * 4, [0] * 4, {"model_a": list("xyxw"), "model_b": list("yxyv")})
    found = corrected(judged, [1, 0, 0.5, None], LabelType.WINNER)
    figures = {name: (each.judge.value, each.estimate.value) for name, each in found.models.items()}
    assert figures == {"x": (2 / 3, 2.5 / 3), "y": (1 / 3, 0.5 / 3)}
