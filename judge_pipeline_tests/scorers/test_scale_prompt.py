import hashlib
import json

import pytest
from hypothesis import given
from hypothesis import strategies as st

from judge_pipeline.datasets.cases import Case, Kind
from judge_pipeline.errors import UserError
from judge_pipeline.scorers.criteria import BUILT_IN, resolve_criteria
from judge_pipeline.scorers.overall import overall, winner
from judge_pipeline.scorers.protocol import Score
from judge_pipeline.scorers.scale.prompt import material
from judge_pipeline.scorers.scale.scorer import ScalePrompt
from judge_pipeline.scorers.spec import PROMPT_VERSION
from judge_pipeline.settings import Settings
from judge_pipeline_tests.support.factories import make_run


def resolve(asked, kind=Kind.POINTWISE):
    return resolve_criteria(Settings.parse({"criteria": asked}).criteria, kind)


@given(st.lists(st.text(), min_size=5, max_size=5))
def test_any_text_is_in_the_prompt_whole(texts):
    task, context, first, second, reference = texts
    prompt = material(Case(0, "0", task, (first, second), (reference,), context, "c0de" * 8))
    parts = {"TASK": task, "OUTPUT A": first, "OUTPUT B": second, "REFERENCE": reference}
    for name, text in (parts | ({"CONTEXT": context} if context else {})).items():
        assert f"<<BEGIN {name} {'c0de' * 4}>>\n{text}\n<<END {name} " in prompt


def test_defaults_depend_on_the_kind():
    assert [each.name for each in resolve([])] == ["Helpfulness"]
    assert [each.name for each in resolve([], Kind.REFERENCE)] == ["Completeness", "Correctness"]


def test_spelling_and_order_do_not_matter():
    assert resolve("tone, factual-consistency") == resolve(["Factual Consistency", "Tone"])


def test_built_in_anchors_follow_the_scale():
    assert all(list(each.anchors) == [1, 4, 7, 10] for each in resolve(list(BUILT_IN)))
    [binary] = resolve([{"name": "Correctness", "scale": [0, 1]}])
    assert binary.anchors == {0: "the answer is wrong or absent", 1: "right throughout"}


def test_the_overall_score_weighs_each_criterion_on_its_own_scale():
    asked = [{"name": "Cites", "description": "Names a source?", "scale": [0, 4], "weight": 3}, "Tone"]
    metrics = {metric.key: metric for metric in make_run(criteria=asked, kind=Kind.REFERENCE).metrics}
    scores = [Score("cites_score", 0, 1), Score("tone_score", 0, 10), Score("token_f1", 0, 0.9)]
    assert overall(scores, metrics, side=0) == pytest.approx((3 * 0.25 + 1) / 4)


# Prompt version 1. Other wording needs another version, or stored judgments would answer questions never asked.
RELEASED = {Kind.PAIRWISE: "0109b79bfbfb1c94", Kind.POINTWISE: "e8dfaba1c122fd14", Kind.REFERENCE: "c901c661e8539392"}


@pytest.mark.parametrize("kind", Kind)
def test_the_prompt_is_that_of_its_version(kind):
    released = [name for name in BUILT_IN if name not in ("Task Completion", "Tool Use")]
    spec = make_run(criteria=released, judge={"instructions": "Be fair."}).judge
    case = Case(0, "0", "Task", ("One", "Two")[: len(kind.sides)], ("Reference",), "Context", "c0de" * 8)
    request = ScalePrompt(spec, kind, "").request(case)
    text = json.dumps([request.rubric, request.material, request.schema])
    assert (PROMPT_VERSION, hashlib.sha256(text.encode()).hexdigest()[:16]) == ("1", RELEASED[kind])


@pytest.mark.parametrize(("a", "b", "expected"), [(0.56, 0.5, "tie"), (0.561, 0.5, "A"), (0.1, 0.9, "B")])
def test_a_gap_up_to_six_hundredths_is_a_tie(a, b, expected):
    assert winner(a - b) == expected


@pytest.mark.parametrize(
    ("asked", "message"),
    [
        ("Helpfullness", "Unknown criterion 'Helpfullness'. Use one of Helpfulness"),
        ("Tone,tone", "listed twice"),
        ([{"name": "Tone", "scale": [5, 1]}], "must be \\[low, high\\]"),
        ([{"name": "Tone", "weight": 0}], "greater than 0"),
        ([{"name": "Tone", "anchors": {11: "Off the scale"}}], "outside its scale"),
        ([{"name": "Overall", "description": "All of it"}], "cannot name a criterion"),
    ],
)
def test_bad_criteria_are_explained(asked, message):
    with pytest.raises(UserError, match=message):
        resolve(asked)
