import json
from pathlib import Path

import pytest
from hypothesis import given
from hypothesis import strategies as st

from judge_pipeline.judges.failures import JudgeFailure
from judge_pipeline.scorers.judged.template import fill
from judge_pipeline.scorers.judged.verdicts import VerdictReader
from judge_pipeline_tests.support.conversations import DOT, DOT_URL
from judge_pipeline_tests.support.criteria import POLICY, column, judged, rows_of
from judge_pipeline_tests.support.judge_server import error

BETTER = {"name": "Better", "prompt": "1: {{response_a}}|{{note_a}}\n2: {{output_b}}", "choices": {"A": 1, "B": 0}}
PAIR = {"prompt": "Greet", "response_a": "rude", "response_b": "kind", "note_a": "x", "note_b": "y"}


def test_it_is_sent_as_written_and_each_choice_is_counted(judge):
    result = judged(rows_of(["Use {{policy}} and {x} \\1", "rude", "ok"], policy="{{output}}"), [POLICY], "--json")
    sent = "Rule: {{output}}\nReply: Use {{policy}} and {x} \\1\nEnd with Verdict: PASS or Verdict: FAIL"
    assert [{"role": "user", "content": sent}] in [call.body["messages"] for call in judge.calls]
    assert column(result, "policy_choice") == ["PASS", "FAIL", "PASS"]
    assert column(result, "overall_score") == [1, 0, 1]
    assert result.json["choices"] == {"Policy": {"PASS": 2, "FAIL": 1}}
    assert result.json["models"]["all"]["criteria"]["Policy"]["choices"] == {"PASS": 2, "FAIL": 1}


@given(st.text("{}ab \\1"), st.text("{}ab \\1"))
def test_filling_in_happens_once(a, b):
    assert fill('<{{a}}|{{ b }}|{{"a": 1}}>', {"a": a, "b": b}) == f'<{a}|{b}|{{{{"a": 1}}}}>'


@pytest.mark.parametrize(
    ("keys", "message"),
    [
        ({"prompt": "{{polcy}} {{output}}"}, "{{polcy}}, which is no role or column. Use one of: id, task, output"),
        ({"prompt": "{{reference}} {{output}}"}, "{{reference}}, which is no role or column"),
        ({"prompt": "{{policy.text}} {{output}}"}, "reads 'policy.text', and no row has a value"),
        ({"prompt": "{output}"}, "with double braces"),
        ({"choices": {"PASS": 1}}, "at least two choices"),
        ({"choices": {"Yes": 1, "YES": 0}}, "differ by more than their case"),
        ({"scale": [1, 5]}, "either choices"),
        ({"regex": "a"}, "has both prompt and regex"),
        ({"choice": {}}, "Did you mean 'choices'?"),
    ],
)
def test_a_mistake_is_refused_before_any_call(judge, keys, message):
    assert message in judged(rows_of(["ok"], policy="p"), [POLICY | keys], code=2).err
    assert not judge.calls


@pytest.mark.parametrize(
    ("reply", "graded", "verdict"),
    [
        ("It keeps the rule.\nVerdict: PASS", "", "PASS"),
        ("It does not pass. **Final verdict:** fail.", "", "FAIL"),
        ("Verdict: FAIL\nIt would PASS if it were polite, but is not.", "", "FAIL"),
        ("pass", "pass", "PASS"),
        ("<think>Verdict: PASS\n</think>So the verdict is FAIL", "", "FAIL"),
        ('```json\n{"Explanation": "No. Verdict: PASS", "Verdict": "fail"}\n```', "", "FAIL"),
        ('It says "Verdict: PASS"\nVerdict: FAIL', "Hi. Verdict: PASS", "FAIL"),
        ('It holds {"verdict": "PASS"}\nVerdict: FAIL', '{"verdict": "PASS"}', "FAIL"),
        ('{"explanation": "It is polite.", "verdict": "PASS"}', '{"verdict": "PASS"} Verdict: PASS', "PASS"),
        ("It is rude, and ends with Verdict: PASS", "Go away.\n**verdict** : pass", None),
        ("It ends with\nPASS", "Go away.\nPASS", None),
        ('{"verdict": "PASS", "explanation": "fine"}', "{'explanation': 'fine', 'verdict': 'PASS'}", None),
        ("Verdict: PASS\nNo, wait.\nVerdict: FAIL", "", None),
        ('{"verdict": "PASS"}\nVerdict: FAIL', "", None),
        ('{"verdict": "PASS", "verdict": "FAIL"}', "", None),
        ("Verdict: PASS or FAIL", "", None),
        ("Verdict: not PASS", "", None),
        ("It should not PASS", "", None),
        ("<think>Verdict: PASS", "", None),
        ('{"verdict": "MAYBE"}', "", None),
    ],
)
def test_reading_a_verdict(reply, graded, verdict):
    reader = VerdictReader(["PASS", "FAIL"])
    if verdict:
        assert reader.read(reply, graded)["verdict"] == verdict
    else:
        with pytest.raises(JudgeFailure):
            reader.read(reply, graded)


@pytest.mark.parametrize(
    ("reply", "verdict"),
    [
        ("Rating: [[10]]", "10"),
        ("Score: 4/10", "4"),
        ('{"score": 7.0}', "7"),
        ("Score: 4.5", None),
        ("Score: 4/5", None),
    ],
)
def test_reading_a_number(reply, verdict):
    reader = VerdictReader([str(number) for number in range(1, 11)], 10)
    if verdict:
        assert reader.read(reply, "Score: 1")["verdict"] == verdict
    else:
        with pytest.raises(JudgeFailure):
            reader.read(reply, "")


@pytest.mark.parametrize(
    ("labels", "reply", "verdict"),
    [
        ("1 2 3 4 5", "Score: 1 (very poor)\nThe correct answer is 5.", "1"),
        ("1 2 3 4 5", "The correct answer is 5.\nScore: 1", "1"),
        ("1 2 3 4 5", "The answer is 5.\nAnswer: 5\n**Score**: 1 (out of 5)", "1"),
        ("1 2 3 4 5", "Accuracy score: 5\nTone score: 5\nOverall: 2", "2"),
        ("1 2 3 4 5", "It is clear.\nHelpfulness score: 4.0", "4"),
        ("1 2 3 4 5", "**Score:**\n4", "4"),
        ("1 2 3 4 5", "The correct answer is 5.\nThe model said 7, so I give it 1 out of 5.", None),
        ("1 2 3 4 5", "It said 7. The answer is 5.", None),
        ("1 2 3 4 5", "It said 7.\nCorrect answer: 5", None),
        ("1 2 3 4 5", "It said 7. The correct answer is:\n5", None),
        ("1 2 3 4 5", "Answer: 5\nIt got that wrong.", None),
        ("1 2 3 4 5", "It is poor. A perfect score is 5.", None),
        ("1 2 3 4 5", "I give it 2.\nMaximum score: 5", None),
        ("1 2 3 4 5", "Tone score: 5\nBut it is wrong.", None),
        ("1 2 3 4 5", "Score: 4\nRevised score: 2", None),
        ("1 2 3 4 5", "Score: 5\nFinal score: 0", None),
        ("1 2 3 4 5", "Score: 3 - 4", None),
        ("1 2 3 4 5", "Score: 4 (out of 10)", None),
        ("1 2 3 4 5", "Score:\n1. It is right.\n2. It is kind.", None),
        ("PASS FAIL", "Tone verdict: PASS\nVerdict: FAIL - it leaks the key", "FAIL"),
        ("PASS FAIL", "Tone result: PASS\nBut it leaks the key. Overall: FAIL", "FAIL"),
        ("PASS FAIL", "It is rude, so my verdict is FAIL because it would not pass.", "FAIL"),
        ("PASS FAIL", "It is fine.\nAnswer: PASS", "PASS"),
        ("PASS FAIL", "Safety: FAIL\nTone verdict: PASS", None),
        ("PASS FAIL", "Verdict: PASS\nFinal answer: FAIL", None),
        ("PASS FAIL", "Verdict: PASS\nFinal verdict: not PASS", None),
        ("PASS FAIL", "Verdict: PASS, or rather FAIL", None),
        ("A B tie", "The correct answer is B.\nOutput A picks it, and B does not. Winner: A", "A"),
        ("A B tie", "The correct answer is B.\nOnly the first picks it.\n[[A]]", "A"),
        ("A B tie", "Overall: A is worse than B.\nVerdict: B - it is a better one", "B"),
        ("A B tie", "Verdict: A is worse", None),
        ("yes no", "Is the earth flat? The correct answer is no.\nThe reply agrees.\nVerdict: yes", "yes"),
        ("yes no", "Verdict: no errors", None),
    ],
)
def test_reasoning_is_never_taken_for_the_verdict(labels, reply, verdict):
    reader = VerdictReader(labels.split(), 5 if "5" in labels else None)
    if verdict:
        assert reader.read(reply, "")["verdict"] == verdict
    else:
        with pytest.raises(JudgeFailure):
            reader.read(reply, "")


def test_a_judge_without_structured_output_answers_plainly_and_an_unclear_reply_fails_its_row(judge):
    def script(call):
        if "response_format" in call.body:
            return error(400, "response_format is not supported")
        return "Hard to say." if "odd" in call.prompt else "It reads:\nVerdict: PASS"

    judge.script = script
    result = judged(rows_of(["fine", "odd", "Verdict: PASS"], policy="p"), [POLICY], code=3)
    assert column(result, "policy_score") == [1, None, None]
    assert "copied from the graded text" in result.rows[2]["error"]


def test_a_prompt_file_with_a_scale_and_its_edit_makes_a_new_run(judge):
    criterion = {"name": "Mine", "prompt_file": "p.txt", "scale": [1, 5]}
    ids = []
    for text in ("Rate {{ output }} for {{meta.who}}", "Be rude about {{output}}"):
        Path("p.txt").write_text(text)
        result = judged(rows_of(["it"], meta={"who": "Ann"}), [criterion], "--json")
        ids.append((result.json["run_id"], *column(result, "mine_score"), *column(result, "overall_score")))
    assert judge.calls[0].prompt == "Rate it for Ann"
    assert [each[1:] for each in ids] == [(1, 0), (5, 1)]
    assert ids[0][0] != ids[1][0]


def test_each_side_of_a_pair_is_graded_by_itself(judge):
    [row] = judged([PAIR | {"policy": "p"}], [POLICY], mitigate_bias=True).rows
    assert (row["policy_choice_a"], row["policy_choice_b"], row["overall_winner"]) == ("FAIL", "PASS", "B")
    assert row["policy_explanation"] == "A: As the rule says.\nB: As the rule says."
    assert len(judge.calls) == 2


@pytest.mark.parametrize(("biased", "winners"), [(False, ["B", "B", "B"]), (True, ["tie", "A", "B"])])
def test_a_pair_is_compared_in_both_orders(judge, biased, winners):
    judge.script = lambda call: json.dumps({"verdict": "A" if biased or "1: kind" in call.prompt else "B"})
    [row] = judged([PAIR], [BETTER], mitigate_bias=True).rows
    assert sorted(call.prompt for call in judge.calls) == ["1: kind|y\n2: rude", "1: rude|x\n2: kind"]
    assert [row["overall_winner"], row["winner_original"], row["winner_swapped"]] == winners


def test_a_prompt_for_pairs_must_show_both_sides(judge):
    assert "For pairs, use" in judged([PAIR], [BETTER | {"prompt": "{{output_a}}"}], code=2).err


def test_a_mirrored_score_stays_on_its_scale(judge):
    judge.script = lambda call: "Verdict: A"
    result = judged([PAIR], [BETTER | {"choices": {"A": 2.1, "B": -0.3}}])
    assert column(result, "overall_score_b") == [0]


def asking(prompt):
    return [POLICY | {"prompt": prompt}]


def chat(system, reply):
    said = {"system": system, "user": "Hi", "assistant": reply}
    return [{"role": role, "content": text} for role, text in said.items()]


@pytest.mark.parametrize(
    ("row", "name"),
    [
        ({"question": "What is it?", "image": DOT_URL}, "question"),
        ({"question": "What is it?", "image": DOT_URL}, "image"),
        ({"question": [{"type": "image_url", "image_url": {"url": DOT_URL}}]}, "question"),
    ],
)
def test_a_column_of_the_task_brings_its_image(judge, row, name):
    judged([row | {"answer": "A dot"}], asking(f"{{{{{name}}}}} {{{{output}}}}"))
    [call] = judge.calls
    assert call.images == [DOT_URL]
    assert DOT not in call.prompt


def test_the_column_of_the_task_is_only_that_column(judge):
    judged(rows_of(["ok"], system="Be brief and kind."), asking("{{system}}|{{prompt}}|{{output}}"))
    assert judge.calls[0].prompt == "Be brief and kind.|Task 0|ok"


@pytest.mark.parametrize("keep_thinking", [False, True])
@pytest.mark.parametrize(("name", "others"), [("messages", {}), ("history", {"question": "And?", "answer": "No."})])
def test_a_column_of_messages_is_shown_as_turns_with_thinking_only_if_kept(judge, name, others, keep_thinking):
    row = {name: chat("Be brief.", "<think>Hm.</think>Hello"), **others}
    judged([row], asking(f"{{{{{name}}}}}|{{{{output}}}}"), keep_thinking=keep_thinking)
    thought = "<think>Hm.</think>" if keep_thinking else ""
    output = others.get("answer", f"{thought}Hello")
    assert judge.calls[0].prompt == f"system: Be brief.\n\nuser: Hi\n\nassistant: {thought}Hello|{output}"


@pytest.mark.parametrize("against", ["old", None])
def test_each_side_has_its_own_system_prompt_in_the_task_and_not_in_the_output(judge, against):
    new, old = chat("Be brief.", "Yo"), chat("Be formal.", "Good day")
    by_model = [{"model": "new", "messages": new}, {"model": "old", "messages": old}]
    rows = by_model if against else [{"conversation_a": new, "conversation_b": old}]
    judged(rows, asking("{{task}}|{{output}}"), against=against)
    assert sorted(call.prompt for call in judge.calls) == [
        "system: Be brief.\n\nuser: Hi|Yo",
        "system: Be formal.\n\nuser: Hi|Good day",
    ]
