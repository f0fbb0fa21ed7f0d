"""Simulated providers for the pacer, on a clock that skips every wait."""

import asyncio
import random
import selectors
from dataclasses import dataclass

from judge_pipeline.engine.pacing.pacer import Pacer
from judge_pipeline.judges.failures import Cause, JudgeFailure
from judge_pipeline.judges.model import Capacity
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
    smallest_bucket: int = 2
    """With 1 and no `burst`, any request that follows another too closely is refused."""
    fixed_window: bool = False
    headers: bool = False
    parallel: int = 10_000
    slots: int = 10_000
    noise: float = 0
    slows_after: int = 10**9
    distance: float = 0.001
    """Seconds that a request takes to arrive, and a reply to come back. Each varies by a twentieth."""
    seed: int = 1
    served = refused = active = peak = slowest = 0

    def start(self):
        self.loop, self.queue = asyncio.get_running_loop(), asyncio.Semaphore(self.parallel)
        self.random, self.network = random.Random(self.seed), random.Random(0)
        self.size = self.tokens = max(self.smallest_bucket, self.per_second * self.burst)
        self.filled = self.loop.time()

    async def send(self):
        sent = self.loop.time()
        await self.travel()
        result = await self.serve()
        await self.travel()
        self.slowest = max(self.slowest, self.loop.time() - sent)
        return result

    async def travel(self):
        await asyncio.sleep(self.distance * self.network.lognormvariate(0, 0.05))

    async def serve(self):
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


def seconds_to_judge(rows, provider, workers=None, after=None):
    """`after` is the provider of an earlier run, which this one remembers."""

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
        pacer, began = Pacer(workers, TIMEOUT, 1, after.borne if after else Capacity()), provider.loop.time()
        async with asyncio.TaskGroup() as group:
            for _ in range(rows):
                group.create_task(row(pacer, await pacer.acquire()))
        provider.borne = pacer.capacity
        return provider.loop.time() - began

    with asyncio.Runner(loop_factory=SimulatedLoop) as runner:
        return runner.run(judge())
