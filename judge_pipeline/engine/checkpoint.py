"""`<output>.checkpoint.jsonl`: a header that names the judge, then a line for each judgment, written at once."""

import contextlib
from collections.abc import Iterable, Iterator
from pathlib import Path
from typing import BinaryIO, NamedTuple

import orjson
from filelock import FileLock, Timeout

from judge_pipeline.datasets.cases import Case
from judge_pipeline.errors import RunStopped, UserError
from judge_pipeline.judges.questions import Judgment, Usage
from judge_pipeline.scorers.spec import JudgeSpec
from judge_pipeline.store.migrations import first_format

FORMAT = 2


def checkpoint_path(output: str) -> Path:
    return Path(f"{output}.checkpoint.jsonl")


@contextlib.contextmanager
def sole_writer(output: str) -> Iterator[None]:
    """Keep other processes out. The system drops the lock if this one is killed; locks in one process nest."""
    path = checkpoint_path(output)
    lock = FileLock(f"{path.resolve()}.lock", is_singleton=True, thread_local=False, blocking=False)
    try:
        lock.acquire()
    except Timeout:
        raise UserError(f"Another process is using {path}. Wait for it, or choose another --output.") from None
    try:
        yield
    finally:
        if lock.lock_counter == 1:
            with contextlib.suppress(OSError):  # safe while held: filelock gives up a lock on a deleted file
                Path(lock.lock_file).unlink()
        lock.release()


class Entry(NamedTuple):
    row_id: str
    content_hash: str
    """Of the row that asked for the judgment."""
    judgment: Judgment


class Checkpoint:
    def __init__(self, output: str, judge: JudgeSpec) -> None:
        self.path = checkpoint_path(output)
        self._judge = judge
        self._file: BinaryIO | None = None

    def entries(self, content_hashes: Iterable[str]) -> list[Entry]:
        """The last judgment or failure under each key. Refused if the judge, or a row that was judged, has changed.

        A row that had failed may change: that is how it gets mended.
        """
        try:
            entries = {each.judgment.key: each for each in self._read()}.values()
        except OSError as error:
            raise UserError(f"Cannot read {self.path}: {error.strerror}. Mend that, or move it away.") from None
        present = set(content_hashes) if entries else set()
        present_or_failed = present | {each.content_hash for each in entries if each.judgment.cause}
        if changed := list({each.row_id: 0 for each in entries if each.content_hash not in present_or_failed}):
            more = f" and {len(changed) - 5:,} more" if len(changed) > 5 else ""
            raise UserError(
                f"Cannot resume: row {', '.join(changed[:5])}{more} changed or left the run since {self.path} was "
                "written. Restore the dataset and --sample, or delete the checkpoint to start again."
            )
        return [each for each in entries if each.content_hash in present]

    def append(self, case: Case, judgment: Judgment) -> None:
        line = {"id": case.id, "content_hash": case.content_hash, **judgment._asdict()}
        line["usage"] = judgment.usage._asdict()
        try:
            self._file = self._file or self._open()
            self._file.write(orjson.dumps(line, option=orjson.OPT_APPEND_NEWLINE))
            self._file.flush()
        except OSError as error:
            raise RunStopped(f"Cannot write {self.path}: {error.strerror}.") from None

    def close(self) -> None:
        if self._file:
            with contextlib.suppress(OSError):  # `append` has reported it
                self._file.close()
            self._file = None

    def _read(self) -> Iterator[Entry]:
        """Oldest first. A line torn by a crash is passed over."""
        if not self.path.exists():
            return
        with self.path.open("rb") as file:
            header = file.readline()
            if not header.endswith(b"\n"):
                return
            first_digests = self._read_header(header)
            for line in file:
                with contextlib.suppress(ValueError, TypeError, KeyError, AttributeError):
                    fields = orjson.loads(line)
                    row = fields.pop("id"), fields["content_hash"]
                    if "key" in fields:
                        del fields["content_hash"]
                        yield Entry(*row, Judgment(**fields | {"usage": Usage(**fields["usage"])}))
                    else:
                        yield from (Entry(*row, each) for each in first_format.judgments_in(fields, first_digests))

    def _open(self) -> BinaryIO:
        file = self.path.open("a+b")
        file.seek(0)
        if not file.readline().endswith(b"\n"):
            file.truncate(0)
            file.write(orjson.dumps({"format": FORMAT, "judge": self._judge.model_dump(mode="json")}) + b"\n")
        file.seek(-1, 2)
        if file.read() != b"\n":
            file.write(b"\n")
        return file

    def _read_header(self, line: bytes) -> list[str]:
        """Check the judge. Returns the digests under which lines of format 1 were asked."""
        try:
            header = orjson.loads(line)
            earlier = JudgeSpec.model_validate(header["judge"]) if header["format"] in (1, FORMAT) else None
        except (ValueError, TypeError, KeyError):
            earlier = None
        if earlier is None:
            raise UserError(f"{self.path} is not a checkpoint that this version can read. Upgrade, or move it away.")
        if changed := earlier.as_asked().differences(self._judge.as_asked()):
            raise UserError(
                f"Cannot resume: the judge changed since {self.path} was written: {'; '.join(changed.values())}. "
                "Restore that, or delete the checkpoint to start again."
            )
        return first_format.digests(header["judge"]) if header["format"] == 1 else []
