"""The content of a message, in any format, as parts.

A reader takes the keys that it knows out of a copy of each object. What is left over is shown to the judge as JSON,
unless it is known bookkeeping, so a new key in some format is never lost.
"""

import re
from collections.abc import Iterable
from hashlib import sha256
from typing import Any

from judge_pipeline.datasets.conversations.images import NOT_AN_IMAGE, beside_image, image_url
from judge_pipeline.datasets.conversations.model import InvalidRow, Part, PartKind, as_lines
from judge_pipeline.datasets.formats.cells import decoded, is_empty
from judge_pipeline.datasets.text import as_text, is_blank, well_formed

Fields = dict[str, Any]

BOOKKEEPING = frozenset(
    {
        *("id", "index", "object", "run_id", "thread_id", "message_id", "uuid", "weight", "example"),
        *("created", "created_at", "createdAt", "timestamp", "tstamp", "model", "provider", "cache_control"),
        *("usage", "usage_metadata", "response_metadata", "token_len", "num_tokens", "logprobs"),
        *("finish_reason", "finishReason", "stop_reason", "stop_sequence"),
        *("signature", "thoughtSignature", "thought_signature", "encrypted_content"),
    }
)
"""Keys that say how a message was made, and nothing of what it says. Some would tell the judge who wrote it."""

TEXT_TYPES = ("text", "input_text", "output_text", "summary_text", "reasoning_text")
THINKING_TYPES = ("thinking", "reasoning", "redacted_thinking")
CALL_TYPES = ("tool_use", "server_tool_use", "tool_call", "tool-call", "function_call", "custom_tool_call")
RESULT_TYPES = ("tool_result", "tool-result", "tool_call_response", "function_call_output", "custom_tool_call_output")
IMAGE_TYPES = ("image", "image_url", "input_image", "image_file", "computer_screenshot", "blob", "uri")
MEDIA_TYPES = ("audio", "input_audio", "audio_url", "video", "video_url", "file", "input_file")

# Gemini and Bedrock name a part by its key, and not by a type.
_CALL_KEYS = ("functionCall", "function_call", "toolUse")
_RESULT_KEYS = ("functionResponse", "function_response", "toolResult")
_IMAGE_KEYS = ("inlineData", "inline_data", "fileData", "file_data")
_PART_BOOKKEEPING = {"token_len", "thoughtSignature", "thought_signature", "cache_control"}
_CALL_IDS = ("tool_call_id", "call_id", "tool_use_id", "toolCallId", "toolUseId", "id")
_THINK_BLOCK = re.compile(r"\s*<think>(.*?)(?:</think>\s*|\Z)", re.DOTALL)
_MARKER = re.compile(r"^(?=\[(?:tool call|tool result)(?: \d+)?\] )", re.MULTILINE)


def filled(fields: Fields) -> Fields:
    """A copy without the empty values. Parquet gives each object every key that any of its kind has."""
    return {key: value for key, value in fields.items() if not is_empty(value)}


def take(fields: Fields, *keys: str) -> Any:
    """Remove and return the value of the first of these keys that is there."""
    for key in keys:
        if key in fields:
            return fields.pop(key)
    return None


class PartReader:
    """Reads the content of one row, and notes the images that it meets and all that it leaves out."""

    def __init__(self, keep_thinking: bool) -> None:
        self.images: dict[str, str] = {}
        self.ignored: set[str] = set()
        self.thoughts_left_out = 0
        self._keep_thinking = keep_thinking
        self.restart_numbering()

    def restart_numbering(self) -> None:
        self._calls = 0
        self._numbers: dict[str, int] = {}

    def content(self, value: Any) -> list[Part]:
        """A text, one part, or a list of either."""
        if isinstance(value, list):
            return [part for item in value for part in self.content(item)]
        if isinstance(value, dict):
            return self._part(value)
        text = as_text(value)
        if "[tool " in text:  # a call that is only written out must not pass for one that was made
            return [Part(PartKind.TEXT, _MARKER.sub(r"\\", text), made_of=(text,))]
        return [Part(PartKind.TEXT, text)] if text else []

    def without_think_block(self, text: str) -> str:
        """A block that is never closed runs to the end: the model was cut off before it answered."""
        if self._keep_thinking or not (block := _THINK_BLOCK.match(text)):
            return text
        self.thoughts_left_out += 1
        return text[block.end() :]

    def without_leading_thought(self, parts: list[Part]) -> list[Part]:
        """An assistant's content, without the <think> block that it opens with."""
        if not parts or parts[0].kind is not PartKind.TEXT:
            return parts
        text = self.without_think_block(parts[0].text)
        if text == parts[0].text:
            return parts
        written = tuple(_THINK_BLOCK.sub("", each, count=1) for each in parts[0].originals())
        return [Part(PartKind.TEXT, text, made_of=written), *parts[1:]] if text else parts[1:]

    def thinking(self, value: Any) -> list[Part]:
        if self._keep_thinking:
            return self.marked(PartKind.THINKING, value)
        self.thoughts_left_out += 1
        return []

    def marked(self, kind: PartKind, value: Any) -> list[Part]:
        parts = self.content(value)
        text = as_lines(parts)
        return [] if is_blank(text) else [Part(kind, text, made_of=tuple(parts))]

    def image(self, value: Any) -> Part:
        """An image is named by its hash, so the text that stands for it differs whenever the image does."""
        url = well_formed(image_url(value))
        name = sha256(url.encode()).hexdigest()[:16]
        self.images[name] = url
        return Part(PartKind.IMAGE, name)

    def call(self, value: Any, earlier: Iterable[Part] = ()) -> list[Part]:
        """A tool call. LangChain repeats a message's calls in several places, so one in `earlier` is passed over."""
        if not isinstance(value, dict):
            return [Part(PartKind.CALL, as_text(value))]
        fields = filled(value)
        fields.pop("type", None)
        for key in ("tool_call", "function", "custom"):
            if isinstance(fields.get(key), dict) and not fields[key].keys() & fields.keys():
                fields |= filled(fields.pop(key))
                fields.pop("type", None)
        call_id = as_text(take(fields, *_CALL_IDS))
        name = as_text(take(fields, "name", "toolName"))
        arguments = as_text(decoded(take(fields, "arguments", "args", "input", "inputParameters", "input_parameters")))
        arguments = "" if arguments == "{}" else arguments
        text = f"{name}({arguments})"
        if Part(PartKind.CALL, text, self._numbers.get(call_id, 0)) in earlier:
            return self.rest(fields)
        self._calls += 1
        if call_id:
            self._numbers[call_id] = self._calls
        return [Part(PartKind.CALL, text, self._calls, (name, arguments)), *self.rest(fields)]

    def result(self, fields: Fields) -> Part:
        """A tool's result, with whatever else its object holds."""
        fields.pop("type", None)
        number = self._numbers.get(as_text(take(fields, *_CALL_IDS)), 0)
        name = as_text(take(fields, "name", "toolName"))
        if as_text(fields.get("is_error")) == "false":
            del fields["is_error"]
        value = take(fields, "content", "output", "response", "result", "tool_result", "value", "parts")
        items = value if isinstance(value, list) else [value]
        parts = self.content(items if any(map(_is_result_part, items)) else as_text(value)) + self.rest(fields)
        text = as_lines(parts)
        return Part(PartKind.RESULT, f"{name}: {text}" if name else text, number, (name, *parts))

    def rest(self, fields: Fields) -> list[Part]:
        """The keys that no reader took, as JSON."""
        if fields.get("status") in ("completed", "success"):
            del fields["status"]
        self.ignored |= fields.keys() & BOOKKEEPING
        unknown = {key: value for key, value in fields.items() if key not in BOOKKEEPING}
        return [Part(PartKind.UNKNOWN, as_text(unknown))] if unknown else []

    def _part(self, value: Fields) -> list[Part]:
        fields = filled(value)
        kind = fields.pop("type", None)
        source = fields.get("source")
        if kind in THINKING_TYPES or (as_text(fields.get("thought")) == "true" and "text" in fields):
            fields.pop("thought", None)
            texts = [take(fields, key) for key in ("thinking", "reasoning", "summary", "text", "content", "value")]
            if not self._keep_thinking or kind == "redacted_thinking":
                self.thoughts_left_out += 1
                return []
            return self.thinking(texts) + self.rest(fields)
        if kind in CALL_TYPES:
            return self.call(fields)
        if kind in RESULT_TYPES:
            return [self.result(fields)]
        if kind == "refusal":
            return self.marked(PartKind.REFUSAL, take(fields, "refusal", "text")) + self.rest(fields)
        if kind in IMAGE_TYPES or (kind is None and fields.keys() & _IMAGE_KEYS):
            return [self.image(fields), *self.rest(beside_image(fields))]
        if kind in MEDIA_TYPES or (isinstance(source, dict) and source.get("type") == "base64"):
            raise InvalidRow(NOT_AN_IMAGE)
        if kind in TEXT_TYPES:
            return self.content(take(fields, "text", "value", "content")) + self.rest(fields)
        if kind is None:
            return self._untyped_part(fields, value)
        return [Part(PartKind.UNKNOWN, as_text(value))]

    def _untyped_part(self, fields: Fields, whole: Fields) -> list[Part]:
        for key, inner in fields.items():
            if key in (*_CALL_KEYS, *_RESULT_KEYS) and isinstance(inner, dict):
                del fields[key]
                parts = self.call(inner) if key in _CALL_KEYS else [self.result(filled(inner))]
                return parts + self.rest(fields)
        said = fields.keys() - _PART_BOOKKEEPING  # any other key may belong to an answer in JSON
        if said in ({"text"}, {"content"}, {"answer"}, {"value"}) or (not said and "text" in whole):
            return self.content(take(fields, *said)) + self.rest(fields)
        return [Part(PartKind.UNKNOWN, as_text(whole))]


def _is_result_part(item: Any) -> bool:
    """A tool returns any data, which is shown as it is. Only what is surely a text or an image part is opened."""
    if not isinstance(item, dict):
        return False
    keys = filled(item).keys()
    is_text = item.get("type") in TEXT_TYPES and keys <= {"type", "text"}
    holders = keys & {"source", "image_url", "data", "base64"}
    return is_text or (item.get("type") in IMAGE_TYPES and bool(holders))
