"""The baseline of a run that names none, as Dagster launches it."""

import contextlib
import random
import tempfile
import threading
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import pytest
from hypothesis import HealthCheck, given, settings
from hypothesis import strategies as st

from judge_pipeline import stages
from judge_pipeline.engine import history
from judge_pipeline.engine.launch import register
from judge_pipeline.engine.stores import Stores
from judge_pipeline.errors import UserError
from judge_pipeline.settings import Settings
from judge_pipeline_tests.support.commands import llm_judge, wait_for, write_jsonl, write_rows
from judge_pipeline_tests.support.judge_server import error, until


@contextlib.contextmanager
def prepared(name, worths=None, **values):
    path = write_rows(f"{name}.jsonl", worths) if worths else f"{name}.jsonl"
    values = {"input": path, "experiment": "qa", "resume": True, "fail_on_regression": True} | values
    with (
        contextlib.closing(Stores()) as stores,
        stages.prepared(Settings.parse(values), stores, default_baseline=True) as found,
    ):
        yield found, stores


def finish(found, stores):
    return stages.run_here(found, stores, lambda progress: None).verdict


def launch(name, worths=None, **values):
    with prepared(name, worths, **values) as begun:
        return finish(*begun)


def code(verdict):
    return verdict.exit_code(fail_on_regression=True)


def test_relaunching_an_old_version_moves_nothing(server):
    launch("v0", [3] * 10), launch("v1", [9] * 10)
    with prepared("v2", [6] * 10) as (v2, stores):
        register(v2, stores)
        assert launch("v1").label == "improvement"
        verdict = finish(v2, stores)
    assert (code(verdict), verdict.baseline_id[:5]) == (1, "qa-v1")
    launch("v0"), launch("v1")
    llm_judge("experiments", "pin", "qa/v0")
    assert launch("v2").model_dump_json() == verdict.model_dump_json()


def test_a_pinned_run_that_is_deleted_meanwhile_is_not_replaced_in_silence(server):
    launch("v0", [3] * 10), launch("v1", [9] * 10)
    llm_judge("experiments", "pin", "qa/v1")
    with prepared("v2", [6] * 10) as begun:
        llm_judge("experiments", "delete", "qa/v1")
        verdict = finish(*begun)
    assert code(verdict) == 3 and "was deleted" in verdict.reasons[0]


def test_a_sample_is_compared_on_the_rows_that_it_shares(server):
    launch("v1", [9] * 40, sample=10)
    verdict = launch("v2", [3] * 40)
    assert (code(verdict), verdict.comparison.pairs) == (1, 10)


@pytest.mark.parametrize(("worth", "expected"), [(3, 1), (8, 3)])
def test_an_unfinished_first_version_is_still_the_baseline(server, worth, expected):
    server.script = lambda call: error(400) if 1 <= call.number <= 10 else None
    launch("v1", [8] * 20)
    launch("v2", [worth] * 19 + [7], fail_on_regression=False)
    assert code(launch("v2")) == expected
    launch("v1")
    assert code(launch("v2")) == (1 if worth == 3 else 0)


def test_in_ci_a_gate_needs_a_recorded_baseline(server, monkeypatch):
    monkeypatch.setenv("CI", "true")
    for name in ("v1", "v1", "v2"):
        verdict = launch(name, [8] * 10)
        assert code(verdict) == 3 and "record a baseline" in verdict.reasons[0]
    launch("v2", fail_on_regression=False)
    assert [code(launch("v2")), code(launch("v3", [2] * 10))] == [0, 1]


def test_a_fast_version_waits_for_the_slow_one_before_it(server):
    released = threading.Event()
    server.script = lambda call: until(released) if "(worth 9)" in call.prompt else None
    with ThreadPoolExecutor() as pool:
        first = pool.submit(launch, "v1", [9] * 10)
        wait_for(lambda: server.calls)
        second = pool.submit(launch, "v2", [3] * 10)
        wait_for(lambda: [run["ok"] for run in llm_judge("experiments", "runs", "--json").json] == [0, 10])
        released.set()
    assert (code(first.result()), code(second.result())) == (0, 1)


def test_a_first_version_that_is_overwritten_leaves_the_next_to_start_the_history(server):
    server.latency = 0.02
    server.script = lambda call: write_rows("data.jsonl", [6] * 300) and None if call.number == 3 else None
    with pytest.raises(UserError, match="changed after the run"):
        launch("data", [9] * 300, workers=2)
    server.latency = 0
    assert [code(launch("data")), code(launch("data", [2] * 300))] == [0, 1]


def test_a_new_judge_keeps_the_versions_order_whichever_is_launched_first(server):
    for name, worth in (("v9", 3), ("v10", 9)):
        launch(name, [worth] * 10)
    assert [code(launch(name, criteria="Tone")) for name in ("v10", "v9")] == [0, 0]
    verdict = launch("v11", [6] * 10, criteria="Tone")
    assert (code(verdict), verdict.baseline_id[:6]) == (1, "qa-v10")


def test_a_new_judge_does_not_launder_a_regression(server):
    launch("data", [9] * 10), launch("data", [3] * 10)
    assert code(launch("data", criteria="Tone")) == 3


@pytest.mark.parametrize("named", [False, True])
def test_a_slide_fails_the_default_baseline_and_is_reported_beside_a_named_one(server, named):
    chance, verdicts = random.Random(3), []
    for number in range(5):
        worths = [round(7 - 0.135 * number + chance.gauss(0, 0.75)) for _ in range(120)]
        rows = [
            {"id": n, "prompt": f"Task {n}", "response": f"v{number} (worth {each})"} for n, each in enumerate(worths)
        ]
        write_jsonl(f"v{number}.jsonl", rows)
        verdicts.append(launch(f"v{number}", baseline=f"qa/v{number - 1}" if named and number else None))
    slid = [verdict for verdict in verdicts if "slid" in " ".join([*verdict.reasons, *verdict.notes])]
    assert slid and code(slid[0]) == (0 if named else 1)


STEPS = st.tuples(
    st.sampled_from(["launch", "launch", "edit", "sample", "relaunch", "pin", "delete", "overlap"]),
    st.sampled_from([2, 6, 10]),
    st.integers(0, 7),
)


@settings(max_examples=25, suppress_health_check=list(HealthCheck))
@given(st.lists(STEPS, min_size=3, max_size=8))
def test_no_history_passes_a_worse_version_or_changes_a_stored_verdict(server, monkeypatch, steps):
    """Worths are 0.44 apart. A run that is begun and finished after the next one stands for an overlap."""
    monkeypatch.setattr(history, "SILENCE", -1)
    worth_of, final = {}, {}

    def begin(stack, name, worth=None, **values):
        found, stores = stack.enter_context(prepared(name, worth and [worth] * 12, **values))
        worth_of[found.run.id] = int(Path(f"{name}.jsonl").read_text().partition("worth ")[2].partition(")")[0])
        register(found, stores)
        return found, stores

    def end(found, stores):
        runs = stores.main().runs
        held_to = [each for each in runs.before(found.run) if each.accepted or each.id in runs.pinned_ids()]
        verdict = finish(found, stores)
        if found.run.id not in final and held_to and verdict.passed:
            held_to += filter(None, [runs.pinned("qa")])
            assert worth_of[found.run.id] >= min(worth_of[each.id] for each in held_to)
        if verdict.final:
            final.setdefault(found.run.id, verdict.model_dump_json())

    with tempfile.TemporaryDirectory() as folder, contextlib.chdir(folder):
        for number, (step, worth, pick) in enumerate(steps):
            runs = llm_judge("experiments", "runs", "--json").json
            chosen = runs[pick % len(runs)] if runs else None
            with contextlib.ExitStack() as stack:
                if chosen and step in ("pin", "delete"):
                    llm_judge("experiments", step, chosen["run_id"])
                    final.pop(chosen["run_id"] if step == "delete" else "", None)
                elif chosen and step in ("edit", "relaunch"):
                    end(*begin(stack, chosen["name"].removesuffix("-sample"), worth if step == "edit" else None))
                elif step == "overlap":
                    slow = begin(stack, f"slow{number}", 2 + 4 * (pick % 3))
                    end(*begin(stack, f"v{number}", worth))
                    end(*slow)
                else:
                    end(*begin(stack, f"v{number}", worth, sample=6 if step == "sample" else None))
            with contextlib.closing(Stores()) as stores:
                assert {run_id: stores.main().runs.verdict(run_id) for run_id in final} == final
