"""What is said about a run, apart from how it looks. Every string here is plain text, which each format escapes."""

from collections.abc import Sequence
from dataclasses import dataclass
from enum import StrEnum

Pairs = Sequence[tuple[str, str]]


class Tone(StrEnum):
    PLAIN = "plain"
    QUIET = "quiet"
    GOOD = "good"
    WARNING = "warning"
    BAD = "bad"


@dataclass(frozen=True)
class Text:
    """A sentence or a few. As a cell or a value, it gives that a tone."""

    text: str
    tone: Tone = Tone.PLAIN
    rows: tuple[str, str] | None = None
    """The filter and the value that select the rows it speaks of. The HTML page makes a link of it."""


Cell = str | Text


@dataclass(frozen=True)
class Facts:
    """Keys and their values, one a line. A key without a value is left out."""

    items: Sequence[tuple[str, Cell | None]]

    @property
    def given(self) -> list[tuple[str, Text]]:
        return [(key, as_text(value)) for key, value in self.items if value]


@dataclass(frozen=True)
class Mark:
    value: float
    ci: tuple[float, float] | None
    tone: Tone = Tone.PLAIN


@dataclass(frozen=True)
class Plot:
    """An interval for each row of a table, drawn by the formats that can draw."""

    marks: Sequence[Mark | None]
    span: tuple[float, float] | None = None
    """Default: as far to both sides of `origin` as the marks reach."""
    origin: float | None = None


@dataclass(frozen=True)
class Table:
    columns: Sequence[str]
    rows: Sequence[Sequence[Cell]]
    limit: int | None = None
    """The rows worth showing where one cannot scroll past them."""
    plot: Plot | None = None

    @property
    def numeric(self) -> list[bool]:
        """For each column, whether it holds figures, which line up on the right. The first names the row."""
        return [
            index > 0 and all(_is_figure(as_text(row[index]).text) for row in self.rows)
            for index in range(len(self.columns))
        ]


@dataclass(frozen=True)
class Item:
    text: Cell
    details: Pairs = ()


@dataclass(frozen=True)
class Listing:
    """Examples of what the block before it says."""

    items: Sequence[Item]


@dataclass(frozen=True)
class Section:
    """A heading, which may be empty, over blocks. None stands for a block that does not apply."""

    title: str
    blocks: Sequence["Block | None"]
    tone: Tone = Tone.PLAIN

    @property
    def given(self) -> list["Block"]:
        return [block for block in self.blocks if block and not (isinstance(block, Listing) and not block.items)]


Block = Text | Facts | Table | Listing | Section


def as_text(cell: Cell) -> Text:
    return Text(cell) if isinstance(cell, str) else cell


def and_more(count: int, where: str = "--json has them all.") -> Text:
    return Text(f"... and {count:,} more. {where}", Tone.QUIET)


def _is_figure(text: str) -> bool:
    return not text.strip("0123456789 +-.,/%$<[]()")
