import numpy as np
import pytest

from judge_pipeline.analysis.audit.best_mark import best_mark
from judge_pipeline.analysis.audit.contest import contest
from judge_pipeline.analysis.audit.label_values import LabelType
from judge_pipeline.errors import UserError
from judge_pipeline_tests.support.commands import llm_judge, write_jsonl, write_rows
from judge_pipeline_tests.support.factories import make_judged


def passing(own, other, tasks=None):
    """Two judges' scores for rows that people all passed."""
    texts = {"task_hash": range(len(own)) if tasks is None else tasks, "output_hash": range(len(own))}
    runs = (make_judged(scores, columns=texts, name=name) for name, scores in (("own", own), ("other", other)))
    return contest(*runs, np.ones(len(own)), LabelType.PASS_FAIL)


def test_the_interval_is_bonett_and_prices():
    found = passing([1] * 20 + [0] * 4 + [1] * 76, [0] * 20 + [1] * 80)
    assert (found.difference, found.fixed, found.broken, found.verdict) == (0.16, 20, 4, "better")
    margin = 1.96 * ((26 / 102 - (16 / 102) ** 2) / 102) ** 0.5
    assert found.ci == pytest.approx((16 / 102 - margin, 16 / 102 + margin), abs=1e-4)
    assert [each.id for each in found.broken_rows] == ["qa-21", "qa-22", "qa-23", "qa-24"]


def test_rows_of_one_task_count_once():
    assert passing([1] * 100, [0] * 20 + [1] * 80, [0] * 20 + list(range(1, 81))).verdict == "cannot_tell"


def test_the_labels_that_it_asks_for_would_tell():
    own, other = [1] * 7 + [0] * 3 + [1] * 40, [0] * 7 + [1] * 43
    found = passing(own, other)
    assert found.verdict == "cannot_tell"
    times = round(1 + found.more_labels / 50)
    assert passing(own * times, other * times).verdict == "better"
    assert passing(own * (times // 3), other * (times // 3)).verdict == "cannot_tell"


def test_a_pair_is_the_same_with_its_sides_exchanged():
    own = make_judged([1, 1], [0, 0], {"output_hash_a": 1, "output_hash_b": 2})
    other = make_judged([0, 1], [1, 0], {"output_hash_a": 2, "output_hash_b": 1}, name="v2")
    found = contest(own, other, np.ones(2), LabelType.WINNER)
    assert (found.accuracy, [each.id for each in found.fixed_rows]) == (0.5, ["qa-2"])


def test_labels_that_give_no_accuracy_are_refused():
    judged = make_judged([1, 0])
    with pytest.raises(UserError, match="--label-values"):
        contest(judged, judged, np.array([3.0, 5]), LabelType.NUMERIC)


def test_a_mark_that_fits_noise_earns_no_accuracy_on_held_out_labels():
    random = np.random.default_rng(0)
    found = [best_mark(random.integers(2, size=30) * 1.0, random.random(30), np.arange(30)) for _ in range(60)]
    assert np.mean([each.held_out_accuracy.value for each in found]) == pytest.approx(0.5, abs=0.04)
    assert best_mark(np.array([0.0, 1]), np.array([0.2, 0.9]), np.arange(2)) is None


def test_a_lenient_judge_loses_to_a_strict_one_until_it_gets_its_own_mark(server):
    def judged(name, price):
        prices = ("--input-price", price, "--output-price", 0)
        llm_judge("batch", "--input", data, "--experiment", "qa", "--run-name", name, "--model", name, *prices)

    def audit(run, *flags, code=0):
        return llm_judge("experiments", "audit", run, "--labels", "labels.jsonl", *flags, code=code)

    data = write_rows("rows.jsonl", [7, 10] * 15)
    write_jsonl("labels.jsonl", ({"id": f"r{n}", "label": "pass" if n % 2 else "fail"} for n in range(30)))
    judged("lenient", 1)
    server.script = lambda call: call.verdict("Strictly.").replace('"score": 7', '"score": 2')
    judged("strict", 10)
    alone = audit("qa/lenient", "--json").json
    assert (alone["kappa"], alone["best_pass_mark"]["mark"], alone["best_pass_mark"]["held_out_accuracy"]) == (
        0,
        0.8,
        1,
    )
    assert "To use it, pass --pass-mark 0.8." in audit("qa/lenient").out
    assert "... and 5 more." in audit("qa/lenient").out
    assert audit("qa/lenient", "--pass-mark", 0.8, "--json").json["kappa"] == 1
    assert "pass_mark" in audit("qa/lenient", "--pass-mark", 8, code=2).err

    against = audit("qa/lenient", "--against", "qa/strict", "--json").json["against"]
    assert (against["difference"], against["fixed"], against["broken"], against["verdict"]) == (-0.5, 0, 15, "worse")
    assert (against["own_cost_per_row"], against["cost_per_row"]) == pytest.approx((0.0001, 0.001))
    assert "cannot tell which judge is better" in audit("qa/lenient", "--against", "qa/strict", "--pass-mark", 0.8).out
    itself = audit("qa/strict", "--against", "qa/strict", "--json").json["against"]
    assert (itself["difference"], itself["more_labels"]) == (0, None)

    printed = llm_judge("experiments", "agreement", "qa/lenient", "qa/strict").out
    assert all(
        part in printed for part in ("first $0.000100; second $0.001000", "r0: first 0.667, second 0.111", "Strictly.")
    )
    assert (
        llm_judge("experiments", "agreement", "qa/lenient", "qa/strict", "--pass-mark", 0.8, "--json").json["kappa"]
        == 1
    )
