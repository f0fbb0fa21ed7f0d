import asyncio
import sys
import threading
from pathlib import Path

import pytest

import judge_pipeline as jp
from judge_pipeline.scorers.code import function
from judge_pipeline_tests.support.commands import llm_judge
from judge_pipeline_tests.support.criteria import column, judged, rows_of, stored_bytes

MODULE = """
import judge_pipeline as jp

LIMIT = 5

def size(text):
    return len(text)

@jp.scorer
def runs(row):
    return size(row.output) < LIMIT

def unmarked(row):
    return True
"""
RUNS = {"name": "Runs", "python": "own_checks:runs"}


@pytest.fixture
def write_module(monkeypatch):
    """Each version is read anew, as by a new process."""
    monkeypatch.setattr(sys, "path", list(sys.path))
    monkeypatch.setattr(sys, "dont_write_bytecode", True)

    def write(text=MODULE, path="own_checks.py"):
        Path(path).parent.mkdir(parents=True, exist_ok=True)
        Path(path).write_text(text)
        sys.modules.pop("own_checks", None)

    yield write
    sys.modules.pop("own_checks", None)


def test_what_a_function_is_given_and_may_return():
    @jp.scorer(name="Quick", weight=3)
    def quick(row):
        return row["timing"]["seconds"] < 2 and row["cached"] is False, f"Row {row.id}"

    @jp.scorer
    async def share(row):
        return len(row.output) / 4

    Path("d.jsonl").write_text('{"id": "a", "task": "t", "output": "x", "timing": {"seconds": 1.5}, "cached": false}')
    [row] = jp.evaluate("d.jsonl", criteria=[quick, share]).rows.to_dict("records")
    assert (row["quick_score"], row["quick_explanation"], row["share_score"]) == (1, "Row a", 0.25)
    assert row["overall_score"] == 3.25 / 4


@pytest.mark.parametrize("is_async", [False, True])
def test_a_function_that_goes_wrong_fails_its_row_without_quoting_it(is_async):
    def work(row):
        if row.output == "exit":
            sys.exit(1)
        return {"good": True, "none": None, "text": "zebra", "big": 7, "nan": float("nan")}[row.output]

    async def later(row):
        return work(row)

    rows = rows_of(["good", "zebra", "exit", "none", "text", "big", "nan"])
    result = jp.evaluate(rows, criteria=[jp.scorer(later if is_async else work)], output="results.csv")
    assert result.rows["overall_score"].isna().tolist() == [False] + [True] * 6
    assert "raised KeyError on line" in result.rows["error"][1]
    assert not result.passed
    assert b"zebra" not in stored_bytes()


def test_slow_functions_run_together_up_to_their_workers():
    meeting, together, seen = threading.Barrier(4), asyncio.Barrier(8), {"now": 0, "peak": 0}

    @jp.scorer
    def blocks(row):
        return meeting.wait(20) >= 0

    @jp.scorer
    async def waits(row):
        seen["now"] += 1
        seen["peak"] = max(seen.values())
        await together.wait()
        seen["now"] -= 1
        return True

    result = jp.evaluate(rows_of(["a"] * 400), criteria=[{"python": blocks, "workers": 4}, waits])
    assert (result.summary.ok, seen["peak"]) == (400, 8)


def test_a_function_that_hangs_fails_its_row_and_holds_up_no_other():
    release = threading.Event()

    @jp.scorer
    def hangs(row):
        return row.output == "b" or release.wait(60)

    rows = jp.evaluate(rows_of("ab"), criteria=[{"python": hangs, "timeout": 1}]).rows
    release.set()
    assert rows["error"].tolist() == ["The function of 'hangs' took over 1 s.", ""]


def test_a_failing_function_loses_no_judgment(judge, write_module):
    write_module(MODULE.replace("len(text)", "1 / 0"))
    assert column(judged(rows_of("ab"), ["Helpfulness", RUNS], code=3), "ok") == [False, False]
    write_module()
    assert column(judged(rows_of("ab"), ["Helpfulness", RUNS]), "runs_score") == [1, 1]
    assert len(judge.calls) == 2


@pytest.mark.parametrize(
    ("old", "new", "comparable"),
    [("< LIMIT", "<= LIMIT", False), ("= 5", "= 50", False), ("len(text)", "0", False), ("True", "False", True)],
)
def test_a_change_in_the_source_that_it_uses_makes_runs_not_comparable(write_module, old, new, comparable):
    write_module()
    judged(rows_of("abcdef"), [RUNS], experiment="e", run_name="v1")
    write_module("\n\n" + MODULE.replace(old, new))
    judged(rows_of("abcdef"), [RUNS], experiment="e", run_name="v2")
    found = llm_judge("experiments", "compare", "e/v1", "e/v2", "--json").json
    assert found["differences"] == ([] if comparable else ["criteria (a change in Runs)"])


def test_an_edit_to_a_list_or_column_that_it_reads_is_scored_anew():
    banned = ["x"]

    @jp.scorer
    def clean(row):
        return row["note"] not in banned

    def score(note):
        return jp.evaluate(rows_of("a", note=note), criteria=[clean]).rows["clean_score"][0]

    assert [score("y"), score("x")] == [1, 0]
    banned.append("y")
    assert score("y") == 0


def test_another_process_refuses_a_function_that_changed_after_the_launch(write_module, monkeypatch):
    write_module()
    judged(rows_of("a"), [RUNS], experiment="e")
    [stored] = llm_judge("experiments", "runs", "--json").json[0]["judge_settings"]["others"]
    definition = function.PythonFunction(name="Runs", **stored["settings"], **stored["incidental"])
    monkeypatch.setattr(function, "_settled", {})
    assert definition.load().__name__ == "runs"
    write_module(MODULE.replace("= 5", "= 50"))
    with pytest.raises(jp.UserError, match="changed after the run began"):
        definition.load()


@pytest.mark.parametrize(
    ("reference", "message"),
    [
        ("own_checks:unmarked", "is not marked as a scorer"),
        ("builtins:print", "is not marked as a scorer"),
        ("own_checks:absent", "has no function 'absent'"),
        ("absent_checks:runs", "There is no module absent_checks"),
        ("own_checks.py", "such as checks:runs"),
    ],
)
def test_only_a_marked_function_can_be_named(write_module, reference, message):
    write_module()
    assert message in judged(rows_of("a"), [RUNS | {"python": reference}], code=2).err


@pytest.mark.parametrize(("folder", "module"), [("drop", "drop.qa.own_checks"), (".", "own_checks")])
def test_nothing_is_imported_from_a_watched_folder(write_module, monkeypatch, folder, module):
    monkeypatch.setenv("JUDGE_WATCH_DIR", folder)
    write_module(f"open('ran', 'w').close(){MODULE}", module.replace(".", "/") + ".py")
    assert "is in the watched folder" in judged(rows_of("a"), [RUNS | {"python": f"{module}:runs"}], code=2).err
    assert not Path("ran").exists()


def test_another_process_finds_a_function_that_its_definitions_built(monkeypatch):
    def mentions(words):
        return jp.scorer(lambda row: row.output in words)

    wanted = mentions(["b"])
    jp.evaluate(rows_of("a"), criteria=[mentions(["a"])])
    jp.evaluate(rows_of("a"), criteria=[wanted], experiment="e")
    [stored] = llm_judge("experiments", "runs", "--json").json[0]["judge_settings"]["others"]
    monkeypatch.setattr(function, "_settled", {})
    assert function.PythonFunction(name="Own", **stored["settings"], **stored["incidental"]).load() is wanted


def test_a_comparison_shows_what_an_edited_list_does_to_unchanged_rows():
    banned = ["x"]

    @jp.scorer
    def clean(row):
        return row.output not in banned

    jp.evaluate(rows_of("a" * 20), criteria=[clean], experiment="e", run_name="v1")
    banned.append("a")
    result = jp.evaluate(rows_of("a" * 20), criteria=[clean], experiment="e", baseline="e/v1")
    assert (result.verdict, result.comparison.candidate_mean) == ("regression", 0)
