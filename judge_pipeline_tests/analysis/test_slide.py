import numpy as np
import pytest

from judge_pipeline.analysis.comparison.compare import compare
from judge_pipeline.analysis.comparison.slide import find_slide
from judge_pipeline.settings import GateOptions
from judge_pipeline_tests.benchmarks.gate_simulation import red_versions
from judge_pipeline_tests.support.factories import make_judged, revised

DEFAULT = GateOptions()


def versions(*levels, **fields):
    """Runs of 120 rows whose means are exactly these."""
    noise = np.random.default_rng(0).normal(0, 0.12, (len(levels), 120))
    return [
        make_judged(level + each - each.mean(), name=f"v{number}", **fields)
        for number, (level, each) in enumerate(zip(levels, noise, strict=True))
    ]


def slide_of(runs, options=DEFAULT):
    return find_slide(runs[:-1], runs[-1], options)


def test_drops_that_each_pass_add_up_to_a_slide():
    runs = versions(0.6, 0.585, 0.57, 0.555)
    assert compare(*runs[-2:], DEFAULT).verdict == "no_significant_change"
    assert slide_of(runs[:3]) is None
    slide = slide_of(runs)
    assert (slide.since_name, slide.runs, slide.loss) == ("qa/v0", 1, pytest.approx(0.045))
    assert 0 < slide.ci[0] < slide.loss < slide.ci[1]
    assert "by -0.045 (98% CI [" in slide.reason
    assert slide_of(runs, GateOptions(min_effect=0.05)) is None


def test_level_runs_are_averaged_into_a_steadier_start():
    slide = slide_of(versions(0.6, 0.6, 0.6, 0.58, 0.567))
    assert (slide.runs, slide.loss) == (3, pytest.approx(0.033))
    assert slide.reason.endswith("from the mean of qa/v0 to qa/v2.")


@pytest.mark.parametrize("levels", [(0.6,), (0.6, 0.3), (0.7, 0.6, 0.601), (0.7, 0.6, 0.6, 0.6, 0.6, 0.599)])
def test_no_slide_without_earlier_runs_or_a_further_drop_or_from_long_ago(levels):
    assert slide_of(versions(*levels)) is None


def test_a_few_rows_a_version_add_up_too():
    runs = [make_judged([7 / 9] * 200, name="v0")]
    for count in (5, 10, 15, 20):
        runs.append(revised(runs[0], [6 / 9] * count, name="edited"))
    assert compare(*runs[-2:], DEFAULT).verdict == "no_significant_change"
    assert slide_of(runs).loss == pytest.approx(20 / 9 / 200)


def test_rows_judged_by_another_model_show_no_slide():
    runs = versions(0.7, 0.6, 0.59, columns={"answered_by": "new"})
    assert slide_of(runs)
    runs[0].rows["answered_by"] = "old"
    assert slide_of(runs) is None


def test_a_pairwise_run_whose_opponent_has_changed_since_is_passed_over():
    runs = [
        make_judged([0.5] * 60, [level] * 60, name=str(level), columns={"output_hash_a": opponent})
        for level, opponent in ((0.9, 1), (0.7, 2), (0.61, 2), (0.6, 2))
    ]
    assert slide_of(runs).since_name == "qa/0.7"


def test_seeded_slides_go_red_in_time():
    random = np.random.default_rng(0)
    assert sum(any(red_versions([0.6, 0.585, 0.57, 0.555], 0.12, random)) for _ in range(20)) >= 14
