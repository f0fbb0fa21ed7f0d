"""What the batch APIs have in common."""

from collections.abc import Collection, Iterator, Mapping, Sequence
from typing import Any, NamedTuple, Protocol

from judge_pipeline.judges.providers.exchange import Reply

CLOCKS_DIFFER_BY = 86_400
"""The most seconds by which the store's clock may be ahead of the provider's, when a batch is looked for by its age."""


class Job(NamedTuple):
    """A batch as its provider sees it."""

    id: str
    ended: bool = False
    cancelled: bool = False
    """From the moment that somebody asks for it."""
    answered: int = 0
    rejection: str = ""
    """The provider's error as JSON, if it has refused the whole batch."""
    files: tuple[str, ...] = ()
    """Those that hold its results."""


class LineError(NamedTuple):
    """What a direct call would have got in place of a reply."""

    status: int
    body: str


LineResult = Reply | LineError
NO_RESULT = LineError(408, "")
"""That of a line which the batch did not get to, before it expired or was cancelled."""


class Sought(NamedTuple):
    """What is known of a batch whose id never came back."""

    name: str
    lines: int
    since: float
    not_among: Collection[str]
    """The ids of batches that are known to be others."""


class BatchApi(Protocol):
    """Every method raises `JudgeFailure`. `name` is our own for the batch, and `key` a question's."""

    def line(self, name: str, key: str, body: object) -> dict[str, Any]: ...

    def upload(self, name: str, lines: Sequence[bytes]) -> str:
        """Returns the file's id, which is empty where there is no such step. It is tried once."""

    def create(self, name: str, file_id: str, lines: Sequence[bytes], headers: Mapping[str, str]) -> Job:
        """Buy the batch. It is tried once, since no provider can tell a repeat from another batch."""

    def find(self, sought: Sought) -> Job | None:
        """None if there is no such batch. A job without an id stands for one that may yet turn out to be it."""

    def job(self, job_id: str) -> Job: ...

    def results(self, job: Job) -> Iterator[tuple[str, LineResult]]:
        """By key, in any order."""

    def cancel(self, job_id: str) -> None: ...

    def uploads_named(self, name: str) -> list[str]: ...

    def delete_file(self, file_id: str) -> None: ...

    def delete_results(self, job: Job) -> None: ...
