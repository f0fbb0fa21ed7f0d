"""OpenAI's and Azure's batch APIs, checked by the types of OpenAI's SDK."""

import json
import time

from aiohttp import web
from openai.types import Batch, BatchCreateParams, FileDeleted, FileObject
from openai.types.chat import ChatCompletion
from openai.types.chat.completion_create_params import CompletionCreateParamsNonStreaming

from judge_pipeline_tests.support.batches import server
from judge_pipeline_tests.support.batches.server import EXPIRED, KEY, BatchServer, Said, checked, jsonl


def routes_under(root):
    return (
        ("POST", root + "/files", "upload"),
        ("GET", root + "/files", "list_files"),
        ("GET", root + "/files/([^/]+)", "get_file"),
        ("GET", root + "/files/([^/]+)/content", "results"),
        ("DELETE", root + "/files/([^/]+)", "delete"),
        ("POST", root + "/batches", "create"),
        ("GET", root + "/batches", "list_batches"),
        ("GET", root + "/batches/([^/]+)", "poll"),
        ("POST", root + "/batches/([^/]+)/cancel", "cancel"),
        ("POST", ".*/chat/completions", "call"),
    )


class OpenAIServer(BatchServer):
    judge = "openai/gpt-6-luna"
    routes = routes_under("/v1")

    @property
    def environment(self):
        return {"OPENAI_BASE_URL": self.url, "OPENAI_API_KEY": KEY}

    def authorised(self, request):
        return request.headers.get("authorization") == f"Bearer {KEY}"

    async def call(self, request):
        self.direct.append(body := checked(CompletionCreateParamsNonStreaming, await request.json()))
        return self._completion(self.answer(body))

    async def upload(self, request):
        form = await request.post()
        assert form["purpose"] == "batch"
        self.files[file_id := self.new_id("file-")] = form["file"].filename, form["file"].file.read()
        return self._file(file_id)

    async def get_file(self, request, file_id):
        return self._file(file_id)

    async def list_files(self, request):
        ids, more = self.after(self.files, request.query.get("after"))
        return {"object": "list", "data": list(map(self._file, ids)), "has_more": more}

    async def results(self, request, file_id):
        return web.Response(body=self.file(file_id)[1])

    async def delete(self, request, file_id):
        self.file(file_id)
        del self.files[file_id]
        return checked(FileDeleted, {"id": file_id, "deleted": True, "object": "file"})

    async def create(self, request):
        body = checked(BatchCreateParams, await request.json())
        lines = [json.loads(line) for line in self.file(body["input_file_id"])[1].splitlines()]
        assert all((line["method"], line["url"]) == ("POST", body["endpoint"]) for line in lines)
        requests = [(line["custom_id"], checked(CompletionCreateParamsNonStreaming, line["body"])) for line in lines]
        room = self.has_room(len(requests))
        order = self.accept("batch_", body.get("metadata"), requests, body["input_file_id"])
        if not room:
            order.results, order.rejection = {}, ("token_limit_exceeded", "Enqueued token limit reached.")
        return self._batch(order)

    async def list_batches(self, request):
        ids, more = self.after(self.orders, request.query.get("after"))
        return {"object": "list", "data": [self._batch(self.orders[each]) for each in ids], "has_more": more}

    async def poll(self, request, batch_id):
        return self._batch(self.seen(batch_id))

    async def cancel(self, request, batch_id):
        self.cancel_order(self.seen(batch_id))
        return self._batch(self.orders[batch_id])

    def write_results(self, order):
        for name, wanted in (("output", True), ("error", False)):
            lines = [self._line(key, each) for key, each in order.results.items() if isinstance(each, Said) is wanted]
            if lines:
                self.files[f"{order.id}-{name}"] = name, jsonl(lines)

    def _line(self, key, result):
        line = {"id": "batch_req_1", "custom_id": key, "response": None, "error": None}
        if result is EXPIRED:
            return line | {"error": {"code": "batch_expired", "message": "The window has expired."}}
        if isinstance(result, Said):
            return line | {"response": {"status_code": 200, "request_id": "r", "body": self._completion(result)}}
        return line | {"response": {"status_code": result.status, "body": {"error": {"message": result.message}}}}

    def _completion(self, said):
        finish = "content_filter" if said.refused else "length" if said.cut_short else "stop"
        choice = {"index": 0, "finish_reason": finish, "message": {"role": "assistant", "content": said.text}}
        usage = {"prompt_tokens": server.INPUT_TOKENS, "completion_tokens": server.OUTPUT_TOKENS}
        usage["total_tokens"] = sum(usage.values())
        body = {"id": "c", "object": "chat.completion", "created": 1, "model": "gpt-6-luna", "choices": [choice]}
        return checked(ChatCompletion, body | {"usage": usage})

    def _file(self, file_id):
        name, content = self.file(file_id)
        facts = {"bytes": len(content), "created_at": int(time.time()), "filename": name, "status": "processed"}
        return checked(FileObject, {"id": file_id, "object": "file", "purpose": "batch", **facts})

    def _batch(self, order):
        results = order.results or {}
        status = "in_progress" if order.results is None else "expired" if EXPIRED in results.values() else "completed"
        answered = sum(isinstance(each, Said) for each in results.values())
        batch = {
            "id": order.id,
            "object": "batch",
            "endpoint": "/v1/chat/completions",
            "completion_window": "24h",
            "created_at": int(order.created_at),
            "input_file_id": order.file_id,
            "metadata": order.name,
            "status": "failed" if order.rejection else "cancelled" if order.cancelled else status,
            "request_counts": {"total": len(order.requests), "completed": answered, "failed": len(results) - answered},
            "output_file_id": f"{order.id}-output" if answered else None,
            "error_file_id": f"{order.id}-error" if answered < len(results) else None,
        }
        if order.rejection:
            batch["errors"] = {"data": [dict(zip(("code", "message"), order.rejection, strict=True))]}
        return checked(Batch, batch)


class AzureServer(OpenAIServer):
    judge = "azure/gpt-6-luna"
    routes = routes_under("/openai/v1")

    @property
    def environment(self):
        return {"AZURE_API_BASE": self.root, "AZURE_API_KEY": KEY}

    def authorised(self, request):
        return request.headers.get("api-key") == KEY

    async def upload(self, request):
        """A file is not ready at once, and OpenAI's types have no word for that."""
        return await super().upload(request) | {"status": "pending"}
