"""Sections as lines of text. No line is wrapped or cut, so ids can be copied and logs can be searched."""

import contextlib
import re
import sys
from collections.abc import Callable, Iterator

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

_ACTIVE = re.compile(
    r"[\x00-\x1f\x7f-\x9f\u2028-\u202e\u2066-\u2069\ud800-\udfff\ufffe\uffff]"
    r"|(?<=##)\[|\A *:(?=:)"  # CI runners obey ##[error] and ::error:: in a log
)
_STYLES = {Tone.PLAIN: "", Tone.QUIET: "2", Tone.GOOD: "32", Tone.WARNING: "33", Tone.BAD: "31"}
_BOLD = "1"

Paint = Callable[[str, str], str]


def plain(text: str) -> str:
    """One line, in which whatever a terminal would obey is spelled out, as in `\\x1b`."""
    return _ACTIVE.sub(_spelled, text)


def show(*sections: Section, tight: bool = False) -> None:
    emit(as_lines(*sections, tight=tight, paint=_coloured if _wants_colour() else _uncoloured))


def as_lines(*sections: Section, tight: bool = False, paint: Paint | None = None) -> str:
    """`tight` leaves no blank line between the sections."""
    return ("\n" if tight else "\n\n").join("\n".join(_section(each, paint or _uncoloured)) for each in sections)


def emit(text: str) -> None:
    """To stdout, with whatever its encoding lacks spelled out."""
    encoding = sys.stdout.encoding or "utf-8"
    print(text.encode(encoding, "backslashreplace").decode(encoding), flush=True)


def say(text: str) -> None:
    """To stderr, where everything goes that is not a result."""
    with contextlib.redirect_stdout(sys.stderr):
        emit("\n".join(map(plain, text.split("\n"))))


def _spelled(match: re.Match[str]) -> str:
    indent, character = match[0][:-1], match[0][-1]
    return indent + (f"\\x{ord(character):02x}" if character in "[:" else ascii(character)[1:-1])


def _wants_colour() -> bool:
    if not sys.stdout.isatty():
        return False
    from judge_pipeline.environment import variables  # `--help` need not load the environment

    found = variables()
    return "NO_COLOR" not in found and found.get("TERM") != "dumb"


def _coloured(text: str, style: str) -> str:
    return f"\x1b[{style}m{text}\x1b[0m" if style else text


def _uncoloured(text: str, style: str) -> str:
    return text


def _section(section: Section, paint: Paint) -> Iterator[str]:
    if section.title:
        yield paint(plain(section.title), ";".join(filter(None, (_BOLD, _STYLES[section.tone]))))
    indent, blocks = "  " if section.title else "", section.given
    for index, block in enumerate(blocks):
        if index and any(isinstance(each, Table | Section) for each in blocks[index - 1 : index + 1]):
            yield ""
        margin = indent + ("  " if index and isinstance(block, Listing) else "")
        yield from (line and margin + line for line in _block(block, paint))


def _block(block: Block, paint: Paint) -> Iterator[str]:
    match block:
        case Text():
            yield _cell(block, paint)
        case Facts():
            yield from (f"{plain(key)}: {_cell(value, paint)}" for key, value in block.given)
        case Listing():
            for item in block.items:
                yield _cell(item.text, paint)
                yield from (f"  {_cell(Text(f'{key}: {text}', Tone.QUIET), paint)}" for key, text in item.details)
        case Table():
            yield from _table(block, paint)
        case Section():
            yield from _section(block, paint)


def _cell(cell: Cell, paint: Paint) -> str:
    text = as_text(cell)
    return paint(plain(text.text), _STYLES[text.tone])


def _table(table: Table, paint: Paint) -> Iterator[str]:
    rows = [[Text(name, Tone.QUIET) for name in table.columns], *table.rows[: table.limit]]
    sizes = [[_width(plain(as_text(cell).text)) for cell in row] for row in rows]
    widths, numeric = [max(column) for column in zip(*sizes, strict=True)], table.numeric
    for row, used in zip(rows, sizes, strict=True):
        cells = []
        for cell, size, width, right in zip(row, used, widths, numeric, strict=True):
            text, gap = _cell(cell, paint), " " * (width - size)
            cells.append(gap + text if right else text + gap)
        yield "  ".join(cells).rstrip()
    if hidden := len(table.rows) - len(rows) + 1:
        yield _cell(and_more(hidden), paint)


def _width(text: str) -> int:
    if text.isascii():
        return len(text)
    from rich.cells import cell_len

    return cell_len(text)
