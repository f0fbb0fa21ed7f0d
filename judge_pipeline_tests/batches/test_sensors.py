"""Under Dagster no process waits for a batch: a sensor finishes the run."""

import os

import dagster as dg
import pandas as pd
import pytest

from judge_pipeline.dagster import judge_definitions
from judge_pipeline.definitions import defs
from judge_pipeline.defs.assets import RESOURCES
from judge_pipeline.defs.automation.retries import retry_failed_rows
from judge_pipeline_tests.support.batches.running import judged
from judge_pipeline_tests.support.commands import ROOT, llm_judge, started, wait_for, write_rows


@pytest.fixture
def instance(dagster_home, provider):
    provider.holding = True
    with dg.DagsterInstance.get() as opened:
        yield opened


def launch(instance, name, worths):
    config = {"input": write_rows(f"{name}.jsonl", worths), "experiment": "qa", "batch_api": True}
    job = defs.resolve_job_def("evaluate_file")
    return job.execute_in_process(config | {"fail_on_regression": True}, instance, raise_on_error=False)


def tick(instance, definitions=defs, sensor="ended_batches"):
    with dg.build_sensor_context(
        instance_ref=instance.get_ref(), definitions=definitions, resources=RESOURCES
    ) as context:
        return definitions.resolve_sensor_def(sensor).evaluate_tick(context).run_requests


def finish_due(instance):
    job = defs.resolve_job_def("judge_run")
    while requests := tick(instance):
        for each in requests:
            job.execute_in_process(
                instance=instance, partition_key=each.partition_key, tags=each.tags, raise_on_error=False
            )


def runs():
    return [(run["name"], run["status"], run["verdict"]) for run in llm_judge("experiments", "runs", "--json").json]


def test_a_daemon_finishes_a_run_once_its_batch_has_ended(instance, provider):
    first = launch(instance, "v1", [9] * 8)
    assert (first.success, instance.get_run_by_id(first.run_id).tags["judge_pipeline/verdict"]) == (False, "waiting")
    assert tick(instance) == []
    provider.holding = False
    with started("dagster-daemon", "run", "-w", ROOT / "workspace.yaml", log="daemon.log"):
        wait_for(lambda: instance.get_runs(dg.RunsFilter(job_name="judge_run", statuses=[dg.DagsterRunStatus.SUCCESS])))
    assert (runs(), provider.sizes, provider.files) == ([("v1", "complete", "no baseline")], [8], {})


def test_versions_are_finished_in_their_order_whichever_batch_ends_first(instance, provider):
    launch(instance, "v1", [9] * 8)
    launch(instance, "v2", [2] * 8)
    first, second = provider.orders.values()
    provider.finish(second)
    assert tick(instance) == []
    provider.finish(first)
    finish_due(instance)
    assert (runs(), tick(instance)) == ([("v1", "complete", "no baseline"), ("v2", "complete", "regression")], [])


def test_a_cancelled_batch_and_one_of_the_command_line_are_left_to_their_people(instance, provider):
    launch(instance, "v1", [9] * 8)
    judged("--batch-api", "--no-wait", name="own", code=3)
    provider.cancel_order(next(iter(provider.orders.values())))
    provider.holding = False
    assert (tick(instance), [status for _, status, _ in runs()]) == ([], ["incomplete", "waiting"])
    with dg.build_schedule_context(instance, resources=RESOURCES, repository_def=defs.get_repository_def()) as context:
        assert not retry_failed_rows.evaluate_tick(context).run_requests


def test_a_version_that_needs_no_batch_gets_no_verdict_before_the_one_that_it_follows(instance, provider):
    launch(instance, "v0", [5] * 8)
    provider.finish(*provider.orders.values())
    finish_due(instance)
    launch(instance, "v1", [9] * 8)
    assert not launch(instance, "v2", [5] * 8).success
    assert (runs()[1:], tick(instance)) == ([("v1", "waiting", "waiting"), ("v2", "complete", "waiting")], [])
    provider.holding = False
    finish_due(instance)
    assert runs()[1:] == [("v1", "complete", "improvement"), ("v2", "complete", "regression")]


@pytest.mark.parametrize(
    ("change", "status"), [(os.remove, "incomplete"), (lambda path: write_rows(path, [1]), "overwritten")]
)
def test_a_version_whose_file_is_gone_is_collected_and_holds_up_no_other(instance, provider, change, status):
    launch(instance, "v1", [9] * 8)
    launch(instance, "v2", [2] * 8)
    change("v1.jsonl")
    provider.holding = False
    finish_due(instance)
    assert ([each[1] for each in runs()], provider.files) == ([status, "complete"], {})


def test_a_version_whose_upstream_is_remade_is_collected_and_holds_up_no_other(instance, provider):
    worths = iter([9, 3])

    @dg.asset
    def answers():
        return pd.DataFrame({"prompt": [f"Task {n}" for n in range(8)], "response": f"(worth {next(worths)})"})

    own = dg.Definitions.merge(dg.Definitions(assets=[answers]), judge_definitions("qa", answers, batch_api=True))
    for _ in range(2):
        own.resolve_implicit_global_asset_job_def().execute_in_process(instance=instance, raise_on_error=False)
    provider.holding = False
    sensor = own.resolve_sensor_def("qa__judge_ended_batches")
    assert len(tick(instance, own, sensor.name)) == 1
    assert own.resolve_job_def(sensor.job_name).execute_in_process(instance=instance).success
    assert ([each[1:] for each in runs()][1], runs()[0][1], provider.files) == (
        ("complete", "no baseline"),
        "overwritten",
        {},
    )


def test_an_experiments_own_sensor_finishes_each_partition_without_remaking_the_upstream(instance, provider):
    made = []

    @dg.asset(partitions_def=dg.StaticPartitionsDefinition(["9", "3"]))
    def answers(context):
        made.append(context.partition_key)
        return pd.DataFrame({"prompt": [f"Task {n}" for n in range(8)], "response": f"(worth {context.partition_key})"})

    own = dg.Definitions.merge(dg.Definitions(assets=[answers]), judge_definitions("qa", answers, batch_api=True))
    everything = own.resolve_implicit_global_asset_job_def()
    for key in "93":
        assert not everything.execute_in_process(instance=instance, partition_key=key, raise_on_error=False).success
    provider.holding = False
    sensor = own.resolve_sensor_def("qa__judge_ended_batches")
    for key in "93":
        [request] = tick(instance, own, sensor.name)
        assert request.partition_key == key
        assert own.resolve_job_def(sensor.job_name).execute_in_process(instance=instance, partition_key=key).success
    assert (made, runs()) == (["9", "3"], [("9", "complete", "no baseline"), ("3", "complete", "regression")])
