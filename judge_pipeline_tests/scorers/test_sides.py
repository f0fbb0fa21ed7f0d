"""A criterion that grades each side of a pair by itself pays for each side once."""

import shutil

import pytest

from judge_pipeline.store import tables
from judge_pipeline_tests.support.commands import llm_judge
from judge_pipeline_tests.support.criteria import POLICY, answer_any, judged
from judge_pipeline_tests.support.judge_server import error
from judge_pipeline_tests.support.stored import configured_store

CRITERIA = [POLICY, "Rubric", "Faithfulness"]
SHARED = {"context": "Fact one.", "rubric": ["Fact one."], "policy": "Be kind."}


pytestmark = pytest.mark.usefixtures("judge")


def rows(**outputs):
    return [
        {"id": task, "prompt": f"Task {task}", "model": model, "response": output, **SHARED}
        for task in range(5)
        for model, output in outputs.items()
    ]


def against(*flags, code=0, **outputs):
    return judged(rows(base="Fact one.", **outputs), CRITERIA, "--against", "base", *flags, code=code)


def test_the_opponent_is_paid_for_once(server):
    result = against(first="Fact two. rude", second="Fact one. Yes.")
    assert (len(server.calls), [row["overall_winner"] for row in result.rows[:2]]) == (5 * 3 * 3, ["B", "tie"])
    against(first="Fact two. rude", second="Another.")
    judged(rows(base="Fact one.", second="Another."), CRITERIA)
    assert len(server.calls) == 5 * 3 * 4


def test_the_checkpoint_alone_brings_back_each_side(server):
    server.script = lambda call: error(400) if call.number == 20 else answer_any(call)
    against(first="Fact two.", code=3)
    shutil.rmtree(".llm_judge")
    assert "changed or left the run" in against(first="Another.", code=2).err
    against(first="Fact two.")
    assert len(server.calls) == 5 * 3 * 2 + 1


@pytest.mark.parametrize("on_postgres", [False, True])
def test_a_sides_judgments_stay_for_as_long_as_a_run_holds_them(request, monkeypatch, on_postgres):
    def stored():
        with configured_store() as store:
            return len(store.database.fetch(tables.judgments.select()))

    if on_postgres:
        monkeypatch.setenv("JUDGE_DB_PATH", request.getfixturevalue("postgres").new_database())
    for name in ("v1", "v2"):
        against("--experiment", "qa", "--run-name", name, first=name)
    llm_judge("experiments", "delete", "qa/v1")
    assert stored() == 5 * 3 * 2
    llm_judge("experiments", "delete", "qa/v2")
    assert stored() == 0
