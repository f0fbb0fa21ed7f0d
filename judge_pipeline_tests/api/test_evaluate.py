import asyncio
import inspect
import json
from pathlib import Path

import numpy as np
import pandas as pd
import pytest

import judge_pipeline as jp
from judge_pipeline.api.keywords import GateKeywords
from judge_pipeline.flag_names import in_keywords
from judge_pipeline.settings import GateOptions, Settings
from judge_pipeline_tests.support.commands import llm_judge, read_csv, run, write_config, write_jsonl
from judge_pipeline_tests.support.criteria import rows_of


def worth(*worths):
    return rows_of([f"(worth {each})" for each in worths])


def test_importing_the_package_and_marking_a_function_load_nothing_and_write_nothing():
    script = (
        "import sys; before = set(sys.modules); import judge_pipeline as jp; jp.scorer(lambda row: True); "
        "print(sorted(m for m in set(sys.modules) - before if m.split('.')[0] not in sys.stdlib_module_names))"
    )
    assert run("python", "-c", script).strip() == "['judge_pipeline', 'judge_pipeline.marking']"
    assert not list(Path().iterdir())


def test_every_setting_is_a_keyword():
    keywords = set(inspect.signature(jp.evaluate).parameters) - {"data", "config", "progress"}
    assert keywords == Settings.model_fields.keys() - {"input"}
    assert GateKeywords.__annotations__.keys() == GateOptions.model_fields.keys()


def test_rows_are_the_result_files_on_the_frames_own_index(server):
    frame = pd.DataFrame(worth(10, 1, 4, 7), index=["w", "x", "x", "z"])
    untouched = frame.copy()
    rows = jp.evaluate(frame, output=Path("r.csv")).rows
    assert list(rows["helpfulness_score"].items()) == [("w", 10), ("x", 1), ("x", 4), ("z", 7)]
    assert list(rows.columns) == list(read_csv("r.csv")[0])
    sampled = jp.evaluate(frame.set_index("id"), sample=2).rows
    assert sampled.index.tolist() == sampled["id"].tolist()
    pd.testing.assert_frame_equal(frame, untouched)


def test_a_frame_a_list_and_a_file_of_the_same_rows_are_one_run(server):
    rows = [
        {"id": 1, "prompt": "a", "response": "b", "contexts": ["c", "d"], "rubric": [{"criterion": "e", "points": 2}]},
        {"id": 2, "prompt": "f", "response": None, "contexts": [], "rubric": None},
    ]
    frame = pd.DataFrame(rows).astype({"id": "Int64", "prompt": "category", "response": "string"})
    frame["contexts"] = [np.array(row["contexts"]) for row in rows]
    settings = {"criteria": ["Helpfulness", "Rubric"], "provider": "mock"}
    forms = frame, rows, Path(write_jsonl("data.jsonl", rows)), [write_jsonl("data.jsonl", rows)]
    assert len({jp.evaluate(data, **settings).run_id for data in forms}) == 1


def test_it_runs_inside_an_event_loop_and_keywords_override_the_config(server):
    async def cell():
        return jp.evaluate(worth(7), config=write_config(criteria="Tone", run_name="a"), run_name="b", progress=False)

    result = asyncio.run(cell())
    assert (result.run_id.split("-")[1], result.rows["tone_score"][0]) == ("b", 7)
    assert jp.load(result.run_id).rows.equals(result.rows)


def test_the_verdict_is_the_commands_and_a_failure_shows_the_worst_rows(server):
    first = jp.evaluate(worth(*[9] * 8), experiment="qa", run_name="v1")
    assert (first.verdict, first.passed) == (None, True)
    with pytest.warns(UserWarning, match="No score can fail this run"):
        first.assert_passed()
    second = jp.evaluate(worth(1, *[3] * 7), experiment="qa", run_name="v2", baseline="qa/v1")
    printed = llm_judge("experiments", "compare", "qa/v1", "qa/v2", "--json").json
    for result in (second, jp.load("qa/v2"), jp.compare("qa/v1", "qa/v2"), jp.compare(first, second)):
        assert (result.verdict, result.passed, result.run_id) == (printed["verdict"], False, second.run_id)
        with pytest.raises(
            AssertionError, match=r"(?s)^gate: failed \(regression\).*r0.*after, Helpfulness 1/10: Fine"
        ):
            result.assert_passed()
    jp.compare("qa/v1", "qa/v2", min_effect=0.9).assert_passed()
    assert "came from Python" in llm_judge("experiments", "report", "qa/v2", "--include-text").out


def test_a_result_may_be_the_baseline(server):
    first = jp.evaluate(worth(*[9] * 8), experiment="qa")
    second = jp.evaluate(worth(*[3] * 8), baseline=first)
    assert (second.verdict, second.comparison.baseline_id) == ("regression", first.run_id)
    with pytest.raises(jp.UserError, match="must belong to an experiment"):
        jp.evaluate(worth(1), baseline=second)


def test_a_missed_minimum_shows_the_lowest_rows(server):
    with pytest.raises(AssertionError, match=r"(?s)below the minimum of 0.8.*Lowest scores.*r1: 0.000"):
        jp.evaluate(worth(10, 1), min_score=0.8).assert_passed()


def test_failed_rows_fail_the_assertion_with_their_error(server):
    server.script = lambda call: "No idea."
    with pytest.raises(AssertionError, match=r"(?s)1 failed.*invalid_reply: 1 row.*unusable twice"):
        jp.evaluate(worth(10)).assert_passed()


def test_a_dry_run_returns_the_estimate(server):
    assert jp.evaluate(worth(1, 2), dry_run=True).estimated_calls == 2
    assert not server.calls


@pytest.mark.parametrize(
    ("data", "keywords", "message"),
    [
        ([{"prompt": "a", "bot_output": "b"}], {}, 'name it with column={"output": "bot_output"}.'),
        ([*worth(1), *worth(2)], {}, 'pass column={"id": ""} to number the rows, or pass skip_invalid=True'),
        ([*worth(1), *worth(2)], {}, "On row 2 (id r0): Repeated id"),
        (worth(1), {"early_stop": True}, 'early_stop=True needs a run to compare with. Add baseline="RUN".'),
        (worth(1), {"criterias": []}, "Did you mean 'criteria'?"),
        (worth(1), {"criteria": [len]}, "mark the function len with @judge_pipeline.scorer"),
        (worth(1), {"questions": pd.DataFrame(worth(1))}, 'pass questions="questions.parquet"'),
        (worth(1), {"labels": pd.DataFrame(worth(1))}, 'pass labels="labels.parquet"'),
        ([], {}, "It has no rows"),
        ([1], {}, "Give each row as a dict"),
        ({"prompt": ["a"]}, {}, "Cannot judge a dict"),
        (pd.DataFrame([[1, 2]], columns=["a", "a"]), {}, "Two columns are named 'a'"),
    ],
)
def test_errors_are_worded_as_keywords(server, data, keywords, message):
    with pytest.raises(jp.UserError) as raised:
        jp.evaluate(data, **keywords)
    assert message in str(raised.value)
    assert "--" not in str(raised.value)


def test_rewording_leaves_prose_and_other_flags_alone():
    text = "--against makes pairs. Choose with --kind pairwise or --column 'task=My Q'. See --json, --encoding cp1252."
    assert in_keywords(text) == (
        'against makes pairs. Choose with kind="pairwise" or column={"task": "My Q"}. See --json, encoding="cp1252".'
    )


def test_the_table_escapes_what_it_shows(server):
    result = jp.evaluate([{"id": "<script>", "model": "<b>m", "prompt": "a", "response": json.dumps("b")}])
    assert "&lt;script&gt;" in result._repr_html_()
    assert "<b>m" not in result._repr_html_()
