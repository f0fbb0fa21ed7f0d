"""Anthropic's Message Batches API, checked by the types of its SDK."""

import re
from datetime import UTC, datetime

from aiohttp import web
from anthropic.types import Message
from anthropic.types.beta.message_create_params import MessageCreateParamsNonStreaming
from anthropic.types.messages import DeletedMessageBatch, MessageBatch, MessageBatchIndividualResponse

from judge_pipeline_tests.support.batches import server
from judge_pipeline_tests.support.batches.server import EXPIRED, KEY, BatchServer, Failed, Said, checked, jsonl

BATCHES = "/v1/messages/batches"
ERRORS = {400: "invalid_request_error", 429: "rate_limit_error", 500: "api_error"}


class AnthropicServer(BatchServer):
    judge = "anthropic/claude-haiku-5-5"
    routes = (
        ("POST", BATCHES, "create"),
        ("GET", BATCHES, "list_batches"),
        ("GET", BATCHES + "/([^/]+)", "poll"),
        ("GET", BATCHES + "/([^/]+)/results", "results"),
        ("POST", BATCHES + "/([^/]+)/cancel", "cancel"),
        ("DELETE", BATCHES + "/([^/]+)", "delete"),
        ("POST", "/v1/messages", "call"),
    )

    @property
    def environment(self):
        return {"ANTHROPIC_API_BASE": self.root, "ANTHROPIC_API_KEY": KEY}

    def authorised(self, request):
        return request.headers.get("x-api-key") == KEY and "anthropic-version" in request.headers

    async def call(self, request):
        self.direct.append(body := self._params(await request.json(), request))
        return self._message(self.answer(body))

    async def create(self, request):
        lines = (await request.json())["requests"]
        assert all(re.fullmatch(r"[a-zA-Z0-9_-]{1,64}", line["custom_id"]) for line in lines)
        if not self.has_room(len(lines)):
            return web.json_response(self._error(Failed(429, "Too many queued requests.")), status=429)
        requests = [(line["custom_id"], self._params(line["params"], request)) for line in lines]
        return self._batch(self.accept("msgbatch_", "", requests))

    async def list_batches(self, request):
        ids, more = self.after(
            [each for each in self.orders if each not in self.deleted], request.query.get("after_id")
        )
        data = [self._batch(self.seen(each)) for each in ids]
        return {
            "data": data,
            "has_more": more,
            "first_id": ids[0] if ids else None,
            "last_id": ids[-1] if ids else None,
        }

    async def poll(self, request, batch_id):
        return self._batch(self.seen(batch_id))

    async def results(self, request, batch_id):
        order = self.seen(batch_id)
        lines = ({"custom_id": key, "result": self._result(order, each)} for key, each in order.results.items())
        return web.Response(body=jsonl(checked(MessageBatchIndividualResponse, line) for line in lines))

    async def cancel(self, request, batch_id):
        self.cancel_order(self.seen(batch_id))
        return self._batch(self.orders[batch_id])

    async def delete(self, request, batch_id):
        assert self.seen(batch_id).results is not None
        self.deleted.append(batch_id)
        del self.files[batch_id]
        return checked(
            DeletedMessageBatch, {"id": batch_id, "message_batch_id": batch_id, "type": "message_batch_deleted"}
        )

    def write_results(self, order):
        self.files[order.id] = "results"

    def _params(self, params, request):
        """The SDK has moved `output_format`, which litellm still sends under its beta header, into `output_config`."""
        if "output_format" not in params:
            return checked(MessageCreateParamsNonStreaming, params)
        assert "structured-outputs" in request.headers["anthropic-beta"]
        moved = dict(params)
        moved["output_config"] = moved.get("output_config", {}) | {"format": moved.pop("output_format")}
        checked(MessageCreateParamsNonStreaming, moved)
        return params

    def _result(self, order, result):
        if result is EXPIRED:
            return {"type": "canceled" if order.cancelled else "expired"}
        if isinstance(result, Said):
            return {"type": "succeeded", "message": self._message(result)}
        return {"type": "errored", "error": self._error(result)}

    def _error(self, failed):
        return {"type": "error", "error": {"type": ERRORS[failed.status], "message": failed.message}}

    def _message(self, said):
        message = {
            "id": "msg_1",
            "type": "message",
            "role": "assistant",
            "model": "claude-haiku-5-5",
            "content": [{"type": "thinking", "thinking": "Hm.", "signature": "s"}, {"type": "text", "text": said.text}],
            "stop_reason": "refusal" if said.refused else "max_tokens" if said.cut_short else "end_turn",
            "usage": {"input_tokens": server.INPUT_TOKENS, "output_tokens": server.OUTPUT_TOKENS},
        }
        return checked(Message, message)

    def _batch(self, order):
        ended, created = order.results is not None, datetime.fromtimestamp(order.created_at, UTC).isoformat()
        kinds = [self._result(order, each)["type"] for each in (order.results or {}).values()]
        counts = {kind: kinds.count(kind) for kind in ("succeeded", "errored", "canceled", "expired")}
        batch = {
            "id": order.id,
            "type": "message_batch",
            "created_at": created,
            "expires_at": created,
            "cancel_initiated_at": created if order.cancelled else None,
            "processing_status": "ended" if ended else "in_progress",
            "request_counts": counts | {"processing": 0 if ended else len(order.requests)},
            "results_url": f"{self.root}{BATCHES}/{order.id}/results" if ended else None,
        }
        return checked(MessageBatch, batch)
