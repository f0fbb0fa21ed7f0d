import io
import subprocess
import sys
import unicodedata

import pytest
from hypothesis import given
from hypothesis import strategies as st

from judge_pipeline.reports.sections.blocks import Facts, Section, Table, Text, Tone
from judge_pipeline.reports.terminal import plain, show


def test_a_table_lines_up_by_display_width_with_figures_on_the_right(printed):
    table = Table(["model", "rows", "note"], [["模型", "1,200", "x"], ["alpha-1", "7", Text("late", Tone.BAD)]])
    assert printed(Section("Runs", [table])) == [
        "Runs",
        "  model     rows  note",
        "  模型     1,200  x",
        "  alpha-1      7  late",
    ]


def test_ids_stay_whole_in_a_narrow_window(printed, monkeypatch):
    monkeypatch.setenv("COLUMNS", "40")
    long_id = "experiment-" * 20
    lines = printed(Section("", [Facts([("run", long_id), ("left out", None)]), Table(["id"], [[long_id]])]))
    assert lines == [f"run: {long_id}", "", "id", long_id]


def test_a_limited_table_counts_what_it_leaves_out(printed):
    assert printed(Section("", [Table(["id"], list("abcde"), limit=2)])) == [
        "id",
        "a",
        "b",
        "... and 3 more. --json has them all.",
    ]


@pytest.mark.parametrize(
    ("text", "shown"),
    [
        ("\x1b[2Jgone\r\nverdict: fine", r"\x1b[2Jgone\r\nverdict: fine"),
        ("a\x9b31m\u202eb\ud800", r"a\x9b31m\u202eb\ud800"),
        (" ::error::x ##[group]", r" \x3a:error::x ##\x5bgroup]"),
        ("[bold]é 👩‍💻 std::map C:\\data", "[bold]é 👩‍💻 std::map C:\\data"),
    ],
)
def test_what_a_terminal_or_a_ci_log_would_obey_is_spelled_out(text, shown):
    assert plain(text) == shown


@given(st.text(st.characters(max_codepoint=0x2100) | st.characters(categories=["Cs"])))
def test_any_text_becomes_one_harmless_line(text):
    shown = plain(text)
    assert not {unicodedata.category(character) for character in shown} & {"Cc", "Cs", "Zl", "Zp"}
    assert plain(shown) == shown


class AsciiTerminal(io.TextIOWrapper):
    def isatty(self):
        return True


@pytest.mark.parametrize(("no_color", "shown"), [("", b"\x1b[31mn\\xe9\x1b[0m\n"), ("1", b"n\\xe9\n")])
def test_a_terminal_gets_colour_unless_it_declines_and_only_what_it_can_encode(monkeypatch, no_color, shown):
    screen = AsciiTerminal(io.BytesIO(), "ascii")
    monkeypatch.setattr(sys, "stdout", screen)
    monkeypatch.setenv("TERM", "xterm")
    monkeypatch.setenv("NO_COLOR", no_color)
    show(Section("", [Text("né", Tone.BAD)]))
    assert screen.buffer.getvalue() == shown


def test_printing_needs_no_heavy_library():
    code = "import sys, judge_pipeline.reports.terminal, judge_pipeline.reports.markdown; print(*sys.modules)"
    loaded = subprocess.run([sys.executable, "-c", code], capture_output=True, text=True, check=True).stdout.split()
    assert not {"pandas", "numpy", "jinja2", "pydantic", "rich"} & set(loaded)
