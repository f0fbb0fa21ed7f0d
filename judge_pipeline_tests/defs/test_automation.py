import asyncio
import os
import signal
import time
from pathlib import Path

import dagster as dg
import fsspec
import pytest

from judge_pipeline.definitions import defs
from judge_pipeline.defs.assets import RESOURCES
from judge_pipeline.defs.automation import new_versions, recorded_runs, retries
from judge_pipeline_tests.support.commands import (
    ROOT,
    llm_judge,
    started,
    wait_for,
    write_config,
    write_rows,
)
from judge_pipeline_tests.support.judge_server import error

NO_REGRESSION = dg.AssetCheckKey(dg.AssetKey("comparison"), "no_regression")


@pytest.fixture
def instance(dagster_home, server, monkeypatch):
    monkeypatch.setenv("JUDGE_WATCH_DIR", str(Path("watched").absolute()))
    Path("watched/qa").mkdir(parents=True)
    with dg.DagsterInstance.get() as opened:
        yield opened


@pytest.fixture
def tick(instance):
    """One tick of the sensor, after which it remembers its cursor."""
    cursors = [None]

    def evaluate():
        context = dg.build_sensor_context(instance_ref=instance.get_ref(), definitions=defs, cursor=cursors[-1])
        result = new_versions.new_dataset_versions.evaluate_tick(context)
        cursors.append(result.cursor)
        return result.run_requests

    return evaluate


def settled(path, age=100):
    os.utime(path, (time.time() - age, time.time() - age))


def execute(request, instance):
    job = defs.resolve_job_def(request.job_name)
    return job.execute_in_process(request.run_config, instance, tags=request.tags, raise_on_error=False)


def verdicts():
    return [(run["name"], run["verdict"]) for run in llm_judge("experiments", "runs", "--json").json]


def test_each_new_version_launches_once_and_a_tick_writes_nothing(tick):
    settled(write_rows("watched/qa/data.jsonl", [8] * 5))
    [first] = tick()
    assert (first.job_name, first.run_config["experiment"]) == ("evaluate_file", "qa")
    assert tick() == []
    settled("watched/qa/data.jsonl", age=50)
    assert tick() == []
    settled(write_rows("watched/qa/data.jsonl", [7] * 5))
    [second] = tick()
    settled(write_config("watched/qa/judge.yaml", criteria="Tone"))
    [third] = tick()
    assert len({first.run_key, second.run_key, third.run_key}) == 3
    assert not Path(".llm_judge").exists()


def test_an_edit_to_judge_yaml_changes_no_verdict_and_a_new_judge_keeps_the_order(tick, instance, server):
    settled(write_rows("watched/qa/v9.jsonl", [3] * 10), age=200)
    settled(write_rows("watched/qa/v10.jsonl", [9] * 10))
    history = [("v9", "no baseline"), ("v10", "improvement")]
    for config, expected in (({}, history), ({"workers": 8}, history), ({"criteria": "Tone"}, history * 2)):
        settled(write_config("watched/qa/judge.yaml", fail_on_regression=True, **config), age=50 - len(config))
        assert [execute(request, instance).success for request in tick()] == [True, True]
        assert verdicts() == expected
    assert len(server.calls) == 40


def test_files_still_being_written_and_temporary_ones_launch_nothing(tick):
    write_rows("watched/qa/fresh.jsonl", [8] * 5)
    for name in (".data.jsonl.swp", ".data.jsonl", "~$data.xlsx", "data.jsonl~", "data.tmp.jsonl", "data.jsonl.part"):
        settled(write_rows(f"watched/qa/{name}", [8] * 5))
    settled(write_rows("watched/qa/.old/data.jsonl", [8] * 5))
    assert tick() == []
    settled("watched/qa/fresh.jsonl")
    assert len(tick()) == 1


def test_neither_unchanged_nor_large_files_are_read(tick, monkeypatch):
    settled(write_rows("watched/qa/data.jsonl", [8] * 5))
    tick()
    settled(write_rows("watched/qa/large.jsonl", [8] * 5, padding="x" * new_versions.HASHED_BYTES))
    monkeypatch.setattr(Path, "open", lambda *_, **__: pytest.fail("read"))
    assert len(tick()) == 1


@pytest.mark.parametrize(
    ("name", "text", "words"),
    [
        ("qa/broken.csv", "a,b\n1,2\n", "column: {output: NAME}"),
        ("qa/empty.csv", "", "no rows"),
        ("qa/old.xls", "x", "save it as one of them"),
        ("loose.csv", "prompt,response\nHi,Hello\n", "directly in its experiment's folder"),
        ("qa/deep/data.csv", "prompt,response\nHi,Hello\n", "directly in its experiment's folder"),
        ("typo/data.csv", "prompt,response\nHi,Hello\n", "Did you mean 'criteria'"),
    ],
)
def test_a_file_that_cannot_be_judged_is_a_failed_run_with_the_reason(tick, instance, name, text, words):
    Path("watched", name).parent.mkdir(exist_ok=True)
    Path("watched", name).write_text(text)
    Path("watched/typo").mkdir(exist_ok=True)
    settled(write_config("watched/typo/judge.yaml", critera="Tone"))
    settled(Path("watched", name))
    [request] = tick()
    assert words in execute(request, instance).get_step_failure_events()[0].step_failure_data.error.message
    assert (request.tags["judge_pipeline/file"], tick()) == (name, [])


def test_runs_recorded_elsewhere_are_shown_once_and_load(instance, server):
    def look(cursor):
        with dg.build_sensor_context(instance, cursor, definitions=defs, resources=RESOURCES) as context:
            return recorded_runs.recorded_runs.evaluate_tick(context)

    defs.resolve_job_def("evaluate_file").execute_in_process(
        {"input": write_rows("v1.jsonl", [8] * 5), "experiment": "qa"}, instance
    )
    flags = ("--input", write_rows("v2.jsonl", [2] * 5), "--experiment", "qa", "--baseline", "qa/v1", "--json")
    run_id = llm_judge("batch", *flags).json["run_id"]
    found = look(None)
    assert found.dynamic_partitions_requests[0].partition_keys == [run_id]
    assert found.asset_events[-1].asset_key == dg.AssetKey(["qa", "comparison"])
    assert found.asset_events[-1].metadata["verdict"].value == "regression"
    assert not look(found.cursor).asset_events
    instance.add_dynamic_partitions("judge_runs", [run_id])
    assert defs.load_asset_value("comparison", instance=instance, partition_key=run_id)["verdict"][0] == "regression"


def test_labels_beside_a_dataset_are_no_dataset(tick):
    settled(write_rows("watched/qa/data.jsonl", [8] * 5))
    Path("watched/qa/labels.csv").write_text("id,label\nr0,yes\nr1,no\n")
    settled("watched/qa/labels.csv")
    settled(write_config("watched/qa/judge.yaml", labels="labels.csv"))
    assert [request.job_name for request in tick()] == ["evaluate_file"]


def test_an_fsspec_url_is_watched_and_judged(tick, instance, monkeypatch):
    monkeypatch.setenv("JUDGE_WATCH_DIR", "memory://bucket/watched")
    monkeypatch.setenv("JUDGE_WATCH_SETTLE", "0.01")
    fsspec.filesystem("memory").pipe("/bucket/watched/qa/data.csv", b"prompt,response\nHi,Hello\n")
    [request] = wait_for(tick)
    assert execute(request, instance).success


def test_the_schedule_retries_incomplete_runs_a_few_times(instance, server):
    assert retries.retry_failed_rows.default_status is dg.DefaultScheduleStatus.STOPPED
    server.script = lambda call: error(400) if "(worth 1)" in call.prompt else None
    for name, worths in (("whole", [8, 8]), ("stubborn", [8, 1])):
        config = {"input": write_rows(f"{name}.jsonl", worths), "experiment": "qa"}
        defs.resolve_job_def("evaluate_file").execute_in_process(config, instance, raise_on_error=False)
    job, retried = defs.resolve_job_def("judge_run"), []
    for _ in range(5):
        with dg.build_schedule_context(instance, resources=RESOURCES, repository_def=defs.get_repository_def()) as tick:
            requests = retries.retry_failed_rows.evaluate_tick(tick).run_requests
        for request in requests:
            retried.append(request.partition_key[:11])
            job.execute_in_process(
                instance=instance, partition_key=request.partition_key, tags=request.tags, raise_on_error=False
            )
    assert (retried, len(server.calls)) == (["qa-stubborn"] * 3, 2 + 1 + 3)


def test_a_daemon_judges_dropped_files_and_outlives_a_kill_in_the_first_shard(instance, server):
    def runs(status):
        return instance.get_runs(dg.RunsFilter(job_name="evaluate_file", statuses=[status]))

    settled(write_config("watched/qa/judge.yaml", shards=3, workers=6))
    server.script = lambda call: asyncio.sleep(600) if call.number >= 10 else None
    with started("dagster-daemon", "run", "-w", ROOT / "workspace.yaml", log="daemon.log"):
        settled(write_rows("watched/qa/v1.jsonl", [8] * 60))
        wait_for(lambda: len(server.calls) == 12)
        wait_for(lambda: llm_judge("experiments", "show", "qa/v1", "--json").json["ok"] == 10)
        server.script = None
        [doomed] = runs(dg.DagsterRunStatus.STARTED)
        [start] = instance.all_logs(doomed.run_id, of_type=dg.DagsterEventType.RUN_START)
        os.kill(start.dagster_event.pid, signal.SIGKILL)
        [retry] = wait_for(lambda: runs(dg.DagsterRunStatus.SUCCESS), 180)
        assert retry.parent_run_id == doomed.run_id
        assert llm_judge("experiments", "show", "qa/v1", "--json").json["ok"] == 60
        assert len(server.calls) == 62

        settled(write_rows("watched/qa/v2.jsonl", [3] * 30 + [8] * 30))
        wait_for(lambda: len(runs(dg.DagsterRunStatus.SUCCESS)) == 2, 180)
    verdict = instance.get_latest_asset_check_evaluation_record(NO_REGRESSION).evaluation
    assert (verdict.passed, verdict.partition[:6]) == (False, "qa-v2-")
    assert len(instance.get_dynamic_partitions("judge_runs")) == 2


def test_a_run_that_died_with_the_deployment_is_resumed_before_the_next_version(instance, server):
    Path("impatient.py").write_text(
        "from judge_pipeline.definitions import defs\n"
        "from judge_pipeline.defs.automation import retries\n"
        "retries.DEAD_AFTER = 12\n"
    )
    daemon = ("dagster-daemon", "run", "-f", "impatient.py")
    settled(write_config("watched/qa/judge.yaml", workers=2, fail_on_regression=True))
    settled(write_rows("watched/qa/v1.jsonl", [8] * 20))
    server.script = lambda call: asyncio.sleep(600) if call.number >= 10 else None
    with started(*daemon, log="first.log"):
        wait_for(
            lambda: len(server.calls) == 12 and llm_judge("experiments", "show", "qa/v1", "--json").json["ok"] == 10
        )
    server.script = None
    settled(write_rows("watched/qa/v2.jsonl", [3] * 20))
    with started(*daemon, log="second.log"):
        wait_for(lambda: verdicts()[-1] == ("v2", "regression"), 180)
    assert (verdicts()[0], len(server.calls)) == (("v1", "no baseline"), 42)
    assert llm_judge("experiments", "compare", "qa/v1", "qa/v2", "--json").json["pairs"] == 20
