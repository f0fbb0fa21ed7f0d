"""What a provider's headers say about its rate limits."""

import re
import time
from collections.abc import Iterator, Mapping
from dataclasses import dataclass
from datetime import datetime
from email.utils import parsedate_to_datetime

UNITS = {"ms": 0.001, "s": 1, "m": 60, "h": 3600, "": 1}
DURATION = re.compile(r"(\d+(?:\.\d+)?)(ms|s|m|h|)")
HEADERS = {
    "x-ratelimit-{}-requests": "requests",
    "x-ratelimit-{}-tokens": "tokens",
    "anthropic-ratelimit-requests-{}": "requests",
    "anthropic-ratelimit-tokens-{}": "tokens",
    "anthropic-ratelimit-input-tokens-{}": "input_tokens",
    "anthropic-ratelimit-output-tokens-{}": "output_tokens",
}
NAMES = [(unit, *map(name.format, ("limit", "remaining", "reset"))) for name, unit in HEADERS.items()]


@dataclass(frozen=True)
class Allowance:
    unit: str
    limit: float
    remaining: float
    reset: float
    """Seconds until `remaining` is back at `limit`."""


def allowances(headers: Mapping[str, str]) -> Iterator[Allowance]:
    for unit, limit_name, remaining_name, reset_name in NAMES:
        if (remaining := headers.get(remaining_name)) is None:
            continue
        limit, reset = headers.get(limit_name, ""), seconds(headers.get(reset_name, ""))
        if limit.isdecimal() and remaining.isdecimal() and reset:
            yield Allowance(unit, float(limit), float(remaining), reset)


def retry_after(headers: Mapping[str, str], body: str) -> float | None:
    if milliseconds := headers.get("retry-after-ms"):
        return seconds(f"{milliseconds}ms")
    in_body = re.search(r"(?:retrydelay\W+|(?:try again|retry) in )(\d[\d.hms]*s)", body)
    return seconds(headers.get("retry-after") or (in_body[1] if in_body else ""))


def seconds(text: str) -> float | None:
    """A wait written as `20`, `6m0s`, an RFC 3339 time or an HTTP date."""
    if re.fullmatch(r"\d[\d.hms]*", text):
        return sum(float(number) * UNITS[unit] for number, unit in DURATION.findall(text))
    try:
        moment = datetime.fromisoformat(text) if text[:1].isdigit() else parsedate_to_datetime(text)
    except ValueError:
        return None
    return max(0.0, moment.timestamp() - time.time())
