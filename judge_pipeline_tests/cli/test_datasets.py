from pathlib import Path

import pytest

from judge_pipeline.datasets.samples import SAMPLES
from judge_pipeline_tests.support.commands import llm_judge


def test_validate_shows_the_reading_and_lists_the_problems_together():
    Path("data.csv").write_text("ID,Question,Answer,Note\n1,Hi,Hello,x\n1,Hi,Hello,y\n2,,Yes,z\n3,Bye,,w\n")
    printed = llm_judge("datasets", "validate", "data.csv", code=1).out
    shown = ("pointwise, 4 rows", "output=Answer", "ignored columns: Note", "duplicates: 1", "output 1", "fingerprint")
    assert all(words in printed for words in (*shown, "line 3", "line 4"))
    document = llm_judge("datasets", "validate", "data.csv", "--json", code=1).json
    assert (document["columns"]["task_description"], len(document["errors"])) == ("Question", 2)


def test_validate_reports_a_file_that_it_cannot_read_as_an_error_found():
    Path("data.csv").write_text("a,b\n1,2\n")
    assert "--column" in llm_judge("datasets", "validate", "data.csv", "--json", code=1).json["errors"][0]
    assert "missing.csv" in llm_judge("datasets", "validate", "missing.csv", code=2).err


@pytest.mark.parametrize("name", SAMPLES)
def test_an_exported_sample_is_the_same_dataset_in_each_format(name):
    assert name in llm_judge("datasets", "samples").out
    fingerprints = set()
    for suffix in ("csv", "json", "jsonl"):
        llm_judge("datasets", "export", name, "--output", f"copy.{suffix}")
        fingerprints.add(llm_judge("datasets", "validate", f"copy.{suffix}", "--json").json["fingerprint"])
    assert len(fingerprints) == 1
