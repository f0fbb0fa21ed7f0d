"""Errors that a user can act on. Their text names the cause and the fix, and is shown without a traceback."""

from enum import IntEnum


class ExitCode(IntEnum):
    OK = 0
    REGRESSION = 1
    INVALID_DATASET = 1
    USAGE = 2
    INCOMPLETE = 3
    INTERRUPTED = 130


class UserError(Exception):
    """Bad usage, input or configuration. The text reaches logs, so it never quotes graded text or a secret."""

    exit_code = ExitCode.USAGE


class RunStopped(UserError):
    """The run ended before its last row, and can be resumed."""

    exit_code = ExitCode.INCOMPLETE


class RunDeleted(UserError):
    def __init__(self, message: str = "The run was deleted while it ran. Launch it again.") -> None:
        super().__init__(message)
