"""What a conversation is, whatever format it came in, and how it reads as text."""

import json
import re
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass, field
from enum import StrEnum
from typing import NamedTuple

from judge_pipeline.datasets.cases import image_marker

_JSON_STRING = re.compile(r'"(?:[^"\\]++|\\.)*+"')


class InvalidRow(Exception):
    """Why a row cannot be judged, as `Cause. Fix`. It quotes nothing from the row."""


class Speaker(StrEnum):
    SYSTEM = "system"
    USER = "user"
    ASSISTANT = "assistant"
    TOOL = "tool"
    OTHER = "other"


class PartKind(StrEnum):
    TEXT = "text"
    CALL = "tool call"
    RESULT = "tool result"
    REFUSAL = "refusal"
    CONTEXT = "context"
    THINKING = "thinking"
    IMAGE = "image"
    UNKNOWN = "unknown"


@dataclass(frozen=True, slots=True)
class Part:
    kind: PartKind
    text: str
    """For an image, its name. For something unknown, its JSON."""
    number: int = 0
    """Ties a tool's result to its call. It stands in for the call's id, which is random."""
    made_of: "tuple[Part | str, ...]" = field(default=(), compare=False)
    """What the file had, where `text` has marks of ours."""

    def originals(self, is_data: bool = False) -> Iterator[str]:
        """The texts as they were written. Where a tool's data is JSON, its strings are decoded."""
        is_data = is_data or self.kind in (PartKind.CALL, PartKind.RESULT, PartKind.UNKNOWN)
        for each in () if self.kind is PartKind.IMAGE else self.made_of or (self.text,):
            if isinstance(each, Part):
                yield from each.originals(is_data)
            elif each:
                yield _unescaped(each) if is_data else each

    def __str__(self) -> str:
        if self.kind in (PartKind.TEXT, PartKind.UNKNOWN):
            return self.text
        if self.kind is PartKind.IMAGE:
            return image_marker(self.text)
        marker = f"[{self.kind} {self.number}]" if self.number else f"[{self.kind}]"
        return f"{marker} {self.text}"


class Turn(NamedTuple):
    speaker: Speaker
    role: str
    """As the file spells it, such as `human`."""
    parts: tuple[Part, ...]
    name: str = ""

    @classmethod
    def of(cls, speaker: Speaker, text: str, role: str = "") -> "Turn":
        """A turn of plain text."""
        return cls(speaker, role or speaker.value, (Part(PartKind.TEXT, text),))

    @property
    def text(self) -> str:
        return as_lines(self.parts)

    @property
    def said(self) -> str:
        """The turn's words, without its calls, context and the like."""
        return as_lines(part for part in self.parts if part.kind in (PartKind.TEXT, PartKind.UNKNOWN))

    @property
    def who(self) -> str:
        return f"{self.role} ({self.name})" if self.name else self.role

    def __str__(self) -> str:
        return f"{self.who}: {self.text}"


def as_lines(parts: Iterable[Part]) -> str:
    return "\n".join(map(str, parts))


def transcript(turns: Sequence[Turn], unlabelled: Speaker | None = None) -> str:
    """The turns as text. A lone turn of `unlabelled` has no role in front, so it reads as in a plain column."""
    if len(turns) == 1 and turns[0].speaker is unlabelled and not turns[0].name:
        return turns[0].text
    return "\n\n".join(map(str, turns))


def _unescaped(text: str) -> str:
    """JSON with each string as it reads, between its quotes. Any other text is returned as it is."""
    if "\\" not in text:
        return text
    try:
        json.loads(text, strict=False)
    except (ValueError, RecursionError):
        return text
    return _JSON_STRING.sub(lambda string: f'"{json.loads(string[0], strict=False)}"', text)
