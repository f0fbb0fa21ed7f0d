"""The batch mode of the Gemini API, with an uploaded file of native requests."""

import json
from collections.abc import Iterator, Mapping, Sequence
from typing import Any

from judge_pipeline.judges.batches.client import Client, reply_in, understood
from judge_pipeline.judges.batches.protocol import NO_RESULT, Job, LineError, LineResult, Sought
from judge_pipeline.judges.providers.hosted.native_replies import from_gemini

ENDED = ("SUCCEEDED", "FAILED", "CANCELLED", "EXPIRED")
STATUSES = {3: 400, 5: 404, 7: 403, 8: 429, 9: 400, 16: 401}
"""HTTP's, by gRPC's. An error may have either."""
CANCELLED = 1


class GeminiBatches:
    def __init__(self, client: Client, model: str) -> None:
        self._client, self._model = client, model

    def line(self, name: str, key: str, body: object) -> dict[str, Any]:
        return {"key": key, "request": body}

    @understood()
    def upload(self, name: str, lines: Sequence[bytes]) -> str:
        content = b"\n".join(lines) + b"\n"
        start = {
            "X-Goog-Upload-Protocol": "resumable",
            "X-Goog-Upload-Command": "start",
            "X-Goog-Upload-Header-Content-Length": str(len(content)),
            "X-Goog-Upload-Header-Content-Type": "application/jsonl",
        }
        begun = self._client.send("POST", "/upload/v1beta/files", headers=start, json={"file": {"displayName": name}})
        finish = {"X-Goog-Upload-Command": "upload, finalize", "X-Goog-Upload-Offset": "0"}
        uploaded = self._client.json(
            "POST", begun.headers["x-goog-upload-url"], tries=1, headers=finish, content=content
        )
        return str(uploaded["file"]["name"])

    @understood()
    def create(self, name: str, file_id: str, lines: Sequence[bytes], headers: Mapping[str, str]) -> Job:
        body = {"batch": {"displayName": name, "inputConfig": {"fileName": file_id}}}
        return _job(self._client.json("POST", f"/v1beta/models/{self._model}:batchGenerateContent", tries=1, json=body))

    @understood()
    def find(self, sought: Sought) -> Job | None:
        batches = self._listed("/v1beta/batches", "operations")
        found = next((each for each in batches if each["metadata"].get("displayName") == sought.name), None)
        return self.job(found["name"]) if found else None

    @understood()
    def job(self, job_id: str) -> Job:
        return _job(self._client.json("GET", f"/v1beta/{job_id}"))

    def results(self, job: Job) -> Iterator[tuple[str, LineResult]]:
        for file_id in job.files:
            with understood():
                lines = self._client.lines(f"/download/v1beta/{file_id}:download", params={"alt": "media"})
                yield from ((each["key"], _result(each)) for each in lines)

    def cancel(self, job_id: str) -> None:
        self._client.send("POST", f"/v1beta/{job_id}:cancel")

    @understood()
    def uploads_named(self, name: str) -> list[str]:
        return [each["name"] for each in self._listed("/v1beta/files", "files") if each.get("displayName") == name]

    def delete_file(self, file_id: str) -> None:
        self._client.delete(f"/v1beta/{file_id}")

    def delete_results(self, job: Job) -> None:
        for file_id in job.files:
            self.delete_file(file_id)

    def _listed(self, path: str, field: str) -> Iterator[Any]:
        query: dict[str, Any] = {"pageSize": 100}
        while True:
            page = self._client.json("GET", path, params=query)
            yield from page.get(field, [])
            if not page.get("nextPageToken"):
                return
            query["pageToken"] = page["nextPageToken"]


def _job(operation: Any) -> Job:
    batch = operation["metadata"]
    state = batch.get("state", "").rpartition("_")[2]  # after JOB_STATE_ or BATCH_STATE_
    file_id = (batch.get("output") or operation.get("response") or {}).get("responsesFile")
    return Job(
        id=operation["name"],
        ended=state in ENDED,
        cancelled=state in ("CANCELLING", "CANCELLED"),
        answered=int((batch.get("batchStats") or {}).get("successfulRequestCount", 0)),
        rejection=json.dumps({"error": operation.get("error", {})}) if state == "FAILED" else "",
        files=(file_id,) if file_id else (),
    )


def _result(line: Any) -> LineResult:
    if "response" in line:
        return reply_in(from_gemini(line["response"]))
    error = line.get("error") or line.get("status") or {}
    if (code := error.get("code", 500)) == CANCELLED:
        return NO_RESULT
    return LineError(code if code >= 400 else STATUSES.get(code, 500), json.dumps({"error": error}))
