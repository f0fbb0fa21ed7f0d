import pytest
from hypothesis import given
from hypothesis import strategies as st

from judge_pipeline.scorers.overlap import overlap


@pytest.mark.parametrize(
    ("output", "reference", "f1", "exact"),
    [
        ("The Eiffel Tower.", "eiffel tower", 1, True),
        ("It is Paris", "Paris", 0.5, False),
        ("-5", "5", 0, False),
        ("\u22125", "-5", 1, True),
        ("x = -5", "x = 5", 0.5, False),
        ("-$5", "$5", 0, False),
        ("3.14", "14.3", 0, False),
        (".5", "5", 0, False),
        ("It is 42.", "42", 0.5, False),
        ("1,000", "1000", 1, True),
        ("2,5", "25", 0, False),
        ("covid-19", "COVID 19", 1, True),
        ("caf\u00e9", "cafe\u0301", 1, True),
        ("東京です", "東京", 2 / 3, False),
        ("नमस्ते दुनिया", "नमस्ते", 2 / 3, False),
        ("A", "a", 1, True),
        ("A", "the", 0, False),
        ("+", "-", 0, False),
        ("b c", "c b", 1, False),
        ("", "Nothing", 0, False),
    ],
)
def test_f1_and_exact_match(output, reference, f1, exact):
    assert overlap(output, [reference]) == (pytest.approx(f1), exact)


def test_the_best_reference_counts():
    assert overlap("Bob Russell", ["Bobby Scott", "Bob Russell", "Bob"]) == (1, True)


@given(st.text(), st.text())
def test_f1_is_symmetric_and_within_bounds(one, other):
    assert 0 <= overlap(one, [other])[0] == overlap(other, [one])[0] <= 1
