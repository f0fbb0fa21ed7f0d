"""The entry point: signals, streams and the exit code. It imports no library until it has taken over Ctrl+C."""

import _thread
import gc
import io
import os
import signal
import sys
import time
from types import FrameType

from judge_pipeline.errors import ExitCode, UserError

_interrupts: list[KeyboardInterrupt] = []


class _Stream(io.FileIO):
    """Notes a failed write instead of raising it, whoever prints, so that no paid run ends over a full disk."""

    error: OSError | None = None

    def write(self, data: bytes) -> int:  # type: ignore[override]
        try:
            return super().write(data)
        except OSError as error:
            self.error = None if isinstance(error, BrokenPipeError) else error  # a reader such as `head` may leave
            return len(data)


def invoke(arguments: list[str]) -> int:
    """Run one command, and return its exit code."""
    from judge_pipeline.cli.app import app
    from judge_pipeline.cli.options import Invocation
    from judge_pipeline.reports.terminal import say

    try:
        app(arguments, prog_name="llm-judge", obj=Invocation(arguments))
    except SystemExit as ending:
        if isinstance(getattr(ending.__context__, "__cause__", None), KeyboardInterrupt):
            say("Interrupted.")  # typer ends without a word
        return int(ending.code or 0)
    except UserError as error:
        say(f"Error: {error}")
        return error.exit_code
    except Exception:
        if not _interrupts:  # which some libraries turn into errors of their own
            sys.excepthook(*sys.exc_info())
        return ExitCode.INCOMPLETE  # Python's own code, 1, would tell CI of a regression
    return ExitCode.OK


def main() -> None:
    try:
        sys.unraisablehook = lambda lost: _leave() if lost.exc_value in _interrupts else sys.__unraisablehook__(lost)
        for number in (signal.SIGINT, signal.SIGTERM):
            signal.signal(number, _interrupt)
        gc.set_threshold(500_000, 20, 100)  # by default, a third of the time spent importing goes to collections
        stdout, _ = _guard("stdout"), _guard("stderr")
        code = invoke(sys.argv[1:])
        sys.stdout.flush()
        for number in (signal.SIGINT, signal.SIGTERM):
            signal.signal(number, _leave)
    except KeyboardInterrupt:
        _leave()
    if _interrupts and code != ExitCode.INTERRUPTED:
        _leave()
    if stdout.error:
        print(f"Error: Cannot print the results: {stdout.error.strerror}. Send stdout elsewhere.", file=sys.stderr)
        code = ExitCode.INCOMPLETE if code < ExitCode.USAGE else code
    gc.freeze()  # or exiting walks every object of every library
    sys.exit(code)


def _guard(name: str) -> _Stream:
    old = getattr(sys, name)  # None if it was closed, and then every write must fail
    raw = _Stream(old.fileno() if old else os.open(os.devnull, os.O_RDONLY), "w", closefd=False)
    buffer: io.BufferedWriter[io.FileIO] = io.BufferedWriter(raw)
    setattr(sys, name, io.TextIOWrapper(buffer, old and old.encoding, "backslashreplace", line_buffering=True))
    return raw


def _interrupt(number: int, frame: FrameType | None) -> None:
    """Raise KeyboardInterrupt, so that a run can tidy up. Where that cannot work, end the process at once."""
    while frame:
        if frame.f_code.co_filename.startswith("<frozen importlib"):
            _leave()
        frame = frame.f_back
    _interrupts.append(error := KeyboardInterrupt())
    _thread.start_new_thread(_leave_if_swallowed, (error,))  # `threading` takes locks that the frame may hold
    raise error


def _leave_if_swallowed(error: KeyboardInterrupt) -> None:
    import traceback

    time.sleep(0.5)
    reached = {frame.f_globals.get("__name__", "") for frame, _ in traceback.walk_tb(error.__traceback__)}
    if not any(name.startswith("judge_pipeline.") for name in reached - {__name__}):
        _leave()


def _leave(*_: object) -> None:
    try:
        os.write(2, b"Interrupted.\n")
    finally:
        os._exit(ExitCode.INTERRUPTED)
