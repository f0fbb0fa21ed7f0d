import pytest

from judge_pipeline.datasets.cases import Kind
from judge_pipeline.datasets.samples import SAMPLES
from judge_pipeline.datasets.scan import scan_dataset
from judge_pipeline.scorers.criteria import BUILT_IN
from judge_pipeline.settings import DatasetOptions


@pytest.mark.parametrize("sample", SAMPLES.values(), ids=list(SAMPLES))
def test_each_sample_is_clean_and_as_described(sample):
    dataset = scan_dataset(sample.path, DatasetOptions())
    assert (dataset.kind, dataset.rows) == (sample.kind, sample.rows)
    assert 12 <= sample.rows <= 20
    assert dataset.errors == dataset.warnings == dataset.ignored == []
    assert list(dataset.columns) == list(dataset.columns.values())
    assert dataset.manifest["model_a"].str.startswith("system-").all()
    assert set(sample.criteria) <= set(BUILT_IN)


def test_the_samples_cover_every_kind():
    assert len(SAMPLES) == 10
    assert {sample.kind for sample in SAMPLES.values()} == set(Kind)
