import json

import pytest
from hypothesis import given
from hypothesis import strategies as st

from judge_pipeline.datasets.scan import scan_dataset
from judge_pipeline.datasets.stream import read_cases
from judge_pipeline.settings import DatasetOptions

OPTIONS = DatasetOptions()
ASK, REPLY = {"role": "user", "content": "Pick one."}, {"role": "assistant", "content": "4"}
AWKWARD = st.sampled_from(['"', ",", ";", "\t", "\n", "\r\n", " ", "null", "1.10", "=1", "#", "\\", "[1]", "\ufeff"])
ANY_TEXT = st.lists(st.text() | AWKWARD, max_size=4).map("".join)
# What the library that writes the test's workbooks can store.
CELL_TEXT = st.text(st.characters(categories=["L", "N", "P", "S"], include_characters=" \n\t")).map(str.strip)


def check_formats(save, texts, names):
    rows = [{"id": f"q{n}", "prompt": task, "response": output} for n, (task, output) in enumerate(texts)]
    fingerprints = set()
    for name in names:
        read = list(read_cases(save(name, rows), OPTIONS))
        dataset = scan_dataset(name, OPTIONS)
        assert [(row.task, *row.outputs) for row in read] == texts
        assert [row.content_hash for row in read] == dataset.manifest["content_hash"].tolist()
        fingerprints.add(dataset.fingerprint)
    assert len(fingerprints) == 1


@given(texts=st.lists(st.tuples(ANY_TEXT, ANY_TEXT), min_size=1, max_size=4))
def test_any_text_survives_each_format_with_one_fingerprint(save, texts):
    check_formats(save, texts, ["a.csv", "a.tsv", "a.json", "a.jsonl", "a.yaml", "a.parquet"])


@given(texts=st.lists(st.tuples(CELL_TEXT, CELL_TEXT), min_size=1, max_size=4))
def test_text_survives_a_workbook_with_the_same_fingerprint(save, texts):
    check_formats(save, texts, ["a.xlsx", "a.jsonl"])


@pytest.mark.parametrize(
    ("record", "task", "outputs"),
    [
        ({"messages": [ASK, REPLY]}, "Pick one.", ("4",)),
        ({"messages": json.dumps([ASK, REPLY])}, "Pick one.", ("4",)),
        ({"messages": [ASK, REPLY, ASK, REPLY]}, "user: Pick one.\n\nassistant: 4\n\nuser: Pick one.", ("4",)),
        ({"messages": [ASK, REPLY | {"content": [{"type": "text", "text": "5"}]}]}, "Pick one.", ("5",)),
        ({"messages": [ASK], "response": "7"}, "Pick one.", ("7",)),
        ({"input": [ASK], "completion": "7"}, "Pick one.", ("7",)),
        ({"conversations": [{"from": "human", "value": "Hi"}, {"from": "gpt", "value": "Yo"}]}, "Hi", ("Yo",)),
        ({"chosen": [ASK, REPLY], "rejected": [ASK, REPLY | {"content": "No"}]}, "Pick one.", ("4", "No")),
        ({"instruction": "Add.", "input": "1 2", "output": True}, "Add.\n\n1 2", ("true",)),
        ({"instruction": "Add.", "input": "", "output": None}, "Add.", ("",)),
        ({"prompt": "Chat as JSON", "output": json.dumps([REPLY])}, "Chat as JSON", (json.dumps([REPLY]),)),
    ],
)
def test_tasks_and_outputs(save, record, task, outputs):
    (row,) = read_cases(save("a.jsonl", [record]), OPTIONS)
    assert (row.task, row.outputs) == (task, outputs)


@pytest.mark.parametrize("name", ["a.jsonl", "a.yaml", "a.parquet"])
def test_lists_of_references_and_contexts(save, name):
    record = {"question": "Who?", "prediction": "Ann", "answer": ["Ann", "", "Anne"], "contexts": ["One.", "Two."]}
    (row,) = read_cases(save(name, [record]), OPTIONS)
    assert (row.references, row.context) == (("Ann", "Anne"), "One.\n\nTwo.")


@pytest.mark.parametrize(
    ("record", "references"),
    [
        ({"output": "a", "references": '["a", "b"]'}, ("a", "b")),
        ({"output": "a", "reference": '["a", "b"]'}, ('["a", "b"]',)),
        ({"output": [2, 1], "expected": [1, 2]}, ("[1, 2]",)),
    ],
)
def test_when_a_list_is_one_reference(save, record, references):
    (row,) = read_cases(save("a.jsonl", [{"prompt": "Sort."} | record]), OPTIONS)
    assert row.references == references


def test_the_content_hash_covers_what_the_judge_sees_and_no_more(save):
    def content_hash(**fields):
        return next(read_cases(save("a.jsonl", [{"prompt": "a"} | fields]), OPTIONS)).content_hash

    assert content_hash(output="b") == content_hash(output="b", id="x", model="m", category="c", note="n")
    others = [
        {"output": "b"},
        {"output": "b "},
        {"output": "", "prompt": "ab"},
        {"output": "b", "context": "c"},
        {"output": "b", "reference": "c"},
        {"output": "b", "reference": ""},
        {"output": "b", "reference": ["c", "d"]},
        {"output": "b", "reference": "cd"},
        {"output_a": "b", "output_b": "c"},
        {"output_a": "c", "output_b": "b"},
    ]
    assert len({content_hash(**fields) for fields in others}) == len(others)
