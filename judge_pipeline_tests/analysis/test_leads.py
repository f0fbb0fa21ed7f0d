from pathlib import Path

import numpy as np
import pandas as pd
import pytest

from judge_pipeline.analysis.comparison.leads import find_leads
from judge_pipeline.reports.sections.leads import FAILED_CALL
from judge_pipeline_tests.benchmarks.leads_simulation import CAUSE, EVEN, PLANTED, simulate
from judge_pipeline_tests.support.commands import llm_judge, write_jsonl


def names(change, task=None, **columns):
    task = np.arange(len(change)) if task is None else np.array(task)
    columns = {name: pd.Series(values, dtype="str") for name, values in columns.items()}
    return [lead.name for lead in find_leads(np.array(change, float), task, columns, {}, {})]


def test_a_planted_cause_is_named_first_and_an_even_drop_names_none():
    assert sum(simulate(PLANTED["German rows lose 0.2"], seed)[:1] == [CAUSE] for seed in range(20)) >= 18
    assert sum(bool(simulate(EVEN["one row in ten fails"], seed, 100, 4)) for seed in range(20)) <= 1


def test_a_second_cause_is_named_and_an_echo_of_the_first_is_not():
    change = [-0.8] * 20 + [-0.3] * 20 + [0] * 60
    columns = {"language": ["de"] * 20 + ["en"] * 80, "region": ["eu"] * 20 + ["eu", "us"] * 40}
    assert names(change, **columns, shop=["x"] * 20 + [""] * 20 + ["x"] * 60) == ["language=de", "shop=(none)"]


def test_numbers_are_cut_into_ranges():
    assert names([0] * 75 + [-0.5] * 25, tokens=[str(n) for n in range(100)]) == ["tokens > 74"]


def test_rows_that_only_missed_a_gain_or_share_one_task_are_no_lead():
    group = ["a"] * 50 + ["b"] * 50
    assert names([0.5] * 50 + [-0.1, 0.09] * 25, group=group) == []
    assert names([-0.5] * 50 + [0] * 50, [0] * 50 + list(range(1, 51)), group=group) == []


@pytest.mark.parametrize(
    ("result", "failed"),
    [
        ("Error: no such order", True),
        ('find: {"error": "timeout"}', True),
        ("ValueError('x')", True),
        ('No access\n{"is_error": true}', True),
        ('{"error": null, "order": 7}', False),
        ("The log shows no error", False),
    ],
)
def test_a_failed_tool_call_is_known_by_its_result(result, failed):
    assert bool(FAILED_CALL.search(f"tool: [tool result 1] {result}")) == failed


def test_a_lead_never_gates_and_never_quotes_graded_text(server):
    for name, worth in (("v1", 8), ("v2", 2)):
        rows = (
            {"id": n, "prompt": f"Task {n}", "response": output, "copy": output, "shop": "north" if n < 10 else "south"}
            for n, output in enumerate([f"Secret (worth {worth})"] * 10 + ["Secret (worth 8)"] * 30)
        )
        llm_judge("batch", "--input", write_jsonl(f"{name}.jsonl", rows), "--experiment", "qa")
    report = ("experiments", "report", "qa/v2", "--baseline", "qa/v1")
    assert "10 rows with shop=north changed by -0.667, and the rest by +0.000." in llm_judge(*report).out
    llm_judge(*report, "--fail-on-regression", "--min-effect", "0.9", "--output", "r.html")
    assert "shop=north" in Path("r.html").read_text()
    assert "Secret" not in Path("r.html").read_text()
