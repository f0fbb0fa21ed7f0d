import pandas as pd
import pytest

from judge_pipeline.datasets.sampling import sample_ranks
from judge_pipeline.datasets.scan import MANIFEST_COLUMNS, scan_dataset
from judge_pipeline.datasets.stream import read_cases
from judge_pipeline.datasets.text import storable
from judge_pipeline.errors import UserError
from judge_pipeline.settings import DatasetOptions

FAULTY = (
    "id,prompt,output,gold\n1,SECRET,b,c\n2, ,SECRET,c\n3,SECRET,b,\n1,SECRET,d,c\n,SECRET,e,c\nSECRET,a,b,c,d\n"
    "7,SECRET,,c\n8,SECRET,b,c\n"
)


def scan(path, **options):
    return scan_dataset(path, DatasetOptions(**options))


def test_the_manifest(save):
    rows = [
        {"prompt": "a", "output_a": "four", "output_b": "né", "model_a": " x\0", "model_b": "e\u0301", "tag": "t"},
        {"prompt": "a", "output_a": "né", "output_b": "\0"},
    ]
    manifest = scan(save("a.jsonl", rows)).manifest
    assert list(manifest) == MANIFEST_COLUMNS
    assert manifest.drop(columns=manifest.filter(like="hash").columns).to_numpy().tolist() == [
        [0, "0", "t", "x\ufffd", "é", 4, 2, "", "", False],
        [1, "1", "", "", "", 2, 1, "", "", False],
    ]
    assert manifest["task_hash"].nunique() == 1
    assert manifest["output_hash_b"][0] == manifest["output_hash_a"][1] != manifest["output_hash_a"][0]


def test_a_row_is_its_id_and_its_model(save):
    dataset = scan(save("a.csv", "id,prompt,output,model\n1,a,b,x\n1,a,b,y\n01,a,c,x\n"))
    assert (dataset.errors, dataset.warnings, dataset.duplicates) == ([], [], 1)
    assert dataset.manifest[["model_a", "model_b", "output_hash_b"]].iloc[1].tolist() == ["y", "", 0]


def test_problems_are_listed_together_with_their_lines(save):
    dataset = scan(save("a.csv", FAULTY))
    assert sorted(error.split(". ")[0] for error in dataset.errors) == [
        "On line 3 (id 2): Blank task",
        "On line 5 (id 1): Repeated id",
        "On line 6: Blank id",
        "On line 7: Extra field: 5 where the header has 4",
    ]
    assert [warning.split(". ")[0] for warning in dataset.warnings] == [
        "On line 8 (id 7): Blank output",
        "On line 4 (id 3): No reference",
        "On line 9 (id 8): Duplicate of an earlier row",
    ]
    assert all("--skip-invalid" in error for error in dataset.errors)
    assert dataset.missing == {"id": 1, "task_description": 1, "output": 1, "reference": 1}
    assert "SECRET" not in f"{dataset.errors}{dataset.warnings}{dataset.manifest.to_csv()}"


def test_skipped_rows_stay_in_the_manifest(save):
    dataset = scan(save("a.csv", FAULTY), skip_invalid=True)
    assert (dataset.errors, len(dataset.warnings), dataset.rows) == ([], 7, 8)
    assert dataset.manifest["skipped"].str[:8].tolist() == [
        *("", "Blank ta", "", "Repeated", "Blank id", "Extra fi", "", "")
    ]


def test_skipping_every_row_is_an_error(save):
    assert "No valid row" in scan(save("a.csv", "prompt,output\n,b\n"), skip_invalid=True).errors[0]


@pytest.mark.parametrize("broken", [0, 1, 2])
def test_a_broken_json_line_costs_one_row(save, broken):
    lines = [f'{{"prompt": "a", "output": "{n}"}}' for n in range(3)]
    lines[broken] = lines[broken][:-2]
    dataset = scan(save("a.jsonl", "\n".join(lines)))
    assert [error.split(". ")[0] for error in dataset.errors] == [f"On line {broken + 1}: Not valid JSON"]
    assert [row.outputs[0] for row in read_cases("a.jsonl", DatasetOptions())] == [
        "" if n == broken else str(n) for n in range(3)
    ]


def test_a_chat_without_a_reply_is_invalid(save):
    ask, reply = {"role": "user", "content": "a"}, {"role": "assistant", "content": "b"}
    dataset = scan(save("a.jsonl", [{"messages": [ask, reply]}, {"messages": [ask]}]))
    assert dataset.manifest["skipped"].tolist() == ["", "No assistant turn"]


def test_messages_are_bounded(save):
    text = "prompt,output\n" + ",b\n" * 500 + "".join("a" + ",b" * n + "\n" for n in range(2, 40))
    errors = scan(save("a.csv", text)).errors
    assert len(errors) == 13
    assert errors[0].startswith("On line 2, line 3, line 4, line 5, line 6 and 495 more: Blank task")


@pytest.mark.parametrize(
    ("name", "text"), [("a.csv", ""), ("a.csv", "prompt,output\n"), ("a.json", "[]"), ("a.yaml", "")]
)
def test_a_file_without_rows(save, name, text):
    with pytest.raises(UserError, match="no rows"):
        scan(save(name, text))


def test_the_fingerprint_follows_mapped_content(save):
    row = {"id": "1", "prompt": "a", "output": "b", "model": "m", "category": "c"}
    changed = [row, *(row | {name: "other"} for name in row)]
    assert len({scan(save("a.csv", [each])).fingerprint for each in changed}) == len(changed)
    renamed = {"note": "n", "Tag": "c", "Generator": "m", "Response": "b", "Query": "a", "idx": 1}
    assert scan(save("a.json", [renamed])).fingerprint == scan(save("a.csv", [row])).fingerprint


@pytest.mark.parametrize(("id_column", "identity"), [("id", "id"), ("note", "task_hash")])
def test_two_versions_sample_the_same_rows(save, id_column, identity):
    old = [{id_column: f"q{n}", "prompt": f"task {n}", "output": "old"} for n in range(100)]
    new = [row | {"output": "new"} for row in reversed(old)]
    first, second = scan(save("old.csv", old), sample=10, seed=1), scan(save("new.csv", new), sample=10, seed=1)
    assert set(first.manifest[identity]) == set(second.manifest[identity])
    assert set(first.manifest[identity]) != set(scan("old.csv", sample=10, seed=2).manifest[identity])
    assert first.manifest["position"].is_monotonic_increasing
    assert (first.manifest.index.tolist(), first.rows) == (list(range(10)), 100)
    assert first.fingerprint == scan("old.csv").fingerprint


def test_hashes_never_change(save):
    """Stored runs are sampled, paired and reused by these values."""
    manifest = scan(save("a.csv", "prompt,output\na,b\n")).manifest
    assert manifest[["task_hash", "content_hash"]].iloc[0].tolist() == [
        -3837880752741967926,
        "b4af164734dbc8e38b915c1ce3edb55b",
    ]
    assert sample_ranks(manifest, False, 0).tolist() == [1624637961919494309]
    assert sample_ranks(pd.DataFrame({"id": ["qa-1", "é"]}), True, 7).tolist() == [
        13775873916558587826,
        349285957137428458,
    ]


def test_storable():
    assert storable("a\0b\ud83d 😀") == "a\ufffdb\ufffd 😀"
