"""The objects that APIs and eval tools put around a prompt or a reply.

A wrapper is known by several keys together. An object such as `{"answer": 42}` is none, since it may be the answer.
"""

from typing import Any

from judge_pipeline.datasets.conversations.messages import has_role, is_conversation, is_message
from judge_pipeline.datasets.conversations.model import InvalidRow
from judge_pipeline.datasets.conversations.parts import Fields, filled
from judge_pipeline.datasets.formats.cells import decoded

SEVERAL_REPLIES = "A cell holds several replies. Pick one with a dotted path, such as --column output=choices.0"

# The key that holds the content, and keys of which one must stand beside it.
_ENVELOPES = (
    ("body", {"status_code"}),  # OpenAI's batch results
    ("message", {"finish_reason", "index", "done"}),  # a choice of a chat completion; Ollama
    ("text", {"finish_reason"}),  # a choice of a completion
    ("content", {"finishReason", "finish_reason", "safetyRatings"}),  # a candidate of Gemini's
    ("output", {"tokenUsage", "cached", "stopReason"}),  # promptfoo's response; Bedrock's Converse
    ("response", {"modelIdentifier"}),  # Bedrock's evaluations
    ("turns", {"index"}),  # MT-Bench
)
REQUEST_KEYS = ("messages", "contents", "input")


def unwrapped(value: Any, ignored: set[str]) -> Any:
    """What is inside all the wrappers, or the value itself. Their other keys are added to `ignored`."""
    while True:
        if isinstance(value, list) and value and all(_is_reply(item) for item in value):
            if len(value) > 1:
                raise InvalidRow(SEVERAL_REPLIES)
            value = value[0]
        key = _content_key(value)
        if key is None:
            return value
        ignored |= filled(value).keys() - {key}
        value = value[key][0] if key == "turns" and len(value[key]) == 1 else value[key]


def unwrapped_prompt(value: Any, ignored: set[str]) -> Any:
    """Like `unwrapped`, and also for promptfoo's prompt, whose keys could be a classifier's answer."""
    if isinstance(value, dict) and {"raw", "label"} <= value.keys():
        ignored |= value.keys() - {"raw"}
        opened = decoded(value["raw"])
        return opened if is_conversation(opened) else value["raw"]
    return unwrapped(value, ignored)


def messages_key(value: Any) -> str | None:
    """The key under which an object, such as the body of a request, holds a conversation."""
    if not isinstance(value, dict):
        return None
    return next((key for key in REQUEST_KEYS if is_conversation(value.get(key))), None)


def _content_key(value: Any) -> str | None:
    if not isinstance(value, dict) or is_message(value):
        return None
    return _envelope_key(value) or _key_by_content(value)


def _envelope_key(value: Fields) -> str | None:
    for key, beside in _ENVELOPES:
        if key in value and not beside.isdisjoint(value) and _fits(key, value[key]):
            return key
    return None


def _fits(key: str, content: Any) -> bool:
    """Some keys are common in answers too, so their content must be of the kind that the wrapper holds."""
    if key in ("message", "content"):
        return has_role(content)
    if key == "body":
        return _content_key(content) is not None
    return isinstance(content, list) if key == "turns" else True


def _key_by_content(value: Fields) -> str | None:
    for key in ("choices", "candidates"):
        if isinstance(items := value.get(key), list) and items and all(map(_is_reply, items)):
            return key
    if value.get("object") == "response" and isinstance(value.get("output"), list):
        return "output"
    keys = filled(value).keys()
    for key in ("message", "content", "output"):
        if keys == {key} and (has_role(value[key]) or is_conversation(value[key])):
            return key
    return None


def _is_reply(item: Any) -> bool:
    """Whether this is one of the alternatives that an API returns in a list."""
    return _content_key(item) in ("message", "text", "content", "response", "turns")
