"""A chat-completions server on loopback, whose verdicts are planted in the graded text and whose faults are scripted.

An output that holds `(worth 7)` gets a 7 on every criterion; any other gets a 5.
"""

import asyncio
import json
import random
import re
import threading
import time
from dataclasses import dataclass

from aiohttp import web

OUTPUT = re.compile(r"<<BEGIN (OUTPUT[ AB]* \w+)>>\n(.*?)\n<<END \1>>", re.DOTALL)


@dataclass
class Call:
    body: dict
    number: int
    headers: dict
    transport: asyncio.Transport
    path: str
    raw: bytes

    @property
    def prompt(self):
        content = self.body["messages"][-1]["content"]
        return content if isinstance(content, str) else content[0]["text"]

    @property
    def images(self):
        content = self.body["messages"][-1]["content"]
        return [] if isinstance(content, str) else [part["image_url"]["url"] for part in content if "image_url" in part]

    def verdict(self, explanation="Fine."):
        """Built from the reply format that the rubric spells out, so it also works without a schema."""
        worths = [re.search(r"\(worth (\d+)\)", text) for _, text in OUTPUT.findall(self.prompt)]
        scores = [int(worth[1]) if worth else 5 for worth in worths]
        entry = {"explanation": explanation} | dict(
            zip(("score_a", "score_b") if len(scores) == 2 else ("score",), scores, strict=True)
        )
        rubric = self.body["messages"][0]["content"]
        rubric = rubric if isinstance(rubric, str) else rubric[0]["text"]
        claims = {"unsupported_claims": []} if "unsupported_claims" in rubric else {}
        return json.dumps(dict.fromkeys(re.findall(r'"(\w+)": \{"explanation"', rubric), entry) | claims)


def completion(content, finish="stop", usage=(100, 20), model="judge-2027", headers=None, message=None, **fields):
    choice = {
        "index": 0,
        "finish_reason": finish,
        "message": {"role": "assistant", "content": content, **(message or {})},
    }
    if usage:
        fields["usage"] = {"prompt_tokens": usage[0], "completion_tokens": usage[1], "total_tokens": sum(usage)}
    body = {"id": "chatcmpl-1", "object": "chat.completion", "created": 1, "model": model, "choices": [choice]}
    return web.json_response(body | fields, headers=headers)


def error(status, message="No.", code=None, headers=None):
    return web.json_response(
        {"error": {"message": message, "type": "error", "code": code}}, status=status, headers=headers
    )


async def until(event):
    """For a script: the usual reply, once a `threading.Event` is set."""
    while not event.is_set():
        await asyncio.sleep(0.02)


class JudgeServer:
    """`script` gets each `Call`, and may return a response or a reply's text, perhaps from a coroutine."""

    def __init__(self, latency=0.0, jitter=0.0, per_second=0, slots=0, script=None):
        self.latency, self.jitter, self.per_second, self.slots, self.script = latency, jitter, per_second, slots, script
        self.calls, self.answered, self.refused, self.active, self.peak = [], 0, 0, 0, 0
        self.first = self.last = None
        self._tokens, self._filled = float(per_second), time.monotonic()
        self._random = random.Random(0)

    def __enter__(self):
        self._loop = asyncio.new_event_loop()
        app = web.Application(client_max_size=2**30)
        app.router.add_route("*", "/{path:.*}", self._handle)
        self._runner = web.AppRunner(app, access_log=None, shutdown_timeout=0.01)
        self._thread = threading.Thread(target=self._loop.run_forever, daemon=True)
        self._thread.start()
        asyncio.run_coroutine_threadsafe(self._start(), self._loop).result()  # this thread may run a browser's loop
        self.url = f"http://127.0.0.1:{self._runner.addresses[0][1]}/v1"
        return self

    def __exit__(self, *_):
        asyncio.run_coroutine_threadsafe(self._shut_down(), self._loop).result()
        self._loop.call_soon_threadsafe(self._loop.stop)
        self._thread.join()
        self._loop.close()

    @property
    def environment(self):
        return {"JUDGE_PROVIDER": "openai_compatible", "JUDGE_OPENAI_BASE_URL": self.url, "JUDGE_OPENAI_MODEL": "judge"}

    async def _start(self):
        await self._runner.setup()
        await web.TCPSite(self._runner, "127.0.0.1", 0, backlog=4096).start()

    async def _shut_down(self):
        await self._runner.cleanup()
        hanging = asyncio.all_tasks() - {asyncio.current_task()}
        for task in hanging:
            task.cancel()
        await asyncio.gather(*hanging, return_exceptions=True)

    async def _handle(self, request):
        body = await request.json()
        call = Call(body, len(self.calls), request.headers, request.transport, request.path_qs, await request.read())
        self.calls.append(call)
        self.first = self.first or time.monotonic()
        if not self._admits():
            self.refused += 1
            return error(429, "Rate limit reached", "rate_limit_exceeded", {"retry-after": "1"})
        self.active += 1
        self.peak = max(self.peak, self.active)
        try:
            if self.latency:
                await asyncio.sleep(self.latency * self._random.lognormvariate(0, self.jitter))
            response = self.script(call) if self.script else None
            response = await response if asyncio.iscoroutine(response) else response
        finally:
            self.active -= 1
        if not isinstance(response, web.StreamResponse):
            response = completion(call.verdict() if response is None else response)
        self.answered += response.status == 200
        self.last = time.monotonic()
        return response

    def _admits(self):
        """A token bucket that holds one second's worth."""
        if self.slots and self.active >= self.slots:
            return False
        if not self.per_second:
            return True
        now = time.monotonic()
        self._tokens, self._filled = min(self.per_second, self._tokens + (now - self._filled) * self.per_second), now
        if self._tokens < 1:
            return False
        self._tokens -= 1
        return True
