import asyncio
import json
import shutil
import signal
from pathlib import Path

import pytest

from judge_pipeline_tests.support.commands import llm_judge, read_csv, run, started, wait_for, write_rows
from judge_pipeline_tests.support.judge_server import error

BATCH = ("batch", "--input", "rows.jsonl", "--output", "out.csv")
CHECKPOINT = Path("out.csv.checkpoint.jsonl")


@pytest.fixture
def unfinished(server):
    """Ten rows, of which r3 failed."""
    write_rows("rows.jsonl", range(1, 11))
    server.script = lambda call: error(400) if "Task 3\n" in call.prompt else None
    llm_judge(*BATCH, code=3)
    server.script = None
    server.calls.clear()
    return server


def assert_whole(rows):
    assert [(row["id"], row["ok"]) for row in read_csv("out.csv")] == [(f"r{index}", "True") for index in range(rows)]
    assert {path.name for path in Path().iterdir()} == {"rows.jsonl", "out.csv", ".llm_judge"}


def test_resume_retries_only_the_failure_and_then_deletes_the_checkpoint(unfinished):
    assert len(CHECKPOINT.read_text().splitlines()) == 11
    summary = llm_judge(*BATCH, "--resume", "--json").json
    assert (len(unfinished.calls), summary["calls"], summary["total_calls"]) == (1, 1, 11)
    assert_whole(10)


def test_a_checkpoint_is_never_overwritten(unfinished):
    before = CHECKPOINT.read_bytes()
    assert "Add --resume" in llm_judge(*BATCH, code=2).err
    assert (CHECKPOINT.read_bytes(), unfinished.calls) == (before, [])


def test_the_checkpoint_alone_is_enough_and_a_torn_last_line_costs_only_its_row(unfinished):
    header, *lines = CHECKPOINT.read_text().splitlines(keepends=True)
    lines.sort(key=lambda line: json.loads(line)["id"], reverse=True)
    shutil.rmtree(".llm_judge")
    CHECKPOINT.write_text(header + "".join(lines)[:-30])
    unfinished.script = lambda call: error(400) if "Task 3\n" in call.prompt else None
    summary = llm_judge(*BATCH, "--resume", "--json", code=3).json
    assert (len(unfinished.calls), summary["total_calls"], summary["reused"]) == (2, 11, 0)
    shutil.rmtree(".llm_judge")
    unfinished.script = None
    assert llm_judge(*BATCH, "--resume", "--json").json["calls"] == 1
    assert_whole(10)


def test_a_changed_row_is_refused_by_name(unfinished):
    Path("rows.jsonl").write_text(Path("rows.jsonl").read_text().replace("Answer 5", "Another"))
    assert "row r5 changed" in llm_judge(*BATCH, "--resume", code=2).err
    assert not unfinished.calls


def test_the_row_that_failed_may_be_mended(unfinished):
    Path("rows.jsonl").write_text(Path("rows.jsonl").read_text().replace("Answer 3", "Shorter"))
    assert llm_judge(*BATCH, "--resume", "--json").json["calls"] == 1


@pytest.mark.parametrize(
    ("flags", "named"),
    [
        (("--model", "other"), "model (judge -> other)"),
        (("--criteria", "Tone"), "criteria (Helpfulness -> Tone)"),
        (("--instructions", "Be harsh."), "instructions"),
    ],
)
def test_a_changed_judge_is_refused_by_name(unfinished, flags, named):
    assert named in llm_judge(*BATCH, "--resume", *flags, code=2).err


def test_a_failure_after_the_last_row_costs_nothing_to_mend(server):
    write_rows("rows.jsonl", [5] * 3)
    Path("labels.csv").write_text("id,label\nnobody,yes\n")
    assert "No label" in llm_judge(*BATCH, "--labels", "labels.csv", code=2).err
    assert llm_judge(*BATCH, "--json").json["calls"] == 0


def stall_after(server, replies):
    server.script = lambda call: asyncio.sleep(600) if call.number >= replies else None


def test_after_sigkill_only_the_rows_in_flight_are_asked_again(server):
    write_rows("rows.jsonl", [5] * 400)
    server.latency = 0.01
    stall_after(server, 300)
    with started("llm-judge", *BATCH, "--workers", "4") as process:
        wait_for(lambda: server.answered > 100)
        process.kill()
        process.wait()
    assert len(server.calls) < 400
    server.script = None
    run("llm-judge", *BATCH, "--workers", "4", "--resume")
    assert_whole(400)
    assert len(server.calls) <= 400 + 4
    assert server.peak <= 8


@pytest.mark.parametrize("interrupt", [signal.SIGINT, signal.SIGTERM])
def test_an_interrupt_keeps_every_finished_row_and_a_second_process_is_kept_out(server, interrupt):
    write_rows("rows.jsonl", [5] * 50)
    stall_after(server, 20)
    with started("llm-judge", *BATCH, "--workers", "2") as process:
        wait_for(lambda: len(server.calls) == 22)
        assert "Another process is using" in llm_judge(*BATCH, "--resume", code=2).err
        process.send_signal(interrupt)
        printed = process.communicate(timeout=60)[0]
    assert process.returncode == 130, printed
    assert "llm-judge batch --input rows.jsonl --output out.csv --workers 2 --resume" in printed
    assert "Traceback" not in printed
    server.script = None
    assert llm_judge(*BATCH, "--resume", "--json").json["calls"] == 30
    assert_whole(50)


def test_a_file_overwritten_mid_run_stops_it_and_versions_never_mix(server):
    write_rows("rows.jsonl", [10] * 300)

    def script(call):
        if call.number == 5:
            write_rows("rows.jsonl", [1] * 300)

    server.script, server.latency = script, 0.02
    assert "changed after the run" in llm_judge(*BATCH, "--workers", "2", code=2).err
    assert not [call for call in server.calls if "(worth 1)" in call.prompt]


def test_a_file_that_is_only_touched_does_not_stop_the_run(server):
    write_rows("rows.jsonl", [10] * 8)
    server.script, server.latency = lambda call: Path("rows.jsonl").touch(), 0.2
    llm_judge(*BATCH, "--workers", "1")
    assert_whole(8)
