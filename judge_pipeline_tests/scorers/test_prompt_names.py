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


@pytest.mark.parametrize(
    ("name", "flags"), [("language", ("--slice-by", "language")), ("meta.tongue", ("--column", "category=meta.topic"))]
)
def test_a_column_that_something_else_uses_can_be_named(judge, name, flags):
    rows = rows_of(["Hallo"], language="de", meta={"tongue": "de", "topic": "greeting"})
    judged(rows, [POLICY | {"prompt": "{{" + name + "}}: {{output}}"}], *flags)
    assert judge.calls[0].prompt == "de: Hallo"


def test_a_context_in_the_turns_is_a_context(judge):
    turns = [{"role": "user", "content": "When?"}, {"role": "assistant", "content": "Fact b.", "context": "Fact a."}]
    result = judged([{"messages": turns}], ["Faithfulness", POLICY | {"prompt": "{{context}}|{{output}}"}])
    assert "Fact a.|Fact b." in [call.prompt for call in judge.calls]
    assert result.rows[0]["faithfulness_score"] == 0
