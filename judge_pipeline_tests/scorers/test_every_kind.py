"""A criterion of any kind is weighted, reused, priced, gated, audited and reported."""

import re
import sys
from pathlib import Path

import pytest
from upath import UPath

import judge_pipeline as jp
from judge_pipeline import stages
from judge_pipeline.defs.automation.watched_folder import list_watched
from judge_pipeline.engine.stores import Stores
from judge_pipeline.errors import UserError
from judge_pipeline.scorers import code, registry
from judge_pipeline.settings import Settings
from judge_pipeline_tests.support.commands import EVALUATE_FILE, ROOT, llm_judge, run, write_config, write_jsonl
from judge_pipeline_tests.support.criteria import POLICY, column, judged, rows_of

SHORT = {"name": "Short", "max_words": 4}
KINDS = [POLICY, "Rubric", "Faithfulness", SHORT]
GOOD, BAD = "Fact one. (worth 10)", "Fact ten. So rude. (worth 1)"
COLUMNS = {"policy": "Be kind.", "rubric": "Fact one.", "context": "Fact one."}


def test_adding_a_criterion_pays_only_for_it_and_a_dry_run_says_so(judge):
    rows, criteria, calls = rows_of([GOOD, BAD], **COLUMNS), [], []
    for added in ["Helpfulness", *KINDS, "Tone"]:
        criteria.append(added)
        expected, before = judged(rows, criteria, "--dry-run", "--json").json["estimated_calls"], len(judge.calls)
        assert column(judged(rows, criteria), "overall_score") == [1, 0]
        calls.append(len(judge.calls) - before)
        assert calls[-1] == expected
    assert calls == [2, 2, 2, 2, 0, 2]


def test_weights_reports_audits_and_a_cap(judge):
    rows = rows_of([GOOD, "Fact one. Said at length.", BAD, "Unsure"] * 3, **COLUMNS)
    criteria = [*KINDS[:3], SHORT | {"weight": 5}]
    prices = {"input_price": 1, "output_price": 1, "experiment": "e", "run_name": "v1"}
    assert "Raise --max-cost" in judged(rows, criteria, max_cost=0.005, code=3, **prices).text
    assert 0 < len(judge.calls) < 36
    write_jsonl("labels.jsonl", ({"id": row["id"], "label": "rude" not in row["response"]} for row in rows))
    result = judged(rows, criteria, "--json", labels="labels.jsonl", report="r.html", junit="r.xml", **prices)
    assert len(judge.calls) == 36
    assert column(result, "overall_score")[:4] == [1, 3 / 8, 0, 6 / 8]
    assert result.json["audit"]["accuracy"] == 0.75
    llm_judge("experiments", "export", "e/v1", "--output", "r.csv")
    report = llm_judge("experiments", "report", "e/v1").out
    for expected in ("PASS 9, FAIL 3", "rows with no claims", "max_words: 4", "Policy FAIL", "Item 1 (+1) is not met"):
        assert expected in report


def test_early_stop(judge):
    criteria = [POLICY, "Rubric", {"name": "One", "regex": "one"}]
    judged(rows_of([GOOD] * 120, **COLUMNS), criteria, experiment="e", run_name="v1")
    gate = {"experiment": "e", "baseline": "e/v1", "fail_on_regression": True, "early_stop": True}
    assert judged(rows_of([BAD] * 120, **COLUMNS), criteria, "--json", code=1, **gate).json["calls"] == 100


def test_a_row_whose_other_column_changed_is_a_changed_row(judge):
    judged(rows_of([GOOD] * 8, policy="Be kind."), [POLICY], experiment="e", run_name="v1")
    rows = rows_of([GOOD] * 8, policy="Be kind.", unread="new")
    rows[0]["policy"] = "Be rude."
    found = judged(rows, [POLICY], "--json", experiment="e", run_name="v2", baseline="e/v1").json["comparison"]
    assert (found["changed"], found["regressed"]) == (1, 1)


def test_a_column_that_is_edited_after_the_launch_stops_the_run(judge):
    settings = Settings.parse({"input": write_jsonl("d.jsonl", rows_of([GOOD], rubric="Fact one."))})
    stores = Stores()
    with stages.prepared(settings, stores) as launch, pytest.raises(UserError, match="changed after the run"):
        write_jsonl("d.jsonl", rows_of([GOOD], rubric="Fact two."))
        stages.run_here(launch, stores, print)
    stores.close()
    assert not judge.calls


def test_dagster_takes_every_kind(dagster_home):
    Path("own_checks.py").write_text("import judge_pipeline as jp\n@jp.scorer\ndef fine(row):\n    return 0.5\n")
    criteria = [*KINDS, {"name": "Parses", "json": True}, {"name": "Fine", "python": "own_checks:fine"}]
    data = write_jsonl("d.jsonl", rows_of([GOOD, BAD], **COLUMNS))
    run(*EVALUATE_FILE, write_config(input=data, criteria=criteria, provider="mock", experiment="e"))
    scored = llm_judge("experiments", "show", "e/d", "--json").json["models"]["all"]["criteria"]
    assert {name: each["mean_score"] for name, each in scored.items()} == {
        "Faithfulness": pytest.approx(5 / 12),
        "Fine": 0.5,
        "Parses": 0,
        "Policy": 0,
        "Rubric": 1,
        "Short": 0.5,
    }


def test_a_watched_folder_names_no_prompt_file():
    write_jsonl("drop/qa/v1.jsonl", rows_of([GOOD]))
    write_config("drop/qa/judge.yaml", criteria=[{"name": "Mine", "prompt_file": "p.txt", "scale": [1, 5]}])
    root = UPath("drop").absolute()
    with pytest.raises(UserError, match="write its prompt or schema"):
        list_watched(root)[0].settings(root)


def test_a_new_kind_takes_the_file_and_the_line_that_the_manual_shows(monkeypatch):
    section = (ROOT / "docs/architecture.md").read_text().partition("## Adding a kind")[2].partition("\n## ")[0]
    file, line = re.findall(r"```python\n(.*?)```", section, re.DOTALL)
    Path("ends_with.py").write_text(file)
    monkeypatch.setattr(code, "__path__", [*code.__path__, str(Path.cwd())])
    monkeypatch.setitem(registry.BY_KEY, *re.findall(r'"(.*?)"', line))
    result = judged(rows_of(["Why?", "So."]), [{"name": "Asks", "ends_with": "?"}], "--report", "r.md")
    del sys.modules[f"{code.__name__}.ends_with"]
    assert column(result, "asks_score") == [1, 0]


def test_against_grades_each_side_with_its_own_context_and_columns(judge):
    @jp.scorer
    def kind(row):
        return (row["policy"], row.context, row.output) == ("Be kind.", "Fact two.", "Fact two.")

    new = rows_of(["Fact one."], model="new", context="Fact one.", policy="Be rude.")
    old = rows_of(["Fact two."], model="old", context="Fact two.", policy="Be kind.")
    settings = {"criteria": [POLICY, "Faithfulness", kind], "against": "old"}
    scores = [f"{name}_score_{side}" for name in ("faithfulness", "policy", "kind") for side in "ab"]
    assert jp.evaluate(new + old, **settings).rows[scores].iloc[0].tolist() == [1, 1, 0, 1, 0, 1]
    old[0]["policy"] = "Be rude."
    assert jp.evaluate(new + old, **settings).rows[scores].iloc[0].tolist() == [1, 1, 0, 0, 0, 0]


@pytest.mark.parametrize("early_stop", [False, True])
@pytest.mark.parametrize(("kept", "verdict"), [(6, "insufficient_data"), (110, "no_significant_change")])
def test_a_criterion_that_stops_applying_to_most_rows_blocks_a_pass(kept, verdict, early_stop):
    settings = {"criteria": [{"name": "Right", "equals_reference": True}, SHORT], "experiment": "e"}
    rows = rows_of(["Yes"] * 120, reference="Yes")
    jp.evaluate(rows, run_name="v1", **settings)
    rows[kept:] = [row | {"response": "No", "reference": ""} for row in rows[kept:]]
    result = jp.evaluate(rows, baseline="e/v1", min_effect=0.5, early_stop=early_stop, **settings)
    assert result.verdict == verdict
    assert ("criterion 'Right'" in result.gate.reasons[0]) is not result.passed


def test_a_minimum_says_how_many_outputs_it_leaves_out(judge):
    rows = rows_of([GOOD, GOOD, "Unsure"], context="Fact one.")
    [reason] = jp.evaluate(rows, criteria=["Faithfulness"], min_score=0.9).gate.reasons
    assert reason.endswith("meets the minimum of 0.9. It does not apply to 1 of the 3 outputs.")
