import re

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from markdown_it import MarkdownIt

from judge_pipeline.reports.markdown import COMMENT_BYTES, escape, to_markdown
from judge_pipeline.reports.report import report_markdown
from judge_pipeline.reports.sections.blocks import Facts, Item, Listing, Section, Table, Text
from judge_pipeline.reports.terminal import plain
from judge_pipeline_tests.reports.scenarios import MARKUP, marked_up_report

PARSER = MarkdownIt("commonmark").enable(["table", "strikethrough"])
PIECES = [
    *"\\`*_[]()<>#|~&$!-+=:.@ \n\ta1",
    *("<b>", "&lt;", "&#64;x", "[1, 2]", "(//a)", "1. ", "---", "```", "https://a.example", "www.a.example", "@me"),
]


def layout(markdown):
    return [token.type for token in PARSER.parse(markdown)]


def spans(markdown):
    return [span for token in PARSER.parse(markdown) for span in token.children or ()]


def everywhere(text):
    blocks = [Text(text), Facts([("key", text)]), Listing([Item(text)]), Table([text, "b"], [[text, "b"]])]
    return to_markdown(Section(text, blocks))


@settings(max_examples=500)
@given(st.lists(st.sampled_from(PIECES), min_size=1, max_size=8).map("".join).filter(lambda text: text.strip(" ")))
def test_any_text_reads_back_as_itself_wherever_it_stands(text):
    markdown, shown = everywhere(text), plain(text).strip()
    assert layout(markdown) == layout(everywhere("word"))
    assert {span.type for span in spans(markdown)} <= {"text", "code_inline"}
    read = ["".join(span.content for span in token.children) for token in PARSER.parse(markdown) if token.children]
    assert read == [shown, shown, f"key: {shown}", shown, shown, "b", shown, "b"]


@pytest.mark.parametrize(
    "live", ["@octocat", "@org/team", "a@b.example", "https://a.example/b", "WWW.a.example", "#12", "GH-7", ":tada:"]
)
def test_what_github_links_in_plain_text_goes_in_a_code_span(live):
    assert escape(f"see ({live}) now") == f"see (`{live}`) now"


def test_figures_stay_readable_before_rendering():
    line = "math_reasoning: 0.574 -> 0.259 (change -0.315, 95% CI [-0.556, -0.093], bootstrap)"
    assert escape(line) == line


def test_markup_stays_text_in_a_whole_report(store):
    found = spans(report_markdown(marked_up_report(store), store))
    assert {span.type for span in found} == {"text", "code_inline", "strong_open", "strong_close"}
    assert not any(re.search("@|\x1b", span.content) for span in found if span.type == "text")
    assert f"worse  {plain(MARKUP)}0 " in "".join(span.content for span in found)


def test_a_report_of_huge_names_still_fits_a_comment_and_keeps_its_last_section(store):
    markdown = report_markdown(marked_up_report(store, "<\x1b" * 5000), store)
    assert len(markdown.encode()) <= COMMENT_BYTES
    assert "- verdict: **REGRESSION**" in markdown
    assert markdown.endswith("- versions: python 3.11\n")
