"""`judge_definitions`, in other people's projects."""

import shutil
from pathlib import Path

import dagster as dg
import pandas as pd
import pytest

from judge_pipeline.dagster import JudgeModel, JudgeStore, judge_definitions
from judge_pipeline.errors import UserError
from judge_pipeline_tests.support.commands import ROOT, llm_judge, run, write_rows
from judge_pipeline_tests.support.wheel import install_wheel


def rows(worth):
    return pd.DataFrame({"prompt": [f"Task {n}" for n in range(8)], "response": f"(worth {worth})"})


def launch(defs, instance, **options):
    return defs.resolve_implicit_global_asset_job_def().execute_in_process(
        instance=instance, raise_on_error=False, **options
    )


def made(result):
    return {each.asset_key.to_user_string() for each in result.get_asset_materialization_events()}


def failure(result):
    return result.get_step_failure_events()[0].step_failure_data.error.message


def test_one_launch_goes_from_their_asset_through_the_gate_to_their_next(instance, server):
    worths = iter([9, 9, 2])

    @dg.asset
    def dataset():
        return rows(next(worths))

    @dg.asset(ins={"found": dg.AssetIn(["qa", "comparison"])})
    def shipped(found: pd.DataFrame):
        return found["verdict"].tolist()

    own = dg.Definitions(assets=[dataset, shipped], executor=dg.multiprocess_executor, resources={"judge_store": 1})
    defs = dg.Definitions.merge(
        own, judge_definitions("qa", upstream="dataset", fail_on_regression=True), judge_definitions("other", dataset)
    )
    first, again, worse = (launch(defs, instance) for _ in range(3))
    assert {"qa/dataset", "qa/judged_rows", "qa/run_summary", "qa/comparison", "shipped"} <= made(first)
    assert (first.success, again.success, worse.success, len(server.calls)) == (True, True, False, 16)
    assert "shipped" not in made(worse)
    assert instance.get_run_by_id(worse.run_id).tags["judge_pipeline/verdict/qa"] == "regression"
    assert defs.load_asset_value(["qa", "comparison"], instance=instance)["verdict"].tolist() == ["regression"]


def test_it_follows_the_upstreams_partitions_and_an_asset_can_load_them_all(instance, server):
    versions = dg.StaticPartitionsDefinition(["9", "3"])

    @dg.asset(partitions_def=versions)
    def answers(context):
        return rows(context.partition_key)

    @dg.asset(ins={"judged": dg.AssetIn(["qa", "judged_rows"]), "summaries": dg.AssetIn(["qa", "run_summary"])})
    def trend(judged: pd.DataFrame, summaries: dict):
        return judged.groupby("run_id", sort=False)["helpfulness_score"].mean().tolist(), list(summaries)

    defs = dg.Definitions.merge(dg.Definitions(assets=[answers, trend]), judge_definitions("qa", answers))
    job = defs.resolve_implicit_global_asset_job_def()
    judging = job.asset_layer.executable_asset_keys - {trend.key}
    for version in versions.get_partition_keys():
        job.execute_in_process(instance=instance, partition_key=version, asset_selection=list(judging))
    result = job.execute_in_process(instance=instance, asset_selection=[trend.key])
    assert result.output_for_node("trend") == ([9, 3], ["9", "3"])
    runs = llm_judge("experiments", "runs", "--json").json
    assert [(each["name"], each["verdict"]) for each in runs] == [("9", "no baseline"), ("3", "regression")]


def test_a_file_may_be_the_upstream_and_resources_choose_the_store_and_the_judge(instance, server):
    resources = {"store": JudgeStore(address="own.db"), "judge": JudgeModel(model="chosen")}
    defs = judge_definitions("qa", write_rows("rows.jsonl", [3] * 5), min_score=0.5, **resources)
    assert "hard_gates" in failure(launch(defs, instance))
    assert ({call.body["model"] for call in server.calls}, Path("own.db").exists()) == ({"chosen"}, True)
    assert not Path(".llm_judge").exists()


def test_mistakes_name_their_fix(instance, server):
    with pytest.raises(UserError, match="Did you mean 'criteria'"):
        judge_definitions("qa", "answers", critera="Tone")
    wrong = dg.asset(name="answers")(lambda: {"v1": rows(5)})
    defs = dg.Definitions.merge(dg.Definitions(assets=[wrong]), judge_definitions("qa", "answers"))
    assert "the asset itself as `upstream`" in failure(launch(defs, instance))


def test_the_manuals_project_runs_in_one_dg_launch_from_the_wheel(instance):
    """Dagster's own scaffold, and its default executor, which gives each step a process."""
    env = {"PYTHONPATH": f"{install_wheel()}:{Path('bot/src').absolute()}", "JUDGE_PROVIDER": "mock"}
    run("create-dagster", "project", "bot", "--no-uv-sync", env={"DAGSTER_DG_UPDATE_CHECK_ENABLED": "0"})
    defs = Path("bot/src/bot/defs")
    (defs / "manners").mkdir()
    shutil.copy(ROOT / "docs/examples/project/support.py", defs)
    shutil.copy(ROOT / "docs/examples/project/defs.yaml", defs / "manners")
    listed = run("dg", "list", "defs", "--json", "--target-path", "bot", env=env)
    assert '"manners/comparison"' in listed
    printed = run("dg", "launch", "--assets", "*release", "--target-path", "bot", env=env)
    assert "multiprocess executor" in printed
    assert instance.get_latest_materialization_event(dg.AssetKey("release"))
    assert [each.tags["judge_pipeline/verdict/support"] for each in instance.get_runs()] == ["no baseline"]
