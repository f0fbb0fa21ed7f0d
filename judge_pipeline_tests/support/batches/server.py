"""A provider's batch API on loopback. What it has in common for all four: files, batches, faults and the bill."""

import json
import re
import time
from collections.abc import Iterable
from dataclasses import dataclass, field
from functools import cache

from aiohttp import web
from pydantic import BaseModel, TypeAdapter

from judge_pipeline_tests.support.judge_server import JudgeServer

KEY = "sk-9f8e7d6c"
INPUT_TOKENS, OUTPUT_TOKENS, THINKING_TOKENS = 300, 50, 10
"""Of every reply. The thinking is among the output."""


@dataclass
class Said:
    """A reply, in no provider's format."""

    text: str
    cut_short: bool = False
    refused: bool = False


@dataclass
class Failed:
    status: int
    message: str = "No."


EXPIRED = Failed(408)


@dataclass
class Order:
    id: str
    name: str
    requests: dict
    file_id: str = ""
    created_at: float = field(default_factory=time.time)
    results: dict | None = None
    """None until it has ended."""
    cancelled: bool = False
    rejection: tuple[str, str] | None = None
    """A code and a message."""


def verdict_for(body):
    worth = re.search(r"\(worth (\d+)\)", json.dumps(body))
    return Said(json.dumps({"helpfulness": {"explanation": "Fine.", "score": int(worth[1]) if worth else 5}}))


def checked(kind, value):
    """Fails unless the value is of an SDK's type, with no field that the type lacks."""
    _exhaust(_adapter(kind).validate_python(value, extra="forbid"))
    return value


_adapter = cache(TypeAdapter)


def _exhaust(value):
    """The SDKs declare lists as iterables, which pydantic checks only as they are read."""
    if isinstance(value, Iterable) and not isinstance(value, str | BaseModel):
        for each in value.values() if isinstance(value, dict) else value:
            _exhaust(each)


class BatchServer(JudgeServer):
    """A subclass has `routes`, which name the method that serves each path. Those names are the steps.

    `answer` gets each request's body. `on_step` gets a step and "before" or "after", and may return a response.
    """

    routes = ()
    page = 2

    def __init__(self):
        super().__init__()
        self.files, self.orders, self.deleted, self.direct, self.billed, self.faults = {}, {}, [], [], [], []
        self.answer, self.on_step = verdict_for, lambda step, when: None
        self.holding, self.queue_room, self._ids = False, None, 0

    @property
    def root(self):
        return self.url.removesuffix("/v1")

    @property
    def sizes(self):
        return [len(order.requests) for order in self.orders.values() if not order.rejection]

    def new_id(self, prefix):
        self._ids += 1
        return f"{prefix}{self._ids}"

    def accept(self, prefix, name, requests, file_id=""):
        assert len(dict(requests)) == len(requests), "an id is there twice"
        order = Order(self.new_id(prefix), name, dict(requests), file_id)
        self.orders[order.id] = order
        return order

    def has_room(self, count):
        queued = sum(len(order.requests) for order in list(self.orders.values()) if order.results is None)
        return self.queue_room is None or queued + count <= self.queue_room

    def seen(self, order_id):
        """A batch ends when it is first looked at, unless batches are being held."""
        if order_id not in self.orders or order_id in self.deleted:
            raise web.HTTPNotFound
        order = self.orders[order_id]
        if order.results is None and not self.holding:
            self.finish(order)
        return order

    def finish(self, order, only=None):
        """With `only`, it gets to just so many requests."""
        requests = list(order.requests.items())
        results = {key: self.answer(body) for key, body in requests[:only]}
        self.billed += [order.requests[key] for key, result in results.items() if isinstance(result, Said)]
        order.results = {key: results.get(key, EXPIRED) for key, _ in reversed(requests)}
        self.write_results(order)

    def cancel_order(self, order):
        order.cancelled = True
        self.finish(order, only=len(order.requests) // 2)

    def write_results(self, order):
        """For a provider that keeps them in files."""

    def file(self, file_id):
        if file_id not in self.files:
            raise web.HTTPNotFound
        return self.files[file_id]

    def after(self, items, last_id):
        """A page of a list that is newest first, and whether there is more."""
        ids = list(reversed(items))
        rest = ids[ids.index(last_id) + 1 :] if last_id else ids
        return rest[: self.page], len(rest) > self.page

    async def _handle(self, request):
        for method, pattern, step in self.routes:
            if method == request.method and (found := re.fullmatch(pattern, request.path)):
                if not self.authorised(request):
                    return web.json_response({"error": {"message": "Bad key."}}, status=401)
                await (request.post() if request.content_type.startswith("multipart") else request.read())
                if (response := self.on_step(step, "before")) is None:
                    response = await self._serve(step, request, found.groups())
                    replaced = self.on_step(step, "after")
                    response = response if replaced is None else replaced
                return response
        self.faults.append(f"{request.method} {request.path}")
        raise web.HTTPNotFound

    async def _serve(self, step, request, arguments):
        try:
            found = await getattr(self, step)(request, *arguments)
        except (AssertionError, ValueError, KeyError) as fault:
            self.faults.append(f"{step}: {fault!r}")
            raise web.HTTPBadRequest from None
        return found if isinstance(found, web.StreamResponse) else web.json_response(found)


def jsonl(lines):
    return "".join(json.dumps(line) + "\n" for line in lines).encode()
