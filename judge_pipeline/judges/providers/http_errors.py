"""What an HTTP error means. Status codes mislead, so the error's wording is read first."""

import re
import ssl
from collections.abc import AsyncIterable, Mapping

from judge_pipeline.judges.failures import Cause, JudgeFailure
from judge_pipeline.judges.providers.exchange import Request
from judge_pipeline.judges.providers.limits import retry_after
from judge_pipeline.judges.providers.quoting import message_in, quote, reason_for

LARGEST_REPLY = 4_000_000
"""Bytes, once decompressed."""
# Gemini says "exceeded your current quota" of per-minute limits too, so that phrase is not here.
QUOTA = (
    r"insufficient_quota|credit_balance_exhausted|spend_limit|usage_limit_exceeded|credit balance is too low"
    r"|reached your specified .{0,20}usage limits|insufficient (?:credits|balance)|per day \([tr]pd\)|perday|limit: 0\b"
)
CONTEXT = (
    r"context_length_exceeded|exceed_context_size|contextwindowexceeded|maximum context length|request too large"
    r"|exceeds? (?:the )?(?:\w+ ){0,2}context|(?:prompt|input) is too long|input token count.{0,30}exceeds"
)
CONTENT = (
    r"content.filter|content_?policy|content management policy|flagged (?:by|for)"
    r"|invalid_prompt|reasoning_extraction"
)
KEY = r"invalid_api_key|api_key_invalid|api key not valid|incorrect api key|missing credentials|missing \w+ api key"
MODEL = (
    r"model_not_found|model_decommissioned|(?:invalid|unknown|unsupported) model|not a valid model"
    r"|model\b.{0,80}(?:not found|does not exist)|model identifier is invalid"
)
SCHEMA_TOO_LARGE = r"compiled grammar is too large|too many states for serving"
UNAVAILABLE = {
    r"location is not supported|failed_precondition": "This location or account is not served. Choose another judge",
    r"inference profile": "This model needs an inference profile. Give the profile's id as the model",
}
NO_IMAGES = (
    r"(?:not|n't) (?:\w+ )?(?:support|accept|take)s? (?:\w+ )?"
    r"(?:images?(?! (?:format|type|size))\b|image_url|vision|multi-?modal)"
    r"|(?:image inputs?|images|image_url|image content|vision|multi-?modal)\W{1,2}(?:\w+ ){0,2}(?:not|only) "
    r"(?:supported|enabled|allowed)|not a multi-?modal|support image input|required for image input"
    r"|unknown variant .image_url|content.{0,20} must be a string"
)
_REFUSAL = r"(?:unsupported|not support|n't support|unrecognized|unknown|invalid|not allowed|not permitted|deprecated)"
PARAMETERS = {
    "temperature": rf"{_REFUSAL}.{{0,80}}temperature|temperature.{{0,80}}(?:{_REFUSAL}|must be|only)",
    "max_tokens": r"max_tokens|max_completion_tokens",
    "response_format": r"response_?format|json_schema|json_object|json mode is not enabled"
    rf"|{_REFUSAL}.{{0,40}}(?:schema|structured output)",
    "prompt_cache": r"prompt_cache_(?:options|breakpoint)|cache_control",
    "system_role": r"system role (?:is )?not supported",
}


async def read_bounded(chunks: AsyncIterable[bytes]) -> bytes:
    body = bytearray()
    async for chunk in chunks:
        body += chunk
        if len(body) > LARGEST_REPLY:
            body.clear()  # the failure's traceback keeps this frame alive
            text = f"The reply is over the limit of {LARGEST_REPLY / 1e6:g} MB. Check the server, or lower max_tokens."
            raise JudgeFailure(Cause.TOO_LARGE, text, maybe_billed=True)
    return bytes(body)


def unreachable(error: BaseException) -> JudgeFailure:
    cause = getattr(error, "certificate_error", None) or getattr(error, "os_error", error)  # aiohttp wraps it
    if isinstance(cause, ssl.SSLCertVerificationError):
        text = (
            f"Its certificate is not trusted ({cause.verify_message}). "
            "If it is from your own CA, export SSL_CERT_FILE with the path of that CA's certificate."
        )
        return JudgeFailure(Cause.SETUP, text, sent=False)
    return JudgeFailure(Cause.UNREACHABLE, f"Cannot connect ({type(cause).__name__}).", sent=False)


def classify(status: int, body: str, headers: Mapping[str, str], request: Request) -> JudgeFailure:
    lowered, material = body[:20_000].lower(), request.material.lower()

    def says(pattern: str) -> bool:
        """Words that the server only echoes from the graded text say nothing about the error."""
        return any(match[0] not in material for match in re.finditer(pattern, lowered))

    def failure(cause: Cause, meaning: str, parameter: str = "") -> JudgeFailure:
        reason = reason_for(message_in(body), request)
        text = f"{meaning} (HTTP {status}{quote(reason)})."
        wait = retry_after(headers, lowered)
        return JudgeFailure(
            cause, text, retry_after=wait, parameter=parameter, maybe_billed=status < 300, reason=reason
        )

    if status == 400 and says("json_validate_failed"):  # first, since the rest of this body is the judge's own reply
        cause = Cause.TRUNCATED if says("max completion tokens reached") else Cause.INVALID_REPLY
        return JudgeFailure(cause, "The provider withheld a reply that was not valid JSON.", maybe_billed=True)
    if status == 402 and says("openrouter_in_flight_budget"):
        return failure(Cause.RATE_LIMITED, "The provider is limiting the cost of requests in flight")
    if status == 401 or says(KEY):
        text = f"The provider rejected the API key, or got none (HTTP {status})."
        return JudgeFailure(Cause.KEY, text, maybe_billed=status < 300)
    if status == 402 or says(QUOTA):
        return failure(Cause.QUOTA, "The account is out of credit or quota")
    if status == 413 or says(CONTEXT):
        return failure(Cause.CONTEXT, "The row is too long for the judge")
    if status in (429, 498):
        return failure(Cause.RATE_LIMITED, "The provider is limiting the rate")
    if says(CONTENT):
        return failure(Cause.REFUSED, "The provider refused this content")
    if request.images and says(NO_IMAGES):
        return failure(Cause.IMAGES, "It cannot take images")
    if status == 403:
        return failure(Cause.FORBIDDEN, "The provider denied access")
    if status == 400:
        if says(SCHEMA_TOO_LARGE):
            return failure(Cause.SCHEMA, "The reply's schema is too large for the provider", "response_format")
        for pattern, meaning in UNAVAILABLE.items():
            if says(pattern):
                return failure(Cause.SETUP, meaning)
    if status in (400, 422, 500, 501):
        for parameter, pattern in PARAMETERS.items():
            if says(pattern) and (status < 500 or says(_REFUSAL)):
                return failure(Cause.PARAMETER, f"The provider rejected {parameter}", parameter)
    if status in (404, 405) or 300 <= status < 400 or (status < 500 and says(MODEL)):
        return failure(Cause.MODEL, "The provider does not know this model, or this address")
    if 400 <= status < 500 and status not in (408, 409, 425):
        return failure(Cause.REJECTED, "The provider rejected the request")
    return failure(Cause.PROVIDER_ERROR, "The provider gave an error instead of a reply")
