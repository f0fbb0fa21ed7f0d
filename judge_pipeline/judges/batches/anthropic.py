"""Anthropic's Message Batches API."""

import json
from collections.abc import Iterator, Mapping, Sequence
from datetime import datetime
from typing import Any

from judge_pipeline.judges.batches.client import Client, reply_in, understood
from judge_pipeline.judges.batches.protocol import CLOCKS_DIFFER_BY, NO_RESULT, Job, LineError, LineResult, Sought
from judge_pipeline.judges.providers.hosted.native_replies import from_anthropic

BATCHES = "/v1/messages/batches"
STATUSES = {
    "invalid_request_error": 400,
    "authentication_error": 401,
    "billing_error": 402,
    "permission_error": 403,
    "not_found_error": 404,
    "request_too_large": 413,
    "rate_limit_error": 429,
}


class AnthropicBatches:
    def __init__(self, client: Client) -> None:
        self._client = client
        self._first_ids: dict[str, str] = {}

    def line(self, name: str, key: str, body: object) -> dict[str, Any]:
        return {"custom_id": _tag(name) + key, "params": body}

    def upload(self, name: str, lines: Sequence[bytes]) -> str:
        return ""

    @understood()
    def create(self, name: str, file_id: str, lines: Sequence[bytes], headers: Mapping[str, str]) -> Job:
        content = b'{"requests":[' + b",".join(lines) + b"]}"
        headers = {**headers, "content-type": "application/json"}
        return _job(self._client.json("POST", BATCHES, tries=1, content=content, headers=headers))

    @understood()
    def find(self, sought: Sought) -> Job | None:
        """A batch has no name here. One of the right age and size shows whose it is only in its results."""
        found = None
        for batch in self._listed_since(sought.since - CLOCKS_DIFFER_BY):
            if batch["id"] not in sought.not_among and sum(batch["request_counts"].values()) == sought.lines:
                job = _job(batch)
                if not job.ended:
                    found = Job("")
                elif self._first_id(job).startswith(_tag(sought.name)):
                    return job
        return found

    @understood()
    def job(self, job_id: str) -> Job:
        return _job(self._client.json("GET", f"{BATCHES}/{job_id}"))

    def results(self, job: Job) -> Iterator[tuple[str, LineResult]]:
        with understood():
            yield from ((each["custom_id"].partition("_")[2], _result(each["result"])) for each in self._lines(job))

    def cancel(self, job_id: str) -> None:
        self._client.send("POST", f"{BATCHES}/{job_id}/cancel")

    def uploads_named(self, name: str) -> list[str]:
        return []

    def delete_file(self, file_id: str) -> None:
        """Nothing is uploaded apart from the batch, which `delete_results` removes whole."""

    def delete_results(self, job: Job) -> None:
        self._client.delete(f"{BATCHES}/{job.id}")

    def _first_id(self, job: Job) -> str:
        if job.id not in self._first_ids:
            self._first_ids[job.id] = next((each["custom_id"] for each in self._lines(job)), "")
        return self._first_ids[job.id]

    def _lines(self, job: Job) -> Iterator[Any]:
        return self._client.lines(f"{BATCHES}/{job.id}/results")

    def _listed_since(self, since: float) -> Iterator[Any]:
        query: dict[str, Any] = {"limit": 100}
        while True:
            page = self._client.json("GET", BATCHES, params=query)
            recent = [each for each in page["data"] if datetime.fromisoformat(each["created_at"]).timestamp() > since]
            yield from recent
            if not (page["has_more"] and recent):
                return
            query["after_id"] = page["last_id"]


def _tag(name: str) -> str:
    """The start of each line's id. With a question's key, it has to fit in 64 characters."""
    return f"{name[-15:]}_"


def _job(batch: Any) -> Job:
    ended, cancelled = batch["processing_status"] == "ended", bool(batch.get("cancel_initiated_at"))
    return Job(batch["id"], ended, cancelled, batch["request_counts"]["succeeded"])


def _result(result: Any) -> LineResult:
    if result["type"] == "succeeded":
        return reply_in(from_anthropic(result["message"]))
    if result["type"] == "errored":
        return LineError(STATUSES.get(result["error"]["error"]["type"], 500), json.dumps(result["error"]))
    return NO_RESULT
