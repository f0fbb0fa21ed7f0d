"""The pacer against simulated providers, on a clock that skips every wait."""

import asyncio
import math
import random
import selectors
from dataclasses import dataclass

import pytest

from judge_pipeline.engine.pacing.pacer import Pacer
from judge_pipeline.judges.failures import Cause, JudgeFailure
from judge_pipeline.judges.providers.exchange import Reply

TIMEOUT = 120


class SkippingSelector(selectors.SelectSelector):
    now = 1000.0

    def select(self, timeout=None):
        self.now += timeout + 1e-7
        return []


class SimulatedLoop(asyncio.SelectorEventLoop):
    def __init__(self):
        self.clock = SkippingSelector()
        super().__init__(self.clock)

    def time(self):
        return self.clock.now


@dataclass
class Provider:
    latency: float
    jitter: float = 0.4
    per_second: float = 0
    burst: float = 1
    """Seconds' worth of requests that the bucket holds."""
    fixed_window: bool = False
    headers: bool = False
    parallel: int = 10_000
    slots: int = 10_000
    noise: float = 0
    slows_after: int = 10**9
    served = refused = active = peak = slowest = 0

    def start(self):
        self.loop, self.random, self.queue = (
            asyncio.get_running_loop(),
            random.Random(1),
            asyncio.Semaphore(self.parallel),
        )
        self.size = self.tokens = max(2, self.per_second * self.burst)
        self.filled = self.loop.time()

    async def send(self):
        sent = self.loop.time()
        await asyncio.sleep(0.002)
        if wait := self.refusal():
            self.refused += 1
            return JudgeFailure(Cause.RATE_LIMITED, "", retry_after=wait)
        headers = {
            "x-ratelimit-limit-tokens": f"{self.size * 500:.0f}",
            "x-ratelimit-remaining-tokens": f"{int(self.tokens * 500)}",
            "x-ratelimit-reset-tokens": f"{(self.size - self.tokens) / (self.per_second or 1):.3f}s",
        }
        self.active += 1
        self.peak = max(self.peak, self.active)
        async with self.queue:
            slowdown = 4 if self.served > self.slows_after else 1
            await asyncio.sleep(slowdown * self.latency * self.random.lognormvariate(0, self.jitter))
        self.active -= 1
        self.served += 1
        self.slowest = max(self.slowest, self.loop.time() - sent)
        return Reply("", "", 400, 100, headers=headers if self.headers else {})

    def refusal(self):
        if self.active >= self.slots or self.random.random() < self.noise:
            return 1
        if not self.per_second:
            return 0
        now = self.loop.time()
        if not self.fixed_window:
            self.tokens, self.filled = min(self.size, self.tokens + (now - self.filled) * self.per_second), now
        elif now - self.filled >= self.burst:
            self.tokens, self.filled = self.size, now - (now - self.filled) % self.burst
        if self.tokens >= 1:
            self.tokens -= 1
            return 0
        return self.filled + self.burst - now if self.fixed_window else max(1, (1 - self.tokens) / self.per_second)


def seconds_to_judge(rows, provider, workers=None):
    async def row(pacer, ticket):
        while True:
            result = await provider.send()
            pacer.release(ticket, result)
            if isinstance(result, Reply):
                return
            await asyncio.sleep(result.retry_after)
            ticket = await pacer.acquire()

    async def judge():
        provider.start()
        pacer, began = Pacer(workers, TIMEOUT), provider.loop.time()
        async with asyncio.TaskGroup() as group:
            for _ in range(rows):
                group.create_task(row(pacer, await pacer.acquire()))
        return provider.loop.time() - began

    with asyncio.Runner(loop_factory=SimulatedLoop) as runner:
        return runner.run(judge())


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
def test_it_climbs_to_the_ceiling_when_nothing_pushes_back(latency, jitter):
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


def test_slower_rows_are_not_taken_for_a_queue():
    assert seconds_to_judge(6000, Provider(1, slows_after=1000)) < 1.35 * (1000 + 4 * 5000) * 1.08 / 256


@pytest.mark.parametrize("noise", [0.01, 0.03, 0.07, 0.2])
def test_refusals_that_come_at_any_speed_do_not_stall_the_run(noise):
    assert seconds_to_judge(5000, Provider(1, noise=noise)) < 3 * seconds_to_judge(5000, Provider(1))


def test_a_limit_on_concurrent_requests():
    provider = Provider(1, slots=16)
    assert seconds_to_judge(2000, provider) < 1.5 * 2000 * 1.08 / 16
    assert provider.refused <= 200


def test_workers_fixes_the_requests_in_flight():
    provider = Provider(1)
    seconds_to_judge(100, provider, workers=7)
    assert provider.peak == 7
