"""The value of a task, output or history column as turns."""

from typing import Any

from judge_pipeline.datasets.conversations.grading import Side
from judge_pipeline.datasets.conversations.messages import is_conversation, is_message, read_messages, reply
from judge_pipeline.datasets.conversations.model import InvalidRow, Part, PartKind, Speaker, Turn, as_lines
from judge_pipeline.datasets.conversations.parts import Fields, PartReader, filled, take
from judge_pipeline.datasets.conversations.wrappers import messages_key, unwrapped, unwrapped_prompt
from judge_pipeline.datasets.formats.cells import as_list, decoded, is_empty
from judge_pipeline.datasets.text import as_text, is_blank

UNEVEN_TURNS = "The questions and the replies differ in number. Give each turn one reply"
_SAMPLING_KEYS = frozenset({"temperature", "top_p", "max_tokens", "max_completion_tokens", "seed", "stream", "n"})
_SURE_PART_TYPES = ("image_url", "input_image", "input_text", "output_text", "tool_use", "thinking")


def is_structured(value: Any) -> bool:
    """Whether a value is a message, a conversation or a known wrapper, and so is not graded as it stands."""
    try:
        return _holds_turns(value) or _is_parts(value) or unwrapped(value, set()) is not value
    except InvalidRow:
        return True


def speakers_in(value: Any) -> list[Speaker]:
    """Who speaks in a cell, in order. It is empty unless the cell holds messages."""
    reader = PartReader(keep_thinking=False)
    try:
        value = unwrapped(decoded(value), set())
        return [turn.speaker for turn in read_turns(value, Speaker.USER, reader)] if _holds_turns(value) else []
    except InvalidRow:
        return [Speaker.USER, Speaker.ASSISTANT]  # a conversation, whose fault is reported with its row


def read_turns(value: Any, speaker: Speaker, reader: PartReader) -> list[Turn]:
    """The turns in a cell. A value that holds no messages is one turn of `speaker`."""
    is_output = speaker is Speaker.ASSISTANT
    value = (unwrapped if is_output else unwrapped_prompt)(value, reader.ignored)
    if is_conversation(value):
        return read_messages(value, reader)
    if is_message(value):
        turns = read_messages([value], reader)
        if not is_output or turns[0].speaker is speaker:  # else the model was asked to write a message
            return turns
    if key := messages_key(value):
        return _request(filled(value), key, reader)
    if _is_parts(value):
        return read_messages([{"role": speaker.value, "content": value}], reader)
    text = as_text(value)
    return [Turn.of(speaker, reader.without_think_block(text) if is_output else text)]


def interleaved(questions: list[Any], replies: Any, reader: PartReader) -> list[Turn]:
    """A conversation whose two halves are in lists of their own, as in MT-Bench."""
    replies = unwrapped(replies, reader.ignored)
    replies = replies if isinstance(replies, list) else [replies]
    if len(questions) != len(replies):
        raise InvalidRow(UNEVEN_TURNS)
    turns = []
    for question, answer in zip(questions, replies, strict=True):
        turns += [Turn(Speaker.USER, "user", tuple(reader.content(question))), reply(answer, reader)]
    return turns


def read_history(value: Any, reader: PartReader) -> list[Turn]:
    """Earlier turns: as messages, as pairs of a question and its answer, or as anything else, shown as it is."""
    value = decoded(value)
    if is_empty(value) or is_blank(as_text(value)):
        return []
    if _holds_turns(value):
        return read_turns(value, Speaker.USER, reader)
    if isinstance(value, list) and all(isinstance(pair, list) and len(pair) == 2 for pair in value):
        questions, replies = zip(*value, strict=True)
        return interleaved(list(questions), list(replies), reader)
    return [Turn.of(Speaker.SYSTEM, as_text(value), "history")]


def read_setup(system: Any, tools: Any, reader: PartReader) -> list[Turn]:
    """A system prompt and tool definitions, each as a turn if it is there."""
    if is_structured(opened := decoded(system)):
        system = opened
    if isinstance(system, list) and not is_conversation(system):
        prompt = as_lines(reader.content(system))
    else:
        prompt = "\n\n".join(turn.text for turn in read_turns(system, Speaker.SYSTEM, reader))
    definitions = "" if is_empty(tools := decoded(tools)) else as_text(tools)
    texts = {"system": prompt, "tools": definitions}
    return [Turn.of(Speaker.SYSTEM, text, role) for role, text in texts.items() if not is_blank(text)]


def with_columns(side: Side, images: Any, calls: Any, reader: PartReader) -> Side:
    """The conversation with the images and tool calls that have columns of their own."""
    turns = list(side.turns)
    if pictures := tuple(map(reader.image, as_list(decoded(images)))):
        first = next((index for index, turn in enumerate(turns) if turn.speaker is Speaker.USER), 0)
        turns[first] = turns[first]._replace(parts=turns[first].parts + pictures)
    if calls := as_list(decoded(calls)):
        made = {part.text for turn in turns for part in turn.parts if part.kind is PartKind.CALL}
        reader.restart_numbering()
        if parts := [part for call in calls for part in reader.call(call) if part.text not in made]:
            last = max(index for index, turn in enumerate(turns) if turn.speaker is Speaker.ASSISTANT)
            turns[last] = turns[last]._replace(parts=(*parts, *turns[last].parts))
    return Side(turns, side.given)


def _request(fields: Fields, key: str, reader: PartReader) -> list[Turn]:
    """An object that holds messages, perhaps with a system prompt, tools and context beside them."""
    messages = fields.pop(key)
    system = take(fields, "system", "instructions", "systemInstruction", "system_instruction")
    setup = read_setup(system, take(fields, "tools", "functions"), reader)
    reader.ignored |= fields.keys() & _SAMPLING_KEYS
    others = [Part(PartKind.CONTEXT, as_text(fields.pop("context")))] if "context" in fields else []
    others += reader.rest({name: value for name, value in fields.items() if name not in _SAMPLING_KEYS})
    if others:
        setup.append(Turn(Speaker.SYSTEM, "given", tuple(others)))
    return setup + read_messages(messages, reader)


def _holds_turns(value: Any) -> bool:
    return is_conversation(value) or is_message(value) or messages_key(value) is not None


def _is_parts(value: Any) -> bool:
    """Whether this is a message's content without the message. A list of other objects may be the answer."""
    if not isinstance(value, list) or not value or not all(isinstance(item, dict) for item in value):
        return False
    kinds = [item.get("type") for item in value]
    if any(kind in _SURE_PART_TYPES for kind in kinds):
        return True
    texts = [item.get("type") == "text" and filled(item).keys() == {"type", "text"} for item in value]
    images = [item.get("type") == "image" and "source" in item for item in value]
    return all(text or image for text, image in zip(texts, images, strict=True))
