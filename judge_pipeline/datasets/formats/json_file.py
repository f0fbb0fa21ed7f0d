"""JSON and JSON Lines, under either name.

The standard decoder runs over a sliding window. Streaming parsers give no line numbers, rewrite numbers such as
`1e5`, and stop at NaN or half an emoji, all of which real files hold.
"""

import json
import re
from collections.abc import Iterator
from typing import IO, Any

from judge_pipeline.datasets.formats.data_file import MAX_VALUE, DataFile, Record, Unreadable
from judge_pipeline.datasets.formats.tree import Malformed, tree_records
from judge_pipeline.datasets.text import Bare

WINDOW = 1 << 16
LONGEST_TOKEN = 16
DECODER = json.JSONDecoder(
    parse_int=Bare, parse_float=Bare, parse_constant=lambda name: None if name == "NaN" else Bare(name)
)
_CONTENT = re.compile(r"[^ \t\r\n\ufeff]")
_NEXT_DOCUMENT = re.compile(r"\n(?=[^\s\]}])")


def read(source: DataFile) -> Iterator[Record]:
    with source.text() as stream:
        yield from tree_records(lambda: JsonCursor(stream), by_lines=source.file.suffix.lower() != ".json")


class JsonCursor:
    def __init__(self, stream: IO[str]) -> None:
        stream.seek(0)
        self._stream = stream
        self._text = ""
        self._at = 0
        self._counted = 0
        self._line = 1

    def peek(self) -> str:
        while not (content := _CONTENT.search(self._text, self._at)):
            self._at = len(self._text)
            if not self._slide():
                return ""
        self._at = content.start()
        return content[0]

    def line(self) -> int:
        self._line += self._text.count("\n", self._counted, self._at)
        self._counted = self._at
        return self._line

    def value(self) -> Any:
        """Whatever ends or fails near the window's edge may only be cut off, so it is read again in a wider one."""
        while True:
            edge = len(self._text) - LONGEST_TOKEN
            try:
                value, end = DECODER.raw_decode(self._text, self._at)
            except json.JSONDecodeError as error:
                if not ((error.pos > edge or error.msg.startswith("Unterminated")) and self._slide()):
                    raise self._malformed(error.msg.removesuffix(" at").removesuffix(" starting"), error.pos) from None
            else:
                if end <= edge or not self._slide():
                    self._at = end
                    return value

    def items(self) -> Iterator[None]:
        return self._members("]")

    def keys(self) -> Iterator[str]:
        for _ in self._members("}"):
            if self.peek() != '"':
                raise self._malformed("Expecting property name enclosed in double quotes", self._at)
            key = self.value()
            self._expect(":")
            self.peek()
            yield key

    def recover(self, error: Malformed) -> str:
        """The next document starts on the next line that is not indented."""
        while not (boundary := _NEXT_DOCUMENT.search(self._text, self._at)):
            self._at = max(self._at, len(self._text) - 1)
            if not self._slide():
                self._at = len(self._text)
                break
        else:
            self._at = boundary.end()
        return "Not valid JSON. Write one whole object on each line"

    def _members(self, closing: str) -> Iterator[None]:
        self.peek()
        self._at += 1
        while self.peek() != closing:
            yield
            if self.peek() != closing:
                self._expect(",")
        self._at += 1

    def _expect(self, character: str) -> None:
        if self.peek() != character:
            raise self._malformed(f"Expecting '{character}' delimiter", self._at)
        self._at += 1

    def _slide(self) -> bool:
        """Drop what has been read, and at least double what is left. False at the end of the file."""
        left = len(self._text) - self._at
        if left > MAX_VALUE:
            raise Unreadable(f"The value on line {self.line()} has over {MAX_VALUE:,} characters. Shorten it.")
        more = self._stream.read(max(WINDOW, left))
        if more:
            self.line()
            self._text, self._at, self._counted = self._text[self._at :] + more, 0, 0
        return bool(more)

    def _malformed(self, cause: str, at: int) -> Malformed:
        line = self.line() + self._text.count("\n", self._at, at)
        return Malformed(f"It is not valid JSON on line {line} ({cause}). Correct it, or export the file again.")
