"""The batch API of OpenAI, which is Azure's too."""

import json
import time
from collections.abc import Iterator, Mapping, Sequence
from itertools import takewhile
from typing import Any

from judge_pipeline.judges.batches.client import Client, reply_in, understood
from judge_pipeline.judges.batches.protocol import CLOCKS_DIFFER_BY, NO_RESULT, Job, LineError, LineResult, Sought

ENDPOINT = "/v1/chat/completions"
ENDED = ("completed", "failed", "expired", "cancelled")
NAME = "llm_judge_batch"
"""The key of our own name for the batch, in its metadata."""
LONGEST_IMPORT = 600
"""Seconds. Azure takes a batch only once it has processed the file."""


class OpenAIBatches:
    def __init__(self, client: Client) -> None:
        self._client = client

    def line(self, name: str, key: str, body: object) -> dict[str, Any]:
        return {"custom_id": key, "method": "POST", "url": ENDPOINT, "body": body}

    @understood()
    def upload(self, name: str, lines: Sequence[bytes]) -> str:
        content = {"file": (f"{name}.jsonl", b"\n".join(lines) + b"\n", "application/jsonl")}
        file = self._client.json("POST", "/files", tries=1, data={"purpose": "batch"}, files=content)
        deadline = time.monotonic() + LONGEST_IMPORT
        while file.get("status") in ("pending", "running") and time.monotonic() < deadline:
            file = self._client.json("GET", f"/files/{file['id']}")
            time.sleep(file["status"] in ("pending", "running"))
        return str(file["id"])

    @understood()
    def create(self, name: str, file_id: str, lines: Sequence[bytes], headers: Mapping[str, str]) -> Job:
        body = {"input_file_id": file_id, "endpoint": ENDPOINT, "completion_window": "24h", "metadata": {NAME: name}}
        return _job(self._client.json("POST", "/batches", tries=1, json=body))

    @understood()
    def find(self, sought: Sought) -> Job | None:
        recent = takewhile(lambda each: each["created_at"] > sought.since - CLOCKS_DIFFER_BY, self._listed("/batches"))
        return next((_job(each) for each in recent if (each.get("metadata") or {}).get(NAME) == sought.name), None)

    @understood()
    def job(self, job_id: str) -> Job:
        return _job(self._client.json("GET", f"/batches/{job_id}"))

    def results(self, job: Job) -> Iterator[tuple[str, LineResult]]:
        for file_id in job.files:
            with understood():
                yield from (
                    (each["custom_id"], _result(each)) for each in self._client.lines(f"/files/{file_id}/content")
                )

    def cancel(self, job_id: str) -> None:
        self._client.send("POST", f"/batches/{job_id}/cancel")

    @understood()
    def uploads_named(self, name: str) -> list[str]:
        return [each["id"] for each in self._listed("/files", purpose="batch") if each["filename"] == f"{name}.jsonl"]

    def delete_file(self, file_id: str) -> None:
        self._client.delete(f"/files/{file_id}")

    def delete_results(self, job: Job) -> None:
        for file_id in job.files:
            self.delete_file(file_id)

    def _listed(self, path: str, **query: str) -> Iterator[Any]:
        """Newest first."""
        while True:
            page = self._client.json("GET", path, params={"limit": 100, **query})
            yield from page["data"]
            if not (page.get("has_more") and page["data"]):
                return
            query["after"] = page["data"][-1]["id"]


def _job(batch: Any) -> Job:
    status, errors = batch["status"], (batch.get("errors") or {}).get("data") or [{}]
    return Job(
        id=batch["id"],
        ended=status in ENDED,
        cancelled=status in ("cancelling", "cancelled"),
        answered=(batch.get("request_counts") or {}).get("completed") or 0,
        rejection=json.dumps({"error": errors[0]}) if status == "failed" else "",
        files=tuple(filter(None, (batch.get("output_file_id"), batch.get("error_file_id")))),
    )


def _result(line: Any) -> LineResult:
    response, error = line.get("response") or {}, line.get("error") or {}
    if response.get("status_code") == 200:
        return reply_in(response["body"])
    if error.get("code") in ("batch_expired", "batch_cancelled"):
        return NO_RESULT
    return LineError(response.get("status_code") or 500, json.dumps(response.get("body") or {"error": error}))
