"""The ways in which asking the judge goes wrong."""

from enum import StrEnum
from typing import NamedTuple


class Cause(StrEnum):
    # These fail one row.
    INVALID_REPLY = "invalid_reply"
    AMBIGUOUS = "ambiguous_reply"
    TRUNCATED = "truncated"
    REFUSED = "refused"
    CONTEXT = "context_exceeded"
    REJECTED = "request_rejected"
    TOO_LARGE = "reply_too_large"
    SCORER = "scorer_failed"
    # These are retried.
    RATE_LIMITED = "rate_limited"
    PROVIDER_ERROR = "provider_error"
    TIMEOUT = "timeout"
    UNREACHABLE = "unreachable"
    # This fails one row, as a firewall's or a moderator's does, or stops the run if the key has never worked.
    FORBIDDEN = "forbidden"
    # These change the request for the rest of the run.
    PARAMETER = "parameter_rejected"
    SCHEMA = "schema_too_large"
    # These stop the run.
    KEY = "key_rejected"
    MODEL = "model_rejected"
    IMAGES = "images_rejected"
    IMAGE_URLS = "image_urls_rejected"
    SETUP = "bad_setup"
    QUOTA = "out_of_quota"
    STOPPED = "run_stopped"


class Reason(NamedTuple):
    """A provider's own message. It is shown only through `providers/quoting.py`, and never stored."""

    text: str
    suspect: frozenset[str]
    """Its words that the row or a key has too."""


class JudgeFailure(Exception):
    """A request or a row failed. The text is safe to store and print: it holds no key and no graded text."""

    def __init__(
        self,
        cause: Cause,
        message: str,
        *,
        retry_after: float | None = None,
        parameter: str = "",
        maybe_billed: bool = False,
        sent: bool = True,
        reason: Reason | None = None,
    ) -> None:
        super().__init__(message)
        self.cause = cause
        self.retry_after = retry_after
        self.parameter = parameter
        self.reason = reason
        self.maybe_billed = maybe_billed
        """The provider may have charged for the request, though no usable bill came back."""
        self.sent = sent
        """False if the request never reached the provider, and so is no call."""


def stopped() -> JudgeFailure:
    return JudgeFailure(Cause.STOPPED, "The run stopped before this row was finished.")
