"""`<output>.checkpoint.jsonl`: a header that names the judge, then a line for each finished row, written at once."""

import contextlib
from collections.abc import Iterable, Iterator
from pathlib import Path
from typing import BinaryIO

import orjson
from filelock import FileLock, Timeout

from judge_pipeline.errors import RunStopped, UserError
from judge_pipeline.scorers.spec import JudgeSpec
from judge_pipeline.store.records import Outcome

FORMAT = 1


class Checkpoint:
    def __init__(self, output: str) -> None:
        self.path = Path(f"{output}.checkpoint.jsonl")
        self._file: BinaryIO | None = None

    @contextlib.contextmanager
    def claim(self) -> Iterator[None]:
        """Keep other processes out. The system drops the lock if this one is killed; claims in one process nest."""
        lock = FileLock(f"{self.path.resolve()}.lock", is_singleton=True, thread_local=False, blocking=False)
        try:
            lock.acquire()
        except Timeout:
            raise UserError(f"Another process is using {self.path}. Wait for it, or choose another --output.") from None
        try:
            yield
        finally:
            self.close()
            if lock.lock_counter == 1:
                with contextlib.suppress(OSError):  # safe while held: filelock gives up a lock on a deleted file
                    Path(lock.lock_file).unlink()
            lock.release()

    def outcomes(self, judge: JudgeSpec, content_hashes: Iterable[str]) -> list[Outcome]:
        """The last outcome of each text. Refused if the judge changed, or a judged row is no longer in the dataset.

        A row that had failed may change: that is how it gets mended.
        """
        try:
            entries = {outcome.content_hash: (row_id, outcome) for row_id, outcome in self._read(judge)}
        except OSError as error:
            raise UserError(f"Cannot read {self.path}: {error.strerror}. Mend that, or move it away.") from None
        present = set(content_hashes) if entries else set()
        if changed := [
            row_id for key, (row_id, outcome) in entries.items() if key not in present and not outcome.cause
        ]:
            more = f" and {len(changed) - 5:,} more" if len(changed) > 5 else ""
            raise UserError(
                f"Cannot resume: row {', '.join(changed[:5])}{more} changed or left the run since {self.path} was "
                "written. Restore the dataset and --sample, or delete the checkpoint to start again."
            )
        return [outcome for _, outcome in entries.values()]

    def _read(self, judge: JudgeSpec) -> Iterator[tuple[str, Outcome]]:
        """Each row's id and outcome, oldest first. A line torn by a crash is passed over: its row is asked again."""
        if not self.path.exists():
            return
        with self.path.open("rb") as file:
            header = file.readline()
            if header.endswith(b"\n"):
                self._check_header(header, judge)
            for line in file:
                try:
                    fields = orjson.loads(line)
                    entry = fields.pop("id"), Outcome(**fields)
                except (ValueError, TypeError, KeyError, AttributeError):
                    continue
                yield entry

    def append(self, judge: JudgeSpec, row_id: str, outcome: Outcome) -> None:
        try:
            self._file = self._file or self._open(judge)
            self._file.write(orjson.dumps({"id": row_id, **outcome._asdict()}, option=orjson.OPT_APPEND_NEWLINE))
            self._file.flush()
        except OSError as error:
            raise RunStopped(f"Cannot write {self.path}: {error.strerror}.") from None

    def close(self) -> None:
        if self._file:
            with contextlib.suppress(OSError):  # `append` has reported it
                self._file.close()
            self._file = None

    def delete(self) -> None:
        self.path.unlink(missing_ok=True)

    def _open(self, judge: JudgeSpec) -> BinaryIO:
        file = self.path.open("a+b")
        file.seek(0)
        whole, last = 0, b""
        for line in file:
            whole, last = whole + len(last), line
        if not last.endswith(b"\n"):
            if whole and _is_whole(last):
                file.write(b"\n")
            else:
                file.truncate(whole)
                if not whole:
                    file.write(orjson.dumps({"format": FORMAT, "judge": judge.model_dump(mode="json")}) + b"\n")
        return file

    def _check_header(self, line: bytes, judge: JudgeSpec) -> None:
        try:
            header = orjson.loads(line)
            earlier = JudgeSpec.model_validate(header["judge"]) if header["format"] == FORMAT else None
        except (ValueError, TypeError, KeyError):
            earlier = None
        if earlier is None:
            raise UserError(f"{self.path} is not a checkpoint that this version can read. Upgrade, or move it away.")
        if changed := earlier.differences(judge):
            raise UserError(
                f"Cannot resume: the judge changed since {self.path} was written: {'; '.join(changed.values())}. "
                "Restore that, or delete the checkpoint to start again."
            )


def _is_whole(line: bytes) -> bool:
    try:
        orjson.loads(line)
    except ValueError:
        return False
    return True
