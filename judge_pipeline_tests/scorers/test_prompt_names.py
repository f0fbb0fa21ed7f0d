"""Which names an own prompt may use, and must."""

import pytest

from judge_pipeline_tests.support.criteria import POLICY, judged, rows_of


@pytest.mark.parametrize(
    ("prompt", "said"),
    [
        ("{{prompt}} {{answer}}", "never shows the output, which is the column 'response'"),
        ("{{task}} {{context}} {output}", "Write {{output}}"),
        ("{{task}} {{context}}", None),
        ("{{task}} {{policy}}", None),
    ],
)
def test_a_prompt_must_show_something_to_grade(judge, prompt, said):
    rows = rows_of(["Hello"], answer="Gold", context="Notes", policy="Be kind.")
    result = judged(rows, [POLICY | {"prompt": prompt}], code=2 if said else 0)
    assert (said or "") in result.err and len(judge.calls) == (0 if said else 1)
