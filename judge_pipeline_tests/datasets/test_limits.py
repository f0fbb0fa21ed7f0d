import json
import subprocess
import sys
import tracemalloc
import zipfile

import openpyxl
import pytest

from judge_pipeline.datasets.stream import read_cases
from judge_pipeline.errors import UserError
from judge_pipeline.settings import DatasetOptions

pytestmark = pytest.mark.slow

ROW = {"prompt": "a", "output": "b"}
SHEET = "xl/worksheets/sheet1.xml"
CAPPED = """
import resource, sys
resource.setrlimit(resource.RLIMIT_AS, (400 << 20, 400 << 20))
resource.setrlimit(resource.RLIMIT_CPU, (20, 20))
from judge_pipeline.datasets.stream import read_cases
from judge_pipeline.errors import UserError
from judge_pipeline.settings import DatasetOptions
try:
    list(read_cases(sys.argv[1], DatasetOptions()))
except UserError as error:
    print(error)
print("Heavy imports:", sorted({"pandas", "pandera", "numpy"} & set(sys.modules)))
"""
linux_only = pytest.mark.skipif(sys.platform != "linux", reason="Needs a cap on address space")


def capped(path):
    output = subprocess.run([sys.executable, "-c", CAPPED, path], capture_output=True, text=True, check=True).stdout
    assert "Heavy imports: []" in output
    return output


def count(path):
    return sum(1 for _ in read_cases(path, DatasetOptions()))


def test_too_many_bytes_are_refused_unread(save, monkeypatch):
    monkeypatch.setenv("JUDGE_MAX_DATASET_BYTES", "10")
    with pytest.raises(UserError, match=r"11 bytes.*JUDGE_MAX_DATASET_BYTES"):
        count(save("a.csv", b"\xff" * 11))


def test_too_many_rows_are_refused_as_the_count_passes(save, monkeypatch):
    monkeypatch.setenv("JUDGE_MAX_DATASET_ROWS", "2")
    assert count(save("a.csv", [ROW] * 2)) == 2
    with pytest.raises(UserError, match="JUDGE_MAX_DATASET_ROWS"):
        count(save("a.csv", 'prompt,output\na,b\na,b\na,b\n"never reached'))


@linux_only
@pytest.mark.parametrize(
    ("name", "text"),
    [
        ("a.json", "[" * 200_000),
        ("a.json", '{"a":' * 200_000),
        ("a.jsonl", '{"prompt": "a", "output": ' + "[" * 300 + "]" * 300 + "}"),
        ("a.yaml", "[" * 200_000),
    ],
    ids=["lists", "objects", "value", "yaml"],
)
def test_deep_nesting(save, name, text):
    assert "nested over 100 levels" in capped(save(name, text))


@linux_only
def test_alias_expansion(save):
    levels = "".join(f"  l{n + 1}: &l{n + 1} [{', '.join([f'*l{n}'] * 9)}]\n" for n in range(12))
    assert "aliases expand" in capped(save("a.yaml", f"- prompt: &l0 ha\n{levels}  output: *l12\n"))


@linux_only
def test_a_workbook_with_a_far_off_cell():
    book = openpyxl.Workbook()
    book.active["A1"] = book.active["XFD1048576"] = "prompt"
    book.save("a.xlsx")
    assert "unpacks to over" in capped("a.xlsx")


@linux_only
def test_a_workbook_that_unpacks_to_too_much():
    with zipfile.ZipFile("a.xlsx", "w", zipfile.ZIP_DEFLATED, compresslevel=1) as book, book.open(SHEET, "w") as sheet:
        for _ in range(260):
            sheet.write(b" " * 1_000_000)
    assert "unpacks to over" in capped("a.xlsx")


@linux_only
def test_a_workbook_that_repeats_one_long_text():
    with zipfile.ZipFile("a.xlsx", "w", zipfile.ZIP_DEFLATED) as book:
        book.writestr(SHEET, "".join(f'<c r="A{n}" t="s"><v>0</v></c>' for n in range(1, 5000)))
        book.writestr("xl/sharedStrings.xml", f"<sst><si><t>{'x' * 1_000_000}</t></si></sst>")
    assert "unpacks to over" in capped("a.xlsx")


@pytest.mark.parametrize("name", ["a.csv", "a.jsonl", "a.json", "wrapped.json", "a.yaml"])
def test_a_file_is_not_held_in_memory(save, name):
    row = {"prompt": "a" * 2000, "output": "b"}
    size = 6000
    content = {"wrapped.json": json.dumps({"rows": [row] * size}), "a.yaml": f"- {json.dumps(row)}\n" * size}
    save(name, content.get(name, [row] * size))
    tracemalloc.start()
    try:
        assert count(name) == size
        assert tracemalloc.get_traced_memory()[1] < 2000 * size / 2
    finally:
        tracemalloc.stop()


@pytest.mark.parametrize("name", ["a.csv", "a.jsonl", "a.json", "a.parquet"])
def test_cells_of_several_megabytes(save, name):
    text = 'long "text",\n' * 400_000
    rows = read_cases(save(name, [{"prompt": "a", "output": text}, ROW]), DatasetOptions())
    assert [row.outputs for row in rows] == [(text,), ("b",)]
