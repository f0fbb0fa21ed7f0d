"""Sections as GitHub's Markdown, in which no text can become a link, a mention, an image or HTML."""

import re
from collections.abc import Iterator
from dataclasses import dataclass

from judge_pipeline.reports.sections.blocks import (
    Block,
    Cell,
    Facts,
    Listing,
    Section,
    Table,
    Text,
    Tone,
    and_more,
    as_text,
)
from judge_pipeline.reports.sections.wording import clipped
from judge_pipeline.reports.terminal import plain

COMMENT_BYTES = 60_000
"""GitHub refuses a comment of more than 65,536 characters."""

_INTERVAL = r"\[[-+\d.%]+, [-+\d.%]+\](?![(\[:])"
_PIECE = re.compile(rf"(?P<interval>{_INTERVAL})|(?P<word>[\w.+/:@#$%?=&~-]+)|[\\`*<|\[]")
_LIVE = re.compile(r"@|://|www\.|#\d|gh-\d|:[\w+-]+:", re.IGNORECASE)
"""What GitHub brings to life after it has read the escapes. Only a code span holds it back."""
_MARKUP_IN_WORD = re.compile(r"[#$&~]|(?<![^\W_])_|_(?![^\W_])")
_OPENS_BLOCK = re.compile(r"^(?:\d+(?=[.)](?: |$))|(?=>|[-+](?![\d.])))")


def to_markdown(*sections: Section) -> str:
    """Long tables and texts are cut, as far as it takes to fit a pull-request comment."""
    for rows, width in ((100, 4000), (30, 600), (10, 200), (3, 60)):
        writer = _Writer(rows, width)
        text = "\n\n".join(part for section in sections for part in writer.block(section, 2)) + "\n"
        if len(text.encode()) <= COMMENT_BYTES:
            break
    return text


def escape(text: str) -> str:
    return _OPENS_BLOCK.sub(r"\g<0>\\", _PIECE.sub(_inert, plain(text).strip()))


def _inert(piece: re.Match[str]) -> str:
    if piece["interval"]:
        return piece[0]
    if word := piece["word"]:
        return f"`{word}`" if _LIVE.search(word) else _MARKUP_IN_WORD.sub(r"\\\g<0>", word)
    return {"`": "&#96;", "<": "&lt;", "|": "&#124;"}.get(piece[0], "\\" + piece[0])


@dataclass(frozen=True)
class _Writer:
    rows: int
    width: int

    def block(self, block: Block, level: int) -> Iterator[str]:
        match block:
            case Text():
                yield ("> " if block.tone is Tone.WARNING else "") + self._cell(block.text)
            case Facts():
                yield "\n".join(f"- {self._cell(key)}: {self._cell(value)}" for key, value in block.given)
            case Listing():
                yield "\n".join(self._listing(block))
            case Table():
                yield from self._table(block)
            case Section():
                if block.title:
                    yield f"{'#' * level} {self._cell(block.title)}"
                for each in block.given:
                    yield from self.block(each, level + 1)

    def _cell(self, cell: Cell) -> str:
        text = as_text(cell)
        escaped = escape(clipped(text.text, self.width))
        return f"**{escaped}**" if escaped and text.tone in (Tone.BAD, Tone.WARNING) else escaped

    def _listing(self, listing: Listing) -> Iterator[str]:
        """Another bullet than that of facts, so that the two lists stay apart."""
        for item in listing.items[: self.rows]:
            yield f"* {self._cell(as_text(item.text).text)}"
            yield from (f"  * {self._cell(key)}: {self._cell(text)}" for key, text in item.details[: self.rows])
        if len(listing.items) > self.rows:
            yield f"* {and_more(len(listing.items) - self.rows).text}"

    def _table(self, table: Table) -> Iterator[str]:
        shown = table.rows[: table.limit][: self.rows]
        header, *body = ([self._cell(cell) for cell in row] for row in (table.columns, *shown))
        rule = ["--:" if right else "---" for right in table.numeric]
        yield "\n".join(f"| {' | '.join(row)} |" for row in (header, rule, *body))
        if hidden := len(table.rows) - len(shown):
            yield and_more(hidden).text
