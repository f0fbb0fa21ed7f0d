"""YAML, built from parser events: scalars stay as typed, no tag is acted on, and aliases are counted."""

import re
from collections.abc import Iterator
from itertools import islice
from typing import IO, Any

import yaml

from judge_pipeline.datasets.formats.data_file import MAX_VALUE, DataFile, Record, Unreadable
from judge_pipeline.datasets.formats.tree import Malformed, tree_records
from judge_pipeline.datasets.text import MAX_DEPTH, Bare

NODE_SIZE = 50
MAX_EXPANSION = 100
NULLS = ("", "~", "null", "Null", "NULL", ".nan")
_BARE = re.compile(r"true|false|-?(0|[1-9]\d*)(\.\d+)?([eE][-+]?\d+)?")
_FRAMING = (yaml.StreamStartEvent, yaml.DocumentStartEvent, yaml.DocumentEndEvent)


def read(source: DataFile) -> Iterator[Record]:
    with source.text() as stream:
        yield from tree_records(lambda: YamlCursor(stream))


def _events(stream: IO[str]) -> Iterator[Any]:
    """The fast parser refuses escaped surrogates, so from such an error on the slow one takes over."""
    done = 0
    for loader in (getattr(yaml, "CBaseLoader", yaml.BaseLoader), yaml.BaseLoader):
        stream.seek(0)
        try:
            for event in islice(yaml.parse(stream, loader), done, None):
                done += 1
                if not isinstance(event, _FRAMING):
                    yield event
            return
        except yaml.YAMLError as error:
            if "nesting depth" in str(error):
                raise RecursionError from None
            if "invalid Unicode character escape" not in str(error):
                mark = getattr(error, "problem_mark", None)
                place = f"on line {mark.line + 1}" if mark else "(it holds a control character)"
                raise Malformed(
                    f"It is not valid YAML {place}. Check the indentation, and quote text that holds ': ' or ' #'."
                ) from None


class YamlCursor:
    def __init__(self, stream: IO[str]) -> None:
        self._events = _events(stream)
        self._event = next(self._events)
        self._anchors: dict[str, tuple[Any, int]] = {}
        self._written = 0
        self._repeated = 0

    def peek(self) -> str:
        if isinstance(self._event, yaml.StreamEndEvent):
            return ""
        if getattr(self._event, "anchor", None) and self._written:
            return "&"  # An anchored collection is read whole, so that its aliases can be followed.
        return {yaml.SequenceStartEvent: "[", yaml.MappingStartEvent: "{"}.get(type(self._event), "-")

    def line(self) -> int:
        return int(self._event.start_mark.line) + 1

    def value(self, depth: int = 0) -> Any:
        if depth > MAX_DEPTH:
            raise RecursionError
        event, before = self._event, self._written + self._repeated
        value: Any
        if isinstance(event, yaml.AliasEvent):
            return self._follow_alias()
        if isinstance(event, yaml.ScalarEvent):
            self._advance()
            value = event.value
            self._written += len(value)
            if not event.style and not event.tag:
                value = None if value in NULLS else Bare(value) if _BARE.fullmatch(value) else value
        elif isinstance(event, yaml.SequenceStartEvent):
            value = [self.value(depth + 1) for _ in self.items()]
        else:
            value = self._mapping(depth + 1)
        if event.anchor:
            self._anchors[event.anchor] = (value, self._written + self._repeated - before)
        return value

    def items(self) -> Iterator[None]:
        self._advance()
        while not isinstance(self._event, yaml.CollectionEndEvent):
            yield
        self._advance()

    def keys(self) -> Iterator[str]:
        seen = set()
        for _ in self.items():
            if not isinstance(self._event, yaml.ScalarEvent):
                raise Malformed(f"The key on line {self.line()} is not plain text. Quote text that starts with {{.")
            key = self._event.value
            if key in seen and key != "<<":
                raise Malformed(f"Line {self.line()} repeats a key. Remove it, or start a new row with '- '.")
            seen.add(key)
            self.value()
            yield key

    def recover(self, error: Malformed) -> str:
        raise error

    def _advance(self) -> None:
        self._written += NODE_SIZE
        self._event = next(self._events)

    def _mapping(self, depth: int) -> dict[str, Any]:
        mapping: dict[str, Any] = {}
        for key in self.keys():
            value = self.value(depth)
            merged = value if isinstance(value, list) else [value]
            if key == "<<" and all(isinstance(each, dict) for each in merged):
                for defaults in merged:
                    mapping = defaults | mapping
            else:
                mapping[key] = value
        return mapping

    def _follow_alias(self) -> Any:
        if self._event.anchor not in self._anchors:
            raise Malformed(f"The alias on line {self.line()} has no anchor. Quote text that starts with *.")
        value, size = self._anchors[self._event.anchor]
        self._repeated += size
        if self._repeated > MAX_VALUE + MAX_EXPANSION * self._written:
            raise Unreadable(f"By line {self.line()} its aliases expand it over {MAX_EXPANSION} times. Use fewer.")
        self._advance()
        return value
