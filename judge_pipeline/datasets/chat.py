"""Chat messages as a task and an output."""

import json
from typing import Any, NamedTuple

from judge_pipeline.datasets.text import as_text

ASSISTANT = ("assistant", "gpt", "model", "ai", "bot")
USER = ("user", "human")


class Turn(NamedTuple):
    role: str
    text: str


def decoded(value: Any) -> Any:
    """A CSV cell can hold a list only as JSON text."""
    if isinstance(value, str) and value.startswith("["):
        try:
            return json.loads(value)
        except ValueError:
            pass
    return value


def turns_of(value: Any) -> list[Turn]:
    """The turns of a list of `role` and `content`, or of `from` and `value`. Anything else has none."""
    if not isinstance(value, list):
        return []
    turns = []
    for message in value:
        if not isinstance(message, dict):
            return []
        if "role" in message and ("content" in message or "tool_calls" in message):
            parts = (_content(message.get("content")), as_text(message.get("tool_calls") or None))
            turns.append(Turn(as_text(message["role"]), "\n".join(filter(None, parts))))
        elif "from" in message and "value" in message:
            turns.append(Turn(as_text(message["from"]), _content(message["value"])))
        else:
            return []
    return turns


def is_answered(turns: list[Turn]) -> bool:
    return bool(turns) and turns[-1].role.lower() in ASSISTANT


def split_answer(turns: list[Turn]) -> tuple[str, str | None]:
    """All before the last assistant turn, and that turn if there is one."""
    for index in reversed(range(len(turns))):
        if turns[index].role.lower() in ASSISTANT:
            return transcript(turns[:index]), turns[index].text
    return transcript(turns), None


def transcript(turns: list[Turn]) -> str:
    """A lone user turn is plain text, so that it is the same task as in a `prompt` column."""
    if len(turns) == 1 and turns[0].role.lower() in USER:
        return turns[0].text
    return "\n\n".join(f"{turn.role}: {turn.text}" for turn in turns)


def _content(content: Any) -> str:
    if not isinstance(content, list):
        return as_text(content)
    return "\n".join(as_text((part.get("text") or part) if isinstance(part, dict) else part) for part in content)
