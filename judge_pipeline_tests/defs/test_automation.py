import asyncio
import os
import signal
import time
from pathlib import Path

import dagster as dg
import fsspec
import pytest

from judge_pipeline.definitions import defs
from judge_pipeline.defs import automation
from judge_pipeline_tests.support.commands import (
    ROOT,
    llm_judge,
    started,
    wait_for,
    write_config,
    write_jsonl,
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
        result = automation.new_dataset_versions.evaluate_tick(context)
        cursors.append(result.cursor)
        return result.run_requests

    return evaluate


def settled(path, age=100):
    os.utime(path, (time.time() - age, time.time() - age))


def test_each_new_version_launches_once(tick):
    settled(write_rows("watched/qa/data.jsonl", [8] * 5))
    [first] = tick()
    assert (first.job_name, first.partition_key[:8]) == ("judge_run", "qa-data-")
    assert tick() == []
    settled("watched/qa/data.jsonl", age=50)
    assert tick() == []
    settled(write_rows("watched/qa/data.jsonl", [7] * 5))
    [second] = tick()
    settled(write_config("watched/qa/judge.yaml", criteria="Tone"))
    [third] = tick()
    assert len({first.partition_key, second.partition_key, third.partition_key}) == 3


def test_a_folders_questions_are_joined_to_each_version_and_are_no_version(tick):
    settled(write_config("watched/qa/judge.yaml", questions="asked.jsonl"))
    settled(write_jsonl("watched/qa/v1.jsonl", [{"id": 1, "output": "Four"}]))
    assert [request.job_name for request in tick()] == ["rejected_file"]
    settled(write_jsonl("watched/qa/asked.jsonl", [{"id": 1, "question": "2 + 2?"}]))
    [request] = tick()
    assert (request.job_name, request.partition_key[:6]) == ("judge_run", "qa-v1-")
    assert tick() == []


def test_files_still_being_written_and_temporary_ones_launch_nothing(tick):
    write_rows("watched/qa/fresh.jsonl", [8] * 5)
    for name in (".data.jsonl.swp", ".data.jsonl", "~$data.xlsx", "data.jsonl~", "data.tmp.jsonl", "data.jsonl.part"):
        settled(write_rows(f"watched/qa/{name}", [8] * 5))
    settled(write_rows("watched/loose.jsonl", [8] * 5))
    assert tick() == []
    settled("watched/qa/fresh.jsonl")
    assert len(tick()) == 1


def test_unchanged_files_are_not_opened_again(tick, monkeypatch):
    settled(write_rows("watched/qa/data.jsonl", [8] * 5))
    tick()
    monkeypatch.setattr(automation, "prepare", lambda *_: pytest.fail("read again"))
    assert tick() == []


def test_a_bad_file_or_config_fails_in_sight_and_blocks_no_other(tick, instance):
    Path("watched/qa/broken.csv").write_text("a,b\n1,2\n")
    settled("watched/qa/broken.csv")
    settled(write_rows("watched/qa/good.jsonl", [8] * 5))
    settled(write_rows("watched/typo/data.jsonl", [8] * 5))
    settled(write_config("watched/typo/judge.yaml", critera="Tone"))
    broken, good, typo = tick()
    assert good.job_name == "judge_run"
    for request, words in ((broken, "qa/broken.csv"), (typo, "Did you mean 'criteria'")):
        result = defs.resolve_job_def(request.job_name).execute_in_process(request.run_config, raise_on_error=False)
        assert words in result.get_step_failure_events()[0].step_failure_data.error.message


def test_labels_beside_a_dataset_are_no_dataset(tick):
    settled(write_rows("watched/qa/data.jsonl", [8] * 5))
    Path("watched/qa/labels.csv").write_text("id,label\nr0,yes\nr1,no\n")
    settled("watched/qa/labels.csv")
    settled(write_config("watched/qa/judge.yaml", labels="labels.csv"))
    assert [request.job_name for request in tick()] == ["judge_run"]


def test_an_fsspec_url_is_watched_and_judged(tick, instance, monkeypatch):
    monkeypatch.setenv("JUDGE_WATCH_DIR", "memory://bucket/watched")
    monkeypatch.setenv("JUDGE_WATCH_SETTLE", "0.01")
    fsspec.filesystem("memory").pipe("/bucket/watched/qa/data.csv", b"prompt,response\nHi,Hello\n")
    [request] = wait_for(tick)
    instance.add_dynamic_partitions("judge_runs", [request.partition_key])
    job = defs.resolve_job_def("judge_run")
    assert job.execute_in_process(instance=instance, partition_key=request.partition_key).success


def test_the_schedule_retries_incomplete_runs_a_few_times(instance, server):
    assert automation.retry_failed_rows.default_status is dg.DefaultScheduleStatus.STOPPED
    server.script = lambda call: error(400) if "(worth 1)" in call.prompt else None
    for name, worths in (("whole", [8, 8]), ("stubborn", [8, 1])):
        config = {"input": write_rows(f"{name}.jsonl", worths), "experiment": "qa"}
        defs.resolve_job_def("evaluate_file").execute_in_process(config, instance, raise_on_error=False)
    context = dg.build_schedule_context(instance, repository_def=defs.get_repository_def())
    job, retried = defs.resolve_job_def("judge_run"), []
    for _ in range(5):
        for request in automation.retry_failed_rows.evaluate_tick(context).run_requests:
            retried.append(request.partition_key[:11])
            job.execute_in_process(
                instance=instance, partition_key=request.partition_key, tags=request.tags, raise_on_error=False
            )
    assert (retried, len(server.calls)) == (["qa-stubborn"] * 3, 2 + 1 + 3)


def test_a_daemon_judges_dropped_files_and_outlives_a_kill_in_the_first_shard(instance, server):
    def runs(status):
        return instance.get_runs(dg.RunsFilter(job_name="judge_run", statuses=[status]))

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
