import pytest

from judge_pipeline_tests.support.commands import llm_judge, write_jsonl

QUESTIONS = [{"id": f"q{n}", "prompt": f"Task {n}", "must_pass": n == 7} for n in range(100)]
ALL = range(100)
ALL_BUT_MARKED = [n for n in ALL if n != 7]


def batch(*flags, code, questions=None, **answered):
    """Each keyword is a model, with the numbers of the questions that it answers."""
    inputs = ["--questions", write_jsonl("questions.jsonl", questions)] if questions else []
    for model, numbers in answered.items():
        asked = [{"id": f"q{n}"} if questions else QUESTIONS[n] for n in numbers]
        inputs += ["--input", write_jsonl(f"{model}.jsonl", [row | {"output": "(worth 9)"} for row in asked])]
    return llm_judge("batch", *inputs, "--experiment", "qa", "--run-name", "v", *flags, code=code).out


@pytest.mark.parametrize("flags", [(), ("--sample", 5), ("--against", "old"), ("--against", "old", "--column", "id=")])
@pytest.mark.parametrize("others", [{}, {"rival": ALL}])
def test_a_must_pass_task_that_one_model_skipped_cannot_pass(server, flags, others):
    printed = batch(*flags, code=3, old=ALL, new=ALL_BUT_MARKED, **others)
    assert ("No pair with new" if "--against" in flags else "No answer from new to") in printed
    assert f" 1 must_pass task ({'row 8' if 'id=' in flags else 'q7'})." in printed


@pytest.mark.parametrize(("flags", "others"), [((), {}), ((), {"old": ALL}), (("--against", "old"), {"old": ALL})])
def test_a_must_pass_question_without_an_answer_cannot_pass(server, flags, others):
    batch(*flags, code=0, questions=QUESTIONS, new=ALL[1:], **others)
    assert " 1 must_pass task (q7)." in batch(*flags, code=3, questions=QUESTIONS, new=ALL_BUT_MARKED, **others)
    assert " 1 must_pass task (q7)." in llm_judge("experiments", "report", "qa/v").out


def test_the_same_answers_to_other_questions_get_a_verdict_of_their_own(server):
    batch(code=0, questions=QUESTIONS[:7], new=range(7))
    batch(code=3, questions=QUESTIONS[:8], new=range(7))
    assert len(server.calls) == 7


@pytest.mark.parametrize("flags", [(), ("--sample", 2)])
@pytest.mark.parametrize("setup", [{"questions": QUESTIONS}, {"old": ALL}])
def test_a_few_answers_do_not_meet_a_minimum(server, flags, setup):
    batch(*flags, code=0, new=[0, 1, 7], **setup)
    printed = batch("--min-score", 0.8, *flags, code=3, new=[0, 1, 7], **setup)
    assert "No answer from new to 97 of 100 tasks (q2, q3, q4, q5, q6 and 92 more)." in printed


def test_unanswered_questions_count_against_the_coverage_as_unscored_rows_do(server):
    batch("--min-score", 0.8, code=0, questions=QUESTIONS, new=ALL[2:])
    batch("--min-score", 0.8, code=3, questions=QUESTIONS, new=ALL[3:])
    batch("--min-score", 0.8, "--min-coverage", 0.97, code=0, questions=QUESTIONS, new=ALL[3:])
    batch("--min-score", 0.95, code=1, questions=QUESTIONS, new=ALL[3:])


def test_only_the_subjects_gaps_count(server):
    flags, models = ("--against", "old", "--min-score", 0.8), {"old": ALL, "new": ALL, "rival": range(3)}
    batch(*flags, "--subject", "new", code=0, **models)
    batch(*flags, "--subject", "A", code=3, **models)


def test_models_with_tasks_of_their_own_owe_each_other_nothing(server):
    batch("--min-score", 0.8, code=0, large=ALL[:60], small=ALL[55:])
