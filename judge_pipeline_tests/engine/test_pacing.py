"""The pacer against simulated providers."""

import asyncio
import math
import subprocess
import sys

import pytest

from judge_pipeline.engine.pacing import in_flight_limit
from judge_pipeline.engine.pacing.in_flight_limit import FIRST_WAVE
from judge_pipeline_tests.support.commands import llm_judge, write_rows
from judge_pipeline_tests.support.simulated import TIMEOUT, Provider, seconds_to_judge


@pytest.fixture
def low_ceiling(monkeypatch):
    """So that a few thousand rows are many windows' worth."""
    monkeypatch.setattr(in_flight_limit, "MOST_IN_FLIGHT", 256)


@pytest.mark.parametrize("jitter", [0, 0.4])
@pytest.mark.parametrize(
    ("per_second", "latency", "rows"),
    [
        (50, 0.5, 1000),
        (50, 0.001, 1000),
        (5, 0.05, 300),
        (0.5, 1, 400),
        (20, 3, 3000),
        (200, 0.2, 4000),
        (100, 2, 10_000),
    ],
)
def test_it_settles_just_under_a_limit(per_second, latency, rows, jitter):
    provider = Provider(latency, jitter, per_second)
    assert rows / seconds_to_judge(rows, provider) >= 0.92 * per_second
    assert provider.refused <= 0.05 * (rows + provider.refused)


@pytest.mark.parametrize("fixed_window", [False, True])
def test_a_limit_by_the_minute(fixed_window):
    provider = Provider(1, per_second=8, burst=60, fixed_window=fixed_window)
    assert 3000 / seconds_to_judge(3000, provider) >= 0.92 * 8
    assert provider.refused <= 150


@pytest.mark.parametrize("burst", [1, 60])
def test_headers_on_tokens_spare_nearly_every_refusal(burst):
    provider = Provider(1, per_second=10, burst=burst, headers=True)
    assert 2000 / seconds_to_judge(2000, provider) >= 0.92 * 10
    assert provider.refused <= 5


@pytest.mark.parametrize(("latency", "jitter"), [(1, 0.4), (1, 0), (1, 0.9), (20, 0.4)])
def test_it_climbs_to_the_ceiling_when_nothing_pushes_back(low_ceiling, latency, jitter):
    provider = Provider(latency, jitter)
    seconds = seconds_to_judge(3000, provider)
    assert seconds - provider.slowest < 1.5 * 3000 * latency * math.exp(jitter**2 / 2) / 256
    assert provider.peak == 256


@pytest.mark.parametrize(("latency", "parallel"), [(0.2, 1), (5, 1), (15, 1), (3, 8)])
def test_a_server_with_a_queue_stays_busy_and_nothing_times_out(latency, parallel):
    provider = Provider(latency, 0.2, parallel=parallel)
    assert seconds_to_judge(1000, provider) < 1.15 * 1000 * latency / parallel
    assert provider.slowest < TIMEOUT
    assert provider.peak <= max(64, 20 * parallel)


def test_slower_rows_are_not_taken_for_a_queue(low_ceiling):
    assert seconds_to_judge(6000, Provider(1, slows_after=1000)) < 1.35 * (1000 + 4 * 5000) * 1.08 / 256


@pytest.mark.parametrize("noise", [0.01, 0.03, 0.07, 0.2])
def test_refusals_that_come_at_any_speed_do_not_stall_the_run(low_ceiling, noise):
    assert seconds_to_judge(5000, Provider(1, noise=noise)) < 3 * seconds_to_judge(5000, Provider(1))


@pytest.mark.parametrize("distance", [0.001, 0.02])
@pytest.mark.parametrize(("slots", "rows"), [(1, 300), (4, 500), (16, 2000), (100, 6000)])
def test_a_limit_on_concurrent_requests_is_filled(slots, rows, distance):
    provider = Provider(1, slots=slots, distance=distance)
    assert rows * 1.08 / slots / seconds_to_judge(rows, provider) >= 0.9
    assert provider.refused <= 0.04 * rows


def test_a_cluster_is_filled():
    provider = Provider(1, slots=1024)
    assert seconds_to_judge(10_000, provider) < 17
    assert (provider.peak, provider.refused <= 100) == (1024, True)


@pytest.mark.parametrize(
    ("per_second", "latency", "rows"), [(1, 1, 400), (10, 0.02, 500), (10, 1, 1000), (50, 0.5, 3000)]
)
def test_a_limiter_that_allows_no_burst(per_second, latency, rows):
    provider = Provider(latency, per_second=per_second, burst=0, smallest_bucket=1)
    assert rows / seconds_to_judge(rows, provider) >= 0.8 * per_second
    assert provider.refused <= 0.05 * rows


@pytest.mark.parametrize(("rows", "slots"), [(200, 10_000), (3000, 256)])
def test_a_later_run_starts_at_what_the_endpoint_bore(rows, slots):
    first, later = Provider(5, slots=slots), Provider(5, slots=slots)
    assert seconds_to_judge(rows, first) - seconds_to_judge(rows, later, after=first) > 5
    assert later.refused <= 0.02 * rows


def test_a_few_rows_leave_what_is_known_as_it_is():
    seconds_to_judge(3000, first := Provider(1, slots=256))
    seconds_to_judge(20, few := Provider(1, slots=256), after=first)
    seconds_to_judge(3000, fixed := Provider(1, slots=256), workers=3, after=few)
    assert (fixed.borne, first.borne.in_flight) == (first.borne, pytest.approx(256, abs=5))


@pytest.mark.parametrize("limit", [{"parallel": 1}, {"per_second": 20}, {"slots": 2}])
@pytest.mark.parametrize("rows", [60, 400])
def test_an_endpoint_that_has_shrunk_is_started_on_gently_again(limit, rows):
    seconds_to_judge(3000, wide := Provider(1, slots=256))
    seconds_to_judge(rows, shrunk := Provider(1, **limit), after=wide)
    assert shrunk.borne.in_flight <= (50 if "per_second" in limit else 0)


def test_a_queue_does_not_grow_from_run_to_run():
    before = None
    for seed in range(10):
        seconds_to_judge(100, provider := Provider(3, parallel=8, seed=seed), after=before)
        before = provider
        assert provider.borne.in_flight <= 24


@pytest.mark.parametrize(("hard", "most"), [(400, 272), (3000, 2048)])
def test_the_limit_on_open_files_is_raised_and_never_passed(hard, most):
    script = f"""
import resource, socket
from judge_pipeline.engine.pacing.in_flight_limit import most_in_flight
resource.setrlimit(resource.RLIMIT_NOFILE, (256, {hard}))
print(len([socket.socket() for _ in range(most_in_flight(None, 1))]))
"""
    assert int(subprocess.check_output([sys.executable, "-c", script])) == most


def test_workers_fixes_the_requests_in_flight():
    provider = Provider(1)
    seconds_to_judge(100, provider, workers=7)
    assert provider.peak == 7


def test_the_store_remembers_for_the_same_judge_alone(server):
    def sent_before_any_reply(worth, *flags):
        """The first replies wait for a fifth request, or until it is plain that none comes."""
        server.calls.clear()
        held = []

        async def hold(call):
            for _ in range(100 if not held else 0):
                if len(server.calls) > FIRST_WAVE:
                    break
                await asyncio.sleep(0.02)
            held.append(len(server.calls))

        server.script = hold
        llm_judge("batch", "--input", write_rows("a.jsonl", [worth] * 300), "--experiment", "qa", *flags)
        return held[0]

    server.latency = 0.3
    assert sent_before_any_reply(1) == FIRST_WAVE
    assert sent_before_any_reply(2) > FIRST_WAVE
    assert sent_before_any_reply(3, "--max-tokens", 50) == FIRST_WAVE
