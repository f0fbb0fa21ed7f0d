"""Messages as turns: OpenAI chat and Responses, Anthropic, Gemini, LangChain, ShareGPT, Azure and OpenTelemetry."""

from itertools import groupby
from typing import Any

from judge_pipeline.datasets.conversations.model import InvalidRow, Part, PartKind, Speaker, Turn
from judge_pipeline.datasets.conversations.parts import (
    CALL_TYPES,
    RESULT_TYPES,
    THINKING_TYPES,
    Fields,
    PartReader,
    filled,
    take,
)
from judge_pipeline.datasets.conversations.roles import BLANK_ROLE, SPEAKERS, cleaned, speaker_of
from judge_pipeline.datasets.formats.cells import as_list
from judge_pipeline.datasets.text import as_text

_LANGCHAIN_TYPES = ("system", "human", "ai", "tool", "function")
_CALLS = ("tool_calls", "toolCalls", "function_call", "invalid_tool_calls", "tools_called")
_BODIES = ("content", "parts", "refusal", *_CALLS)


def is_message(value: Any) -> bool:
    """Whether this is a message of a known role, or an item of OpenAI's Responses."""
    if not isinstance(value, dict):
        return False
    role, _ = _role_and_fields(value)
    if role:
        return role.lower() in SPEAKERS
    is_call = value.get("type") in (*CALL_TYPES, *RESULT_TYPES)
    return is_call and bool(value.get("call_id"))


def has_role(value: Any) -> bool:
    """Whether this has a message's shape, whatever its role."""
    return isinstance(value, dict) and bool(_role_and_fields(value)[0])


def is_conversation(value: Any) -> bool:
    if not isinstance(value, list) or not value:
        return False
    return any(map(is_message, value)) or all(map(has_role, value))


def read_messages(messages: list[Any], reader: PartReader) -> list[Turn]:
    reader.restart_numbering()
    turns: list[Turn] = []
    for place, message in enumerate(messages, 1):
        thoughts = reader.thoughts_left_out
        found = _turns(message, reader)
        only_thought = reader.thoughts_left_out > thoughts and not found[0].parts
        if not only_thought or place == len(messages):
            turns += found
    return turns


def reply(value: Any, reader: PartReader) -> Turn:
    """An assistant's turn, from its content alone."""
    return Turn(Speaker.ASSISTANT, "assistant", tuple(reader.without_leading_thought(reader.content(value))))


def _role_and_fields(message: Fields) -> tuple[str, Fields]:
    """The role, which is empty if this is no message, and a copy of the other keys."""
    kind = cleaned(message["type"].strip()).lower() if isinstance(message.get("type"), str) else None
    if kind == "constructor" and isinstance(message.get("kwargs"), dict) and isinstance(message.get("id"), list):
        kind = as_text(message["id"][-1:]).strip('[]"').removesuffix("Chunk").removesuffix("Message").lower()
        message = _inner(message, "kwargs")
    elif kind in _LANGCHAIN_TYPES and isinstance(message.get("data"), dict) and "content" in message["data"]:
        message = _inner(message, "data")
    fields = filled(message)
    has_body = any(key in message for key in _BODIES)
    if "role" in fields and has_body:
        if kind in ("message", "chat", *_LANGCHAIN_TYPES):
            fields.pop("type", None)
        return cleaned(as_text(fields.pop("role"))), fields
    if "from" in fields and "value" in message:
        return cleaned(as_text(fields.pop("from"))), fields
    if kind in _LANGCHAIN_TYPES and "content" in message:
        fields.pop("type", None)
        return str(kind), fields
    if isinstance(message.get("parts"), list) and fields.keys() == {"parts"}:  # Gemini's role is optional
        return "user", fields
    return "", fields


def _inner(message: Fields, key: str) -> Fields:
    """The fields of a message that LangChain serialised, with anything unknown that stands around them."""
    outer = {name: value for name, value in message.items() if name not in (key, "lc", "type", "id")}
    inner: Fields = message[key]
    return inner | {"outer": outer}


def _turns(message: Any, reader: PartReader) -> list[Turn]:
    role, fields = _role_and_fields(message) if isinstance(message, dict) else ("", {})
    if not role:
        if fields and message.keys() & {"role", "from"} and not fields.keys() & {"role", "from", "type"}:
            raise InvalidRow(BLANK_ROLE)
        return [_item(message, reader)]
    speaker = speaker_of(role)
    if speaker is Speaker.TOOL and not _holds_results(fields):
        return [Turn(speaker, role, (reader.result(fields),))]
    if speaker is Speaker.TOOL:
        call_id = take(fields, "tool_call_id")  # Azure has it on the message, and not on the part
        for key in fields.keys() & {"content", "parts"} if call_id else ():
            fields[key] = [{"tool_call_id": call_id} | part if _is_result(part) else part for part in fields[key]]
    name = as_text(take(fields, "name"))
    if role == "function_call":
        parts = reader.call(take(fields, "value", "content")) + reader.rest(fields)
    else:
        parts = _parts(fields, speaker, reader)
    if speaker is Speaker.OTHER and any(part.kind is PartKind.CALL for part in parts):
        speaker = Speaker.ASSISTANT  # an agent under a name of its own, such as `planner`
    if speaker is not Speaker.USER or not parts:
        return [Turn(speaker, role, tuple(parts), name)]
    # Anthropic and Gemini send a tool's result in a user's message, though no user spoke.
    return [
        Turn(Speaker.TOOL, "tool", tuple(run), name) if is_result else Turn(speaker, role, tuple(run), name)
        for is_result, run in groupby(parts, lambda part: part.kind is PartKind.RESULT)
    ]


def _parts(fields: Fields, speaker: Speaker, reader: PartReader) -> list[Part]:
    extra = filled(fields.pop("additional_kwargs")) if isinstance(fields.get("additional_kwargs"), dict) else {}
    parts: list[Part] = []
    for each in (fields, extra):
        for key in ("reasoning_content", "reasoning", "reasoning_details", "thinking", "thinking_blocks"):
            if key in each:
                parts += reader.thinking(each.pop(key))
    content = reader.content(take(fields, "content", "parts", "value"))
    parts += reader.without_leading_thought(content) if speaker is Speaker.ASSISTANT else content
    if not (fields or extra):  # as in most messages
        return parts
    parts += map(reader.image, as_list(take(fields, "images")))
    for each in (fields, extra):
        parts += reader.marked(PartKind.REFUSAL, take(each, "refusal"))
        for key in _CALLS:
            earlier = set(parts) if key in each else set()
            for call in as_list(take(each, key)):
                parts += reader.call(call, earlier)
    passages = [as_text(item) for key in ("context", "retrieval_context") for item in as_list(take(fields, key))]
    parts += [Part(PartKind.CONTEXT, passage) for passage in dict.fromkeys(passages) if passage]
    return parts + reader.rest(fields) + reader.rest(extra)


def _item(item: Any, reader: PartReader) -> Turn:
    """Something without a role: an item of OpenAI's Responses, or anything else among messages."""
    kind = as_text(item.get("type")) if isinstance(item, dict) else ""
    if kind in (*CALL_TYPES, *THINKING_TYPES):
        return Turn(Speaker.ASSISTANT, "assistant", tuple(reader.content(item)))
    if kind in RESULT_TYPES:
        return Turn(Speaker.TOOL, "tool", tuple(reader.content(item)))
    if kind.endswith("_call_output"):
        return Turn(Speaker.TOOL, "tool", (reader.result(filled(item)),))
    if kind == "image_generation_call" and item.get("result"):
        fields = filled(item)
        return Turn(Speaker.ASSISTANT, "assistant", (reader.image(fields.pop("result")), *reader.rest(fields)))
    if kind.endswith("_call"):
        return Turn(Speaker.ASSISTANT, "assistant", tuple(reader.rest(filled(item))))
    return Turn(Speaker.TOOL, "item", (Part(PartKind.UNKNOWN, as_text(item)),))


def _holds_results(fields: Fields) -> bool:
    """Whether a tool's message wraps its results in parts, where most formats give the result itself."""
    bodies = [fields[key] for key in fields.keys() & {"content", "parts"}]
    return bool(bodies) and all(isinstance(body, list) and any(map(_is_result, body)) for body in bodies)


def _is_result(part: Any) -> bool:
    if not isinstance(part, dict):
        return False
    return part.get("type") in RESULT_TYPES or bool(part.get("functionResponse") or part.get("function_response"))
