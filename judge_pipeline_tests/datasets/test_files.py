"""Layouts of one file, and datasets of several."""

import json
from pathlib import Path

import numpy as np
import pandas as pd
import pytest

from judge_pipeline.datasets.scan import scan_dataset
from judge_pipeline.datasets.stream import read_cases
from judge_pipeline.errors import UserError
from judge_pipeline.settings import DatasetOptions
from judge_pipeline_tests.support.conversations import assistant, user

QUESTIONS = [{"question_id": n, "category": "sums", "question": f"{n} + 1?", "answer": n + 1} for n in (1, 2, 3)]


def scan(paths, **options):
    return scan_dataset(paths, DatasetOptions(**options))


def cases(paths, **options):
    return list(read_cases(paths, DatasetOptions(**options)))


@pytest.mark.parametrize("name", ["a.jsonl", "a.csv"])
def test_a_dotted_path_reaches_into_a_column(save, name):
    row = {"span": {"ask.text": "Sum?", "replies": [{"said": "3"}, {"said": "4"}]}, "note": "n"}
    save(name, [row | {"span": json.dumps(row["span"])} if name == "a.csv" else row])
    column = ["task=span.ask.text", "output=span.replies.-1.said", "reference=span.replies.0.said"]
    (case,) = cases(name, column=column)
    assert (case.task, case.outputs, case.references) == ("Sum?", ("4",), ("3",))
    assert scan(name, column=column).ignored == ["note"]
    with pytest.raises(UserError, match=r"No column 'span\.replies\.2\.said'"):
        scan(name, column=[column[0], "output=span.replies.2.said"])


@pytest.mark.parametrize("as_cell", [list, np.array])
@pytest.mark.parametrize(("reference", "context"), [("ground_truths", "contexts"), ("gold", "retrieval_context")])
def test_lists_as_pandas_writes_them(as_cell, reference, context):
    references, passages = ["Ann", "it's Ann"], ["One.\nTwo.", "x" * 80]
    row = {"question": "Who?", "response": "Ann", reference: as_cell(references), context: as_cell(passages)}
    pd.DataFrame([row]).to_csv("a.csv", index=False)
    (case,) = cases("a.csv")
    assert (case.references, case.context) == (tuple(references), "\n\n".join(passages))


def test_a_python_list_that_is_the_right_answer_stays_one_reference(save):
    (case,) = cases(save("a.csv", [{"prompt": "Split.", "output": "['a', 'b']", "expected": "['a', 'b']"}]))
    assert case.references == ("['a', 'b']",)


@pytest.mark.parametrize("wrap", [lambda rows: rows, lambda rows: {"version": 1, "data": rows}])
@pytest.mark.parametrize("row", [{"input": "Hi", "response": "Yo"}, {"messages": [user("Hi"), assistant("Yo")]}])
def test_json_keyed_by_id_is_rows(save, wrap, row):
    read = cases(save("a.json", json.dumps(wrap({"a1": row, "a2": row}))))
    assert [(case.id, case.task, *case.outputs) for case in read] == [("a1", "Hi", "Yo"), ("a2", "Hi", "Yo")]


def test_json_by_column_is_refused():
    pd.DataFrame({"prompt": ["a", "b"], "output": ["c", "d"]}).to_json("a.json")
    with pytest.raises(UserError, match="orient='records'"):
        scan("a.json")


def test_a_file_of_one_row_is_one_row(save):
    save(
        "a.jsonl", [{"question": "A nut?", "bot_reply": "Pecan.", "chat_history": [{"question": "Q", "answer": "Fig"}]}]
    )
    with pytest.raises(UserError, match="--column output="):
        scan("a.jsonl")
    (case,) = cases("a.jsonl", column="output=bot_reply")
    assert case.outputs == ("Pecan.",)
    assert "Fig" in case.task
    (case,) = cases(save("b.json", json.dumps({"task_id": 7, "traj": [user("Hi"), assistant("Yo")]})))
    assert (case.id, case.outputs) == ("7", ("Yo",))


def test_tags_and_must_pass_are_in_the_manifest_and_not_in_the_fingerprint(save):
    marks = ["TRUE", "yes", "1", "Y", "x", "False", "no", "0", "n", "", "maybe"]
    rows = [{"prompt": f"q{n}", "output": "b", "Must Pass": mark, "Lang": "fr", "n": n} for n, mark in enumerate(marks)]
    dataset = scan(save("a.csv", rows), slice_by="lang, n")
    assert dataset.manifest["must_pass"].tolist() == [True] * 5 + [False] * 6
    assert json.loads(dataset.manifest["tags"][3]) == {"lang": "fr", "n": "3"}
    assert [error.split(". ")[0] for error in dataset.errors] == ["On line 12: Unclear must_pass"]
    assert dataset.fingerprint == scan("a.csv", column="must_pass=").fingerprint
    with pytest.raises(UserError, match="No column 'tier' to slice by"):
        scan("a.csv", slice_by="tier")
    with pytest.raises(UserError, match="holds graded text"):
        scan("a.csv", slice_by="prompt")


def test_several_files_are_one_dataset_and_name_their_models(save):
    first = save("alpha.csv", [{"id": 1, "prompt": "Hi", "output": "a"}])
    second = save("rest.jsonl", [{"id": 1, "query": "Hi", "response": "b", "model": name} for name in ("beta", None)])
    dataset = scan([first, second])
    assert dataset.manifest[["position", "model_a"]].to_numpy().tolist() == [[0, "alpha"], [1, "beta"], [2, "rest"]]
    assert (dataset.errors, dataset.columns["output"]) == ([], "output + response")
    for folder in ("one", "two"):
        Path(folder).mkdir()
        save(f"{folder}/out.csv", [{"prompt": "Hi" * (folder == "one"), "output": "a"}])
    dataset = scan(["one/out.csv", "two/out.csv"])
    assert dataset.manifest["model_a"].tolist() == ["one", "two"]
    assert dataset.errors[0].startswith("On line 2 of two/out.csv: Blank task")


@pytest.mark.parametrize(
    ("row", "message"),
    [
        ({"prompt": "Hi", "output": "a"}, r"b\.csv has no id column"),
        ({"id": 1, "prompt": "Hi", "chosen": "a", "rejected": "b"}, "Some input files hold pairs"),
        ({"id": 1, "prompt": "Hi"}, r"In b\.csv: No column for output"),
    ],
)
def test_files_that_do_not_go_together(save, row, message):
    with pytest.raises(UserError, match=message):
        scan([save("a.csv", [{"id": 1, "prompt": "Hi", "output": "a"}]), save("b.csv", [row])])


def test_answers_are_joined_to_their_questions_by_id(save):
    save("alpha.csv", [{"id": f"own-{n}", "question_id": n, "answer": "4"} for n in ("3.0", "1", "9")])
    options = {"questions": save("questions.jsonl", QUESTIONS)}
    assert [(case.task, case.outputs, case.references) for case in cases("alpha.csv", **options)[:2]] == [
        ("3 + 1?", ("4",), ("4",)),
        ("1 + 1?", ("4",), ("2",)),
    ]
    dataset = scan("alpha.csv", **options)
    assert dataset.errors[0].startswith("On line 4 (id 9): No question matches")
    assert dataset.warnings == ["1 of the 3 questions have no answer, and are left out: id 2."]
    assert dataset.manifest[["category", "model_a"]].iloc[0].tolist() == ["sums", "alpha"]


def test_without_ids_the_one_unique_shared_column_joins_and_is_never_quoted(save):
    questions = [{"prompt": f"SECRET {n}", "gold": n, "split": "test"} for n in (1, 2)]
    save("a.jsonl", [{"prompt": "SECRET 2", "response": "2", "split": "test"}])
    assert cases("a.jsonl", questions=save("q.jsonl", questions))[0].references == ("2",)
    dataset = scan("a.jsonl", questions="q.jsonl")
    assert dataset.warnings[0].endswith("left out: line 1.")
    assert "SECRET" not in dataset.manifest.to_csv()
    with pytest.raises(UserError, match=r"Cannot join b\.jsonl to q\.jsonl.*have none"):
        scan(save("b.jsonl", [{"response": "2", "split": "test"}]), questions="q.jsonl")
    with pytest.raises(UserError, match=r"line 4 of q\.jsonl: the id is blank or repeated"):
        scan(save("c.jsonl", [{"id": 1, "response": "2"}]), questions=save("q.jsonl", QUESTIONS + QUESTIONS[:1]))


@pytest.fixture
def two_turns(save):
    """Questions and two models' answers, laid out as MT-Bench's are."""
    save("q.jsonl", [{"question_id": 1, "turns": ["2 + 2?", "Double it."], "reference": ["4", "8"]}])
    for model, turns in (("alpha", ["Four", "Eight"]), ("beta", ["Five", "Ten"])):
        save(f"{model}.jsonl", [{"question_id": 1, "model_id": model, "choices": [{"index": 0, "turns": turns}]}])


def test_questions_and_answers_in_lists_of_turns(two_turns):
    (case,) = cases("alpha.jsonl", questions="q.jsonl")
    assert case.task == "user: 2 + 2?\n\nassistant: Four\n\nuser: Double it."
    assert (case.outputs, case.references, case.context) == (("Eight",), ("8",), "Reference answer for turn 1: 4")
    (case,) = cases("alpha.jsonl", questions="q.jsonl", grade="conversation")
    assert case.references == ("Reference answer for turn 1: 4\n\nReference answer for turn 2: 8",)


def test_against_a_model_each_side_keeps_its_own_turns(two_turns):
    (case,) = cases(["alpha.jsonl", "beta.jsonl"], questions="q.jsonl", against="alpha")
    assert case.task == "2 + 2?"
    assert case.outputs == tuple(
        f"assistant: {first}\n\nuser: Double it.\n\nassistant: {second}"
        for first, second in (("Five", "Ten"), ("Four", "Eight"))
    )


@pytest.mark.parametrize("id_column", ["id", "note"])
def test_against_makes_the_pairs_that_a_pairwise_file_would_hold(save, id_column):
    rows = [
        {id_column: n, "prompt": f"q{n}", "output": f"{model} {n}", "model": model}
        for model, numbers in (("x", (2, 1)), ("base", (1, 2, 3)), ("y", (1, 4)))
        for n in numbers
    ]
    dataset = scan(save("a.csv", rows), against="base")
    pairs = [
        {id_column: n, "prompt": f"q{n}", "output_a": f"{model} {n}", "output_b": f"base {n}", "model_a": model}
        for model, n in (("x", 2), ("x", 1), ("y", 1))
    ]
    expected = scan(save("b.csv", [pair | {"model_b": "base"} for pair in pairs]))
    assert dataset.kind == "pairwise"
    pd.testing.assert_frame_equal(dataset.manifest.head(3), expected.manifest)
    assert "has no row for this task" in dataset.errors[0]
    assert "No other model answered 1 of the tasks of base" in dataset.warnings[0]
    with pytest.raises(UserError, match="The dataset's models: x, base, y"):
        scan("a.csv", against="typo")
    with pytest.raises(UserError, match="holds pairs already"):
        scan("b.csv", against="base")


def test_against_keeps_each_models_own_context_with_its_output(save):
    rows = [{"prompt": "When?", "output": "Six", "model": model, "context": f"Found by {model}"} for model in "xy"]
    (case,) = cases(save("a.csv", rows), against="y")
    assert (case.task, case.context) == ("When?", "")
    assert case.outputs == ("context: Found by x\n\nassistant: Six", "context: Found by y\n\nassistant: Six")
