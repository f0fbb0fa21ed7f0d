"""Showing a provider's own words for an error, without any that it may have echoed from a row or a key."""

import json
import re
from collections.abc import Sequence

from judge_pipeline.datasets.text import storable
from judge_pipeline.environment import secrets
from judge_pipeline.judges.failures import Reason
from judge_pipeline.judges.providers.exchange import Request

MESSAGE = re.compile(r'"(?:message|error|detail)"\s*:\s*("(?:[^"\\]|\\["n/]){1,600}")')
WORD = re.compile(r"\w{4,}|[^\x00-\x7f]|\d+")


def message_in(body: str) -> str:
    found = MESSAGE.search(body)
    return json.loads(found[1], strict=False) if found else ""


def reason_for(message: str, request: Request) -> Reason | None:
    """None if there is no message, or if it holds a whole key or a whole field of the row."""
    lowered, keys = message.lower(), secrets()
    fields = (text.strip().lower() for text in (request.rubric[:20], request.case.task, *request.case.outputs, *keys))
    if not message or any(field and field in lowered for field in fields):
        return None
    # An image's address may hold a signature. Of an embedded image, a server would echo the start.
    addresses = [url.removeprefix("data:image/")[:2000] for url in request.images.values()]
    private = "\n".join([request.material, *addresses, *keys]).lower()
    text = " ".join(storable(message).split()).rstrip(".")
    return Reason(text, frozenset(word for word in WORD.findall(text) if word.lower() in private))


def quote(reason: Reason | None) -> str:
    """What to add to an error's text: the message, unless any word of it may be an echo."""
    return f": {reason.text}" if reason and not reason.suspect else ""


def shared_reason(reasons: Sequence[Reason | None]) -> str:
    """The message that several rows all got. A word is no echo if one of the rows lacks it; the others are left out."""
    known = [reason for reason in reasons if reason]
    if len(known) < 2 or len({reason.text for reason in known}) > 1:
        return ""
    suspect = frozenset.intersection(*(reason.suspect for reason in known))
    return WORD.sub(lambda word: "*" if word[0] in suspect else word[0], known[0].text)
