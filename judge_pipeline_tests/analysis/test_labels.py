import json
from pathlib import Path

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from judge_pipeline.analysis.audit.label_file import read_labels
from judge_pipeline.analysis.audit.label_join import join
from judge_pipeline.datasets.cases import Kind
from judge_pipeline.datasets.scan import scan_dataset
from judge_pipeline.errors import UserError
from judge_pipeline.settings import LabelOptions, Settings
from judge_pipeline_tests.support.factories import make_judged

DATASET = [{"prompt": f"Task {n}", "response": f"Answer {n}", "label": n} for n in range(6)]


def read(text, kind=Kind.POINTWISE, **options):
    Path("labels.csv").write_text(text)
    return read_labels(LabelOptions(labels="labels.csv", **options), kind)


def plain(values):
    return [None if np.isnan(value) else value for value in values]


def column(labels):
    return "id,label\n" + "".join(f"{index},{label}\n" for index, label in enumerate(labels.split("|")))


def run_of(records, **settings):
    """A run with the ids and hashes that these records really get."""
    Path("data.json").write_text(json.dumps(records))
    dataset = scan_dataset("data.json", Settings(**settings))
    rows = dataset.manifest.rename(columns={"model_a": "model", "output_hash_a": "output_hash"})
    columns = {name: rows[name] for name in ("position", "id", "model", "task_hash", "output_hash")}
    return make_judged([1] * len(rows), columns=columns, has_ids="id" in dataset.columns, settings=settings)


def joined(judged, records):
    Path("labels.json").write_text(json.dumps(records))
    return join(judged, read_labels(judged.run.settings.model_copy(update={"labels": "labels.json"}), judged.run.kind))


@pytest.mark.parametrize(
    ("kind", "labels", "meaning", "label_type", "values"),
    [
        (Kind.PAIRWISE, "A| b |Tie|", None, "winner", [1, 0, 0.5, None]),
        (Kind.PAIRWISE, "1|2.0|tie", None, "winner", [1, 0, 0.5]),
        (Kind.PAIRWISE, "0|1.0|2|?", "1=A, 2=b, 0=tie, ?=skip", "winner", [0.5, 1, 0, None]),
        (Kind.POINTWISE, "yes|No|TRUE|fail", None, "pass_fail", [1, 0, 1, 0]),
        (Kind.POINTWISE, "yes|no", "yes=fail,no=pass", "pass_fail", [0, 1]),
        (Kind.REFERENCE, "4|-1.5|", None, "numeric", [4, -1.5, None]),
        (Kind.POINTWISE, "good|bad", "good=3,bad=1", "numeric", [3, 1]),
    ],
)
def test_label_conventions(kind, labels, meaning, label_type, values):
    found = read(column(labels), kind, label_values=meaning)
    assert (found.type, plain(found.table["value"])) == (label_type, values)


@pytest.mark.parametrize(
    ("kind", "labels", "meaning", "cause"),
    [
        (Kind.PAIRWISE, "0|1|2", None, r"mean \(0, 1, 2\).*--label-values"),
        (Kind.PAIRWISE, "0|1", None, "--label-values"),
        (Kind.PAIRWISE, "yes|no", None, "--label-values"),
        (Kind.PAIRWISE, "0|1|2", "1=A,2=B", r"does not cover every label \(0\)"),
        (Kind.PAIRWISE, "1", "1=2", "must be A, B or tie"),
        (Kind.PAIRWISE, "1", "1=A,1=B", "LABEL=MEANING"),
        (Kind.PAIRWISE, "1", "A", "LABEL=MEANING"),
        (Kind.POINTWISE, "yes|3", None, "--label-values"),
        (Kind.POINTWISE, "1|inf", None, "--label-values"),
        (Kind.POINTWISE, "|", None, "holds no label"),
    ],
)
def test_unclear_labels_are_refused(kind, labels, meaning, cause):
    with pytest.raises(UserError, match=cause):
        read(column(labels), kind, label_values=meaning)


def test_the_wrong_column_is_never_quoted():
    with pytest.raises(UserError, match="--label-column") as raised:
        read("id,response\n1,secret\n", label_column="response")
    assert "secret" not in str(raised.value)


def test_headers_match_as_in_datasets():
    table = read("Question ID,Model Name,Human Score\nq1,x,3\n", label_column="human_score").table
    assert table.to_dict("records") == [{"value": 3, "id": "q1", "model": "x"}]
    with pytest.raises(UserError, match="Columns found: id, score"):
        read("id,score\n1,2\n")
    with pytest.raises(UserError, match="could be the id"):
        read("idx,pair_id,label\n1,2,3\n")


def test_a_subset_joins_by_id_in_any_order():
    found = join(make_judged([1] * 4), read("id,label\nqa-3,3\nqa-9,9\nqa-2,\nqa-1,1\nqa-1,1\n"))
    assert (plain(found.values), found.unmatched) == ([1, None, 3, None], 1)


def test_one_id_for_several_models_needs_the_model():
    judged = make_judged([1] * 2, columns={"id": "q", "model": ["x", "y"]})
    assert plain(join(judged, read("id,model,label\nq,y,2\nq,x,1\n")).values) == [1, 2]
    with pytest.raises(UserError, match="add model"):
        join(judged, read("id,label\nq,1\n"))


@pytest.mark.parametrize(
    ("has_ids", "text", "cause"),
    [
        (True, "id,label\nqa-1,1\nqa-1,2\n", "Row 2 .* contradicts"),
        (True, "id,label\n1,1\n", "No label .* by id"),
        (True, "label\n1\n2\n3\n", "Add an id column"),
        (False, "label\n1\n2\n", "Add an id column"),
        (False, "id,label\n1,1\n2,1\n3,1\n", "numbered 0 to 2"),
    ],
)
def test_a_doubtful_join_is_refused(has_ids, text, cause):
    with pytest.raises(UserError, match=cause):
        join(make_judged([1] * 3, has_ids=has_ids), read(text))


@pytest.mark.parametrize("text", ["label\n5\n6\n", "id,label\n1,6\n0,5\n"])
def test_without_ids_rows_are_known_by_index(text):
    assert plain(join(make_judged([1] * 2, has_ids=False), read(text)).values) == [5, 6]


def test_the_dataset_labels_its_own_sample():
    judged = run_of(DATASET, sample=3)
    found = joined(judged, DATASET)
    assert (plain(found.values), found.unmatched) == (judged.rows["position"].tolist(), 3)


@given(st.lists(st.sampled_from(range(6)), min_size=1, unique=True))
def test_any_extract_of_a_dataset_without_ids_joins_by_its_text(picked):
    found = joined(run_of(DATASET), [DATASET[index] for index in picked])
    assert plain(found.values) == [index if index in picked else None for index in range(6)]


def test_labels_for_an_earlier_output_do_not_count():
    old = [{"key": f"q{n}", "prompt": "Task", "text": f"Answer {n}", "label": n} for n in range(3)]
    judged = run_of([old[0], old[1] | {"text": "Reworded"}, old[2]], column={"id": "key", "output": "text"})
    found = joined(judged, old)
    assert (plain(found.values), found.changed) == ([0, None, 2], 1)
    with pytest.raises(UserError, match="for other text"):
        joined(judged, old[1:2])
