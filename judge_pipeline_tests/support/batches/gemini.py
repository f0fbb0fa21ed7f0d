"""The batch mode of the Gemini API, checked by the types of Google's SDK."""

import json

from aiohttp import web
from google.genai import types
from google.genai.batches import _BatchJob_from_mldev

from judge_pipeline_tests.support.batches import server
from judge_pipeline_tests.support.batches.server import EXPIRED, KEY, BatchServer, Said, checked, jsonl

PARTS = {
    "contents": list[types.Content],
    "system_instruction": types.Content,
    "generationConfig": types.GenerationConfig,
}
CODES = {400: 3, 408: 1, 429: 8, 500: 13}


class GeminiServer(BatchServer):
    judge = "gemini/gemini-3.5-flash"
    routes = (
        ("POST", "/upload/v1beta/files", "start_upload"),
        ("POST", "/upload/session/(.+)", "upload"),
        ("GET", "/v1beta/files", "list_files"),
        ("GET", "(?:/download)?/v1beta/(files/.+):download", "results"),
        ("DELETE", "/v1beta/(files/.+)", "delete"),
        ("POST", "/v1beta/models/gemini-3.5-flash:batchGenerateContent", "create"),
        ("GET", "/v1beta/batches", "list_batches"),
        ("GET", "/v1beta/(batches/.+)", "poll"),
        ("POST", "/v1beta/(batches/.+):cancel", "cancel"),
        ("POST", "/v1beta/models/gemini-3.5-flash:generateContent", "call"),
    )

    @property
    def environment(self):
        return {"GEMINI_API_BASE": f"{self.root}/v1beta", "GEMINI_API_KEY": KEY}

    def authorised(self, request):
        return request.headers.get("x-goog-api-key") == KEY

    async def call(self, request):
        self.direct.append(body := self._request(await request.json()))
        return self._response(self.answer(body))

    async def start_upload(self, request):
        assert (request.headers["x-goog-upload-protocol"], request.headers["x-goog-upload-command"]) == (
            "resumable",
            "start",
        )
        file = types.File.model_validate((await request.json())["file"])
        return web.json_response({}, headers={"x-goog-upload-url": f"{self.root}/upload/session/{file.display_name}"})

    async def upload(self, request, name):
        assert request.headers["x-goog-upload-command"] == "upload, finalize"
        self.files[file_id := self.new_id("files/")] = name, await request.read()
        return web.json_response({"file": self._file(file_id)}, headers={"x-goog-upload-status": "final"})

    async def list_files(self, request):
        ids, more = self.after(self.files, request.query.get("pageToken"))
        return {"files": list(map(self._file, ids))} | ({"nextPageToken": ids[-1]} if more else {})

    async def results(self, request, file_id):
        assert request.query["alt"] == "media"
        return web.Response(body=self.file(file_id)[1])

    async def delete(self, request, file_id):
        self.file(file_id)
        del self.files[file_id]
        return {}

    async def create(self, request):
        batch = (await request.json())["batch"]
        file_id = checked(types.BatchJobSource, batch["inputConfig"])["fileName"]
        lines = [json.loads(line) for line in self.file(file_id)[1].splitlines()]
        if not self.has_room(len(lines)):
            return web.json_response({"error": {"code": 429, "status": "RESOURCE_EXHAUSTED"}}, status=429)
        requests = [(line["key"], self._request(line["request"])) for line in lines]
        return self._operation(self.accept("batches/", batch["displayName"], requests, file_id))

    async def list_batches(self, request):
        ids, more = self.after(self.orders, request.query.get("pageToken"))
        page = {"operations": [self._operation(self.orders[each]) for each in ids]} if ids else {}
        return page | ({"nextPageToken": ids[-1]} if more else {})

    async def poll(self, request, name):
        return self._operation(self.seen(name))

    async def cancel(self, request, name):
        self.cancel_order(self.seen(name))
        return {}

    def write_results(self, order):
        self.files[self._results_file(order)] = "results", jsonl(self._line(*each) for each in order.results.items())

    def _results_file(self, order):
        return f"files/{order.id.replace('/', '-')}"

    def _request(self, body):
        return {name: checked(PARTS[name], value) for name, value in body.items()}

    def _line(self, key, result):
        if isinstance(result, Said):
            return {"key": key, "response": self._response(result)}
        message = "Cancelled." if result is EXPIRED else result.message
        return {"key": key, "error": checked(types.JobError, {"code": CODES[result.status], "message": message})}

    def _response(self, said):
        content = {"role": "model", "parts": [{"text": "Hm.", "thought": True}, {"text": said.text}]}
        finish = "SAFETY" if said.refused else "MAX_TOKENS" if said.cut_short else "STOP"
        usage = {
            "promptTokenCount": server.INPUT_TOKENS,
            "candidatesTokenCount": server.OUTPUT_TOKENS - server.THINKING_TOKENS,
            "thoughtsTokenCount": server.THINKING_TOKENS,
            "totalTokenCount": server.INPUT_TOKENS + server.OUTPUT_TOKENS,
        }
        response = {"candidates": [{"content": content, "finishReason": finish}], "usageMetadata": usage}
        return checked(types.GenerateContentResponse, response | {"modelVersion": "gemini-3.5-flash"})

    def _file(self, file_id):
        return checked(types.File, {"name": file_id, "displayName": self.file(file_id)[0], "state": "ACTIVE"})

    def _operation(self, order):
        state = "RUNNING" if order.results is None else "CANCELLED" if order.cancelled else "SUCCEEDED"
        answered = sum(isinstance(each, Said) for each in (order.results or {}).values())
        stats = {"requestCount": str(len(order.requests)), "successfulRequestCount": str(answered)}
        metadata = {"displayName": order.name, "state": f"BATCH_STATE_{state}", "batchStats": stats}
        if order.results is not None:
            metadata["output"] = {"responsesFile": self._results_file(order)}
        operation = {"name": order.id, "metadata": metadata, "done": order.results is not None}
        assert types.BatchJob.model_validate(_BatchJob_from_mldev(operation)).state.name == f"JOB_STATE_{state}"
        return operation
