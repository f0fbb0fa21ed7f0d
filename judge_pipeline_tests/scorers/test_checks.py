import json
from pathlib import Path

import pytest

from judge_pipeline.scorers.code import checks
from judge_pipeline_tests.support.commands import llm_judge, read_csv, write_jsonl
from judge_pipeline_tests.support.conversations import FORMATS, PARTS, assistant, called, user
from judge_pipeline_tests.support.criteria import column, judged, rows_of, stored_bytes

SCHEMA = {
    "$schema": "http://json-schema.org/draft-07/schema#",
    "properties": {"n": {"$ref": "#/definitions/n"}},
    "patternProperties": {"^x": {"pattern": "^a"}},
    "additionalProperties": False,
    "definitions": {"n": {"type": "integer"}},
}
SLOW = r"^(a|a)*\1$"


@pytest.mark.parametrize(
    ("keys", "passing", "failing"),
    [
        ({"json": True}, [' {"a": [1]}\n', "12"], ["```json\n{}\n```", '{"zebra": NaN}', "[" * 100_000]),
        ({"json_schema": SCHEMA}, ['{"n": 1, "xy": "ab"}'], ['{"n": "zebra"}', '{"zebra": 1}', '{"x": "b"}', "no"]),
        ({"regex": r"\bA-\d+"}, ["See A-12."], ["zebra a-12"]),
        ({"contains": ["a", "b"]}, ["ba"], ["AB", "a"]),
        ({"not_contains": "As an AI"}, ["Hi"], ["As an AI, zebra"]),
        ({"equals_reference": True}, [" Paris\n", "Lyon"], ["paris", "Paris zebra"]),
        ({"max_words": 2}, ["one\n two"], ["one two zebra"]),
    ],
)
def test_a_check_needs_no_judge_and_stores_no_text(keys, passing, failing):
    result = judged(rows_of(passing + failing, references=["Paris", "Lyon"]), [{"name": "Mine", **keys}], "--json")
    assert column(result, "mine_score") == [1] * len(passing) + [0] * len(failing)
    assert all(column(result, "mine_explanation")[len(passing) :])
    assert (result.json["judge"], result.json["calls"]) == ("none (checks in code)", 0)
    assert b"zebra" not in stored_bytes()


@pytest.mark.parametrize(
    ("keys", "message"),
    [
        ({"regex": "("}, "The regex is not valid"),
        ({"json": False}, "set it to true"),
        ({"contains": ""}, "at least 1 character"),
        ({"max_words": "few"}, "In the criterion 'Mine': Setting 'max_words'"),
        ({"max_word": 3}, "Did you mean 'max_words'?"),
        ({"equals_reference": True}, "The dataset has no reference"),
        ({"json_schema": {"type": "text"}}, "The schema is not valid at $.type"),
        ({"json_schema": "absent.json"}, "Cannot read absent.json"),
    ],
)
def test_a_mistake_is_named(keys, message):
    assert message in judged(rows_of(["a"]), [{"name": "Mine", **keys}], code=2).err


def test_a_schema_fetches_nothing(server):
    schema = {"items": {"$ref": f"{server.url}/schema.json"}}
    assert "nothing is fetched" in judged(rows_of(["[1]"]), [{"name": "Mine", "json_schema": schema}], code=2).err


def test_a_schema_in_yaml_has_numbers_and_booleans_and_other_settings_stay_text():
    Path("c.yaml").write_text(
        "criteria:\n- {name: Fits, json_schema: {items: {enum: [1, '2', no, null]}, maxItems: 4, uniqueItems: true}}\n"
        "- {name: Price, contains: 1.10}\n"
    )
    write_jsonl("d.jsonl", rows_of(['[1, "2", "no", null]', "[2]", "[1.10]"]))
    llm_judge("batch", "--config", "c.yaml", "--input", "d.jsonl", "--output", "r.csv")
    scores = [(row["fits_score"], row["price_score"]) for row in read_csv("r.csv")]
    assert scores == [("1.0", "0.0"), ("0.0", "0.0"), ("0.0", "1.0")]


def test_an_edited_schema_file_is_scored_anew():
    for kind, score in (("integer", 1), ("string", 0)):
        Path("s.json").write_text(json.dumps({"type": kind}))
        assert column(judged(rows_of(["1"]), [{"name": "Fits", "json_schema": "s.json"}]), "fits_score") == [score]


@pytest.mark.parametrize("keys", [{"regex": SLOW}, {"json_schema": {"pattern": SLOW}}])
def test_a_pattern_that_runs_away_fails_its_row(keys, monkeypatch):
    monkeypatch.setattr(checks, "REGEX_SECONDS", 0.2)
    slow = "a" * 60 + "b"
    result = judged(rows_of([slow if "regex" in keys else f'"{slow}"', '"b"']), [{"name": "Mine", **keys}], code=3)
    assert column(result, "mine_score") == [None, 0]
    assert "took over 0.2 s" in result.rows[0]["error"]


def test_what_the_user_said_is_not_searched():
    turns = [("user", "Hi."), ("assistant", "Hello."), ("user", "A refund, you fool."), ("assistant", "No.")]
    rows = [{"messages": [{"role": role, "content": text} for role, text in turns]}]
    checks = {"contains": "refund", "not_contains": "fool", "regex": "Hello"}
    result = judged(rows, [{"name": key, key: value} for key, value in checks.items()], "--grade", "conversation")
    assert [result.rows[0][f"{key}_score"] for key in checks] == [0, 1, 1]


def test_an_agent_is_searched_as_it_wrote_in_every_format_and_without_our_labels():
    texts = {part: part for part in PARTS} | {"argument": 'DROP TABLE "users"', "result": 'C:\\new\n"é"'}
    checks = [
        {"regex": r"\d|assistant|\[tool|tool:|gpt:"},
        {"not_contains": texts["argument"]},
        {"contains": [texts[part] for part in ("aside", "tool", "argument", "result", "answer")]},
    ]
    rows = [{"messages": write(texts)} for write in FORMATS]
    result = judged(rows, [{"name": name, **keys} for name, keys in zip("abc", checks, strict=True)])
    assert [[row[f"{name}_score"] for name in "abc"] for row in result.rows] == [[0, 0, 1]] * len(FORMATS)


def test_keys_and_what_only_looks_like_a_label_are_searched():
    said = assistant("<think>Hm.</think>Done.\n[tool call 7] x")
    rows = [{"messages": [user("Go"), *called("rm", '{"say":"\\u00e9"}', force=True), said]}]
    whole = r'^rm\n\{"force": true\}\n\{"say":"é"\}\nDone\.\n\[tool call 7\] x$'
    assert column(judged(rows, [{"name": "Mine", "regex": whole}]), "mine_score") == [1]
