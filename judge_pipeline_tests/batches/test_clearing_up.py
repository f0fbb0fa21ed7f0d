"""Nothing is left at the provider, nothing of a row is stored, and no mishap leaves a run stuck."""

import asyncio
import os
import signal
import sqlite3

import pytest
from aiohttp import web

from judge_pipeline.judges.batches.results import without_echoes
from judge_pipeline_tests.support.batches.running import QUICK, WORTHS, arguments, judged, tasks_in
from judge_pipeline_tests.support.batches.server import Failed, verdict_for
from judge_pipeline_tests.support.commands import llm_judge, read_csv, started, wait_for
from judge_pipeline_tests.support.forked import forked

EDITED = [*WORTHS[:-1], 3]


def left_pending(provider):
    provider.holding = True
    run = judged("--batch-api", "--no-wait", code=3).json["run_id"]
    provider.holding = False
    return run


def stored():
    with sqlite3.connect(".llm_judge/experiments.db") as database:
        return "\n".join(database.iterdump())


def test_an_edit_before_collecting_loses_none_of_the_batch(provider):
    left_pending(provider)
    judged("--batch-api", "--resume", worths=EDITED)
    assert (provider.sizes, provider.files, llm_judge("batches", "list", "--json").json) == ([6, 1], {}, [])
    assert [run["status"] for run in llm_judge("experiments", "runs", "--json").json] == ["overwritten", "complete"]
    assert (judged("--batch-api").json["ok"], provider.sizes) == (6, [6, 1])
    assert 'batch_lines" VALUES' not in stored()


def test_deleting_a_run_clears_its_ended_batch_away(provider):
    llm_judge("experiments", "delete", left_pending(provider))
    assert (provider.files, 'batch_lines" VALUES' in stored()) == ({}, False)


def test_what_failed_in_another_runs_batch_is_asked_afresh(provider):
    left_pending(provider)
    faults = [Failed(429, "insufficient_quota")]
    provider.answer = lambda body: faults.pop() if faults else verdict_for(body)
    assert (judged("--batch-api", worths=EDITED).json["ok"], provider.sizes) == (6, [6, 2])


def test_results_that_cannot_be_had_are_bought_again_only_once_they_are_given_up(provider):
    run = left_pending(provider)
    provider.finish(*provider.orders.values())
    provider.files.clear()
    assert "batches cancel" in judged("--batch-api", code=2).err
    assert (provider.sizes, "is given up" in llm_judge("batches", "cancel", run).err) == ([6], True)
    assert judged("--batch-api").json["ok"] == 6


@pytest.mark.parametrize("provider", ["openai", "gemini"], indirect=True)
def test_an_upload_whose_answer_is_lost_leaves_no_file(provider):
    faults = [web.Response(status=502)]
    provider.on_step = lambda *step: faults.pop() if faults and step == ("upload", "after") else None
    assert (judged("--batch-api").json["ok"], provider.files) == (6, {})


def test_files_that_cannot_be_deleted_now_hold_nothing_up_and_go_later(provider):
    provider.on_step = lambda step, when: web.Response(status=500) if step == "delete" else None
    assert (judged("--batch-api").json["ok"], len(provider.files)) == (6, 2)
    provider.on_step = lambda *_: None
    assert (judged("--batch-api").json["calls"], provider.files) == (0, {})


def test_the_slower_of_two_collectors_takes_what_the_faster_has_stored(provider):
    left_pending(provider)
    downloads, results = [], provider.results

    async def first_is_slow(request, file_id):
        downloads.append(file_id)
        slow = len(downloads) == 1
        while slow and provider.files:
            await asyncio.sleep(0.02)
        return await results(request, file_id)

    provider.results = first_is_slow
    command = "batch", "--input", "v1.jsonl", "--experiment", "e", "--batch-api", "--json"
    with forked(*command, constants=QUICK) as slower:
        wait_for(lambda: downloads)
        assert llm_judge(*command).json["total_calls"] == 6
        slower.join(60)
        assert (slower.exitcode, tasks_in(provider.billed)) == (0, list(range(6)))


def test_ctrl_c_does_not_wait_for_a_silent_provider(provider):
    left_pending(provider)
    polls = []

    async def silent(request, batch_id):
        polls.append(batch_id)
        await asyncio.sleep(600)

    provider.poll = silent
    with started("llm-judge", *arguments("--batch-api")) as process:
        wait_for(lambda: polls)
        process.send_signal(signal.SIGINT)
        assert process.wait(60) == 130


def test_an_error_is_shown_if_lines_share_it_and_never_stored_if_it_may_be_an_echo(provider):
    provider.answer = lambda body: Failed(
        400, f"Bad: Answer {row}" if (row := tasks_in([body])[0]) < 2 else "No such plan"
    )
    judged("--batch-api", "--no-wait", code=3)
    provider.finish(*provider.orders.values())
    llm_judge("batches", "cancel", "e/v1")
    assert "No such plan" in stored()
    os.remove("v1.csv")  # a run that judges nothing would leave it as it is
    assert "Bad: Answer" not in stored() + judged("--batch-api", code=3).text
    assert [row["error"].partition("given: ")[2] for row in read_csv("v1.csv")] == [""] * 2 + ["No such plan."] * 4


def test_a_refused_order_does_not_show_the_row_that_it_echoes(provider):
    refusal = {"error": {"message": "Invalid value: Answer 3 (worth 10)"}}
    provider.on_step = lambda step, when: web.json_response(refusal, status=400) if step == "create" else None
    said = judged("--batch-api", code=3).text
    assert ("HTTP 400" in said, "Answer 3" in said + stored()) == (True, False)


@pytest.mark.parametrize(
    ("message", "shown"),
    [
        ("The model 'gpt-x' isn't for batches", "The model 'gpt-x' isn't for batches"),
        ("Line 3 has 'Jane Roe's address' in it", "Line 3 has ... in it"),
        ('Invalid: "Jane Roe, cut sh', "Invalid: ..."),
    ],
)
def test_a_message_about_a_whole_batch_loses_the_phrases_that_it_quotes(message, shown):
    assert without_echoes(message) == shown
