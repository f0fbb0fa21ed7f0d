import datetime
import json
import sys
from pathlib import Path

import fsspec
import openpyxl
import pytest
from hypothesis import given
from hypothesis import strategies as st

from judge_pipeline.datasets.columns.names import normalise
from judge_pipeline.datasets.formats import json_file
from judge_pipeline.datasets.records import read_records
from judge_pipeline.errors import UserError

ROWS = [{"prompt": "Grüß, Ann", "response": "2,5"}, {"prompt": "Count", "response": "one"}]
FIRST, SECOND = (json.dumps(row, ensure_ascii=False) for row in ROWS)
TABLE = 'prompt,response\n"Grüß, Ann","2,5"\nCount,one\n'
ITEMS = "- prompt: Grüß, Ann\n  response: 2,5\n- {prompt: Count, response: one}\n"


def fields(path, encoding=None):
    return [record.fields for record in read_records(path, encoding)]


@pytest.mark.parametrize(
    ("name", "text", "lines"),
    [
        ("a.csv", TABLE, [2, 3]),
        ("A.CSV", "\ufeff" + TABLE.replace("\n", "\r\n"), [2, 3]),
        ("a.csv", TABLE.replace("\n", "\r").rstrip(), [2, 3]),
        ("a.csv", "prompt;response\nGrüß, Ann;2,5\n;\nCount;one;\n", [2, 4]),
        ("a.csv", "\ufeffsep=:\r\nprompt:response\r\nGrüß, Ann:2,5\r\nCount:one\r\n", [3, 4]),
        ("a.csv", "prompt\tresponse\nGrüß, Ann\t2,5\nCount\tone\n", [2, 3]),
        ("a.csv", 'prompt, response\n"Grüß, Ann", "2,5"\nCount, one\n', [2, 3]),
        ("a.csv", '"Friday" check, week 3\nModel,alpha\n\n' + TABLE, [5, 6]),
        ("a.csv", TABLE.replace("Count", "prompt,response\nCount"), [2, 4]),
        ("a.json", f"{FIRST}\n\n{SECOND}", [1, 3]),
        ("a.jsonl", f"\ufeff[\r\n{FIRST},\r\n{SECOND}\r\n]", [2, 3]),
        ("a.json", f'{{"v": 1, "judges": [{{"name": "x"}}],\n"data": [{FIRST},\n{SECOND}], "n": 2}}', [2, 3]),
        ("a.json", f'{{"run": {{"rows": [{FIRST}, {SECOND}]}}}}', [1, 1]),
        ("a.yaml", ITEMS, [1, 3]),
        ("a.yml", "# note\ntitle: x\ntests:\n" + ITEMS, [4, 6]),
        ("a.yaml", "prompt: Grüß, Ann\nresponse: 2,5\n---\nprompt: Count\nresponse: one\n---\n", [1, 4]),
        (
            "a.yaml",
            "base: &b {response: one}\nrows:\n"
            "- {<<: *b, prompt: 'Grüß, Ann', response: '2,5'}\n- {<<: *b, prompt: Count}",
            [3, 4],
        ),
    ],
)
def test_layouts(save, name, text, lines):
    records = list(read_records(save(name, text)))
    assert [record.fields for record in records] == ROWS
    assert [record.line for record in records] == lines


@pytest.mark.parametrize(
    ("name", "text", "values"),
    [
        ("a.csv", "a,b,c,d\n007,None,N/A,=1+1\n", ["007", "None", "N/A", "=1+1"]),
        ("a.json", '{"a": 1.10, "b": 1e5, "c": true, "d": null, "e": NaN}', ["1.10", "1e5", "true", "", ""]),
        ("a.jsonl", '{"a": {"n": [1.10, "1.10", null]}}', ['{"n": [1.10, "1.10", null]}']),
        ("a.yaml", "- {a: 010, b: no, c: 12:30, d: 1.10, e: ~, f: 'null'}", ["010", "no", "12:30", "1.10", "", "null"]),
        ("a.yaml", "- {a: !!python/name:os.getcwd x}", ["x"]),
        ("a.jsonl", '{"a": "cut \\ud83d", "b": "x\u2028y\x85\\u0000"}', ["cut \ufffd", "x\u2028y\x85\0"]),
        ("a.yaml", '- {a: one, b: "cut \\ud83d", c: "\\ud83d\\ude00"}', ["one", "cut \ufffd", "😀"]),
    ],
)
def test_values_stay_as_typed(save, name, text, values):
    assert [list(row.values()) for row in fields(save(name, text))] == [values]


@pytest.mark.parametrize(
    ("name", "content", "message"),
    [
        ("a.csv", 'id,prompt\n1,"SECRET\n2,b\n', "line 2 opens a quote"),
        ("a.csv", 'id,prompt\n1,"SECRET\n2,"b"\n', "line 2 opens a quote"),
        ("a.csv", "id,prompt\n1,SECRET,x\n", "line 2: Extra field"),
        ("a.csv", 'id,prompt\n1,"a\nb"\nSECRET\n', "line 4: Missing field"),
        ("a.csv", "prompt,output,output\na,b,c\n", "Two columns are named 'output'"),
        ("a.csv", b"id,prompt\n1,SECRET caf\xe9\n", "not UTF-8 text.*--encoding"),
        ("a.json", '[\n{"a": "SECRET"},\n{"a" 1}]', "not valid JSON on line 3"),
        ("a.json", '{"rows": [{"prompt": "SECRET"},\n{"prompt": "b"}', "not valid JSON on line 2"),
        ("a.json", '{"train": [{"prompt": "a"}], "test": [{"prompt": "b"}]}', "Several keys hold rows: train, test"),
        ("a.json", '{"prompt": "a", "output": "b", "rows": [{"prompt": "c"}]}', "could be a row"),
        ("a.json", '["SECRET"]', "line 1: Not an object"),
        ("a.yaml", "- a: 1\n- a: SECRET: b\n", "not valid YAML on line 2"),
        ("a.yaml", "- a: SECRET\n  a: b\n", "Line 2 repeats a key"),
        ("a.yaml", "- a: *SECRET\n", "alias on line 1 has no anchor"),
        ("a.xlsx", "SECRET", "not an xlsx workbook"),
        ("a.parquet", "SECRET", "not a Parquet file"),
        ("a.docx", "SECRET", "must end in one of .csv"),
    ],
)
def test_refusals_name_the_cause_and_quote_nothing(save, name, content, message):
    with pytest.raises(UserError, match=message) as refusal:
        fields(save(name, content))
    assert "SECRET" not in str(refusal.value)


@pytest.mark.parametrize("encoding", ["cp1252", "utf-16", "utf-8"])
@pytest.mark.parametrize(("name", "text"), [("a.csv", TABLE), ("a.yaml", ITEMS), ("a.json", FIRST + SECOND)])
def test_named_encodings(save, name, text, encoding):
    assert fields(save(name, text.encode(encoding)), encoding) == ROWS


def test_paths_and_encodings_that_do_not_exist(save):
    Path("folder.csv").mkdir()
    with pytest.raises(UserError, match="is a folder"):
        fields("folder.csv")
    with pytest.raises(UserError, match="no such file"):
        fields("absent.csv")
    with pytest.raises(UserError, match="Unknown encoding 'hex'"):
        fields(save("a.csv", TABLE), "hex")
    with pytest.raises(UserError, match=r"read nothing://store/a\.csv\. It cannot be reached"):
        fields("nothing://me:key@store/a.csv?token=key")


@pytest.mark.parametrize("name", ["a.csv", "a.json", "a.yaml", "a.xlsx", "a.parquet"])
def test_urls(save, name):
    fsspec.filesystem("memory").pipe(f"/records/{name}", Path(save(name, ROWS)).read_bytes())
    assert fields(f"memory://records/{name}") == ROWS


def test_yaml_without_the_extra(save, monkeypatch):
    monkeypatch.setitem(sys.modules, "yaml", None)
    monkeypatch.delitem(sys.modules, "judge_pipeline.datasets.formats.yaml_file", raising=False)
    with pytest.raises(UserError, match=r"pip install \"\.\[yaml\]"):
        fields(save("a.yaml", ITEMS))


def test_a_workbook_as_people_lay_it_out():
    book = openpyxl.Workbook()
    book.active.append(["Read me first"])
    sheet = book.create_sheet("Rows")
    sheet["B3"] = "Weekly check"
    sheet.append([None, "id", "prompt", "response", "model"])
    sheet.append([None, 1, True, 0.1 + 0.2, "alpha"])
    sheet.append([None, 2, datetime.date(2024, 3, 5), "007"])
    sheet.merge_cells("E5:E6")
    old = book.copy_worksheet(sheet)
    book.save("both.xlsx")
    old.sheet_state = "hidden"
    book.save("a.xlsx")
    assert [(record.line, *record.fields.values()) for record in read_records("a.xlsx")] == [
        (5, "1", "TRUE", "0.3", "alpha"),
        (6, "2", "2024-03-05", "007", "alpha"),
    ]
    with pytest.raises(UserError, match="Several sheets hold rows: Rows, Rows Copy"):
        fields("both.xlsx")


def test_a_table_with_unknown_names_under_a_title(save):
    assert fields(save("a.csv", "Woche 3\nnr;frage;urteil\n1;Wie, wo?;gut\n")) == [
        {"nr": "1", "frage": "Wie, wo?", "urteil": "gut"}
    ]


@given(
    rows=st.lists(st.fixed_dictionaries({"prompt": st.text(), "n": st.floats(-1e30, 1e30)}), min_size=1, max_size=5),
    window=st.integers(1, 40),
    indent=st.sampled_from([None, 2]),
)
def test_json_is_read_the_same_wherever_the_window_ends(save, rows, window, indent):
    text = json.dumps({"count": 123456.789e-20, "rows": rows}, indent=indent)
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(json_file, "WINDOW", window)
        records = list(read_records(save("a.json", text)))
    assert [record.fields for record in records] == [row | {"n": repr(row["n"])} for row in rows]
    assert [record.line for record in records] == [4 + 4 * index if indent else 1 for index in range(len(rows))]


def test_normalise():
    assert {normalise(name) for name in (" Ground Truth", "ground-truth", "GROUND_TRUTH")} == {"ground_truth"}
