import json

import pandas as pd
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from judge_pipeline.datasets.scan import scan_dataset
from judge_pipeline.datasets.stream import read_cases
from judge_pipeline.scorers.scale.prompt import material
from judge_pipeline.settings import DatasetOptions
from judge_pipeline_tests.support.conversations import DOT, DOT_URL, FORMATS, PARTS, assistant, called, user

TEXTS = {part: f"the-{part}" for part in PARTS}
ASK, DONE = user("Lock the shed."), assistant("Done.")
LOCKED = "assistant: [tool call 1] lock()\n\ntool: [tool result 1] ok\n\nassistant: Done."
each_format = pytest.mark.parametrize("write", FORMATS, ids=lambda write: write.__name__)


@pytest.fixture(scope="session")
def read(save):
    def read(row, name="a.jsonl", **options):
        (case,) = read_cases(save(name, [row]), DatasetOptions(**options))
        return case

    return read


@each_format
def test_the_output_is_all_that_the_assistant_did_since_the_last_question(read, write):
    case = read({"messages": write(TEXTS)})
    assert [part for part in PARTS if TEXTS[part] in case.task] == ["system", "ask", "earlier", "again"]
    assert [part for part in PARTS if TEXTS[part] in case.outputs[0]] == list(PARTS[4:])
    assert case.outputs[0].count("[tool call") == case.outputs[0].count("[tool result") == 1
    assert case.answers[0].startswith("the-answer")
    assert "its-name" not in material(case)
    whole = read({"messages": write(TEXTS)}, grade="conversation")
    assert [part for part in PARTS if TEXTS[part] in whole.outputs[0]] == list(PARTS[2:])


@each_format
@settings(max_examples=25)
@given(
    part=st.sampled_from(PARTS),
    planted=st.text(st.characters(categories=["L", "N"]), min_size=1, max_size=12).map("planted {}!".format),
    saved=st.sampled_from(["jsonl", "yaml", "json in a cell", "pandas"]),
    layout=st.sampled_from(["one column", "second of a pair", "beside its task"]),
    grade=st.sampled_from(["turn", "conversation"]),
)
def test_text_planted_in_any_part_reaches_the_judge_and_changes_the_hash(
    read, write, part, planted, saved, layout, grade
):
    grade = "turn" if layout == "second of a pair" else grade

    def case_of(texts):
        row = {
            "one column": {"messages": write(texts)},
            "second of a pair": {"chosen": write(TEXTS | {"ask": texts["ask"]}), "rejected": write(texts)},
            "beside its task": {"prompt": texts["ask"], "response": write(texts)},
        }[layout]
        if saved in ("jsonl", "yaml"):
            return read(row, f"a.{saved}", grade=grade)
        spell = json.dumps if saved == "json in a cell" else repr
        return read(
            {name: cell if name == "prompt" else spell(cell) for name, cell in row.items()}, "a.csv", grade=grade
        )

    case = case_of(TEXTS | {part: planted})
    assert planted in material(case)
    assert case.content_hash != case_of(TEXTS).content_hash


@pytest.mark.parametrize(
    ("row", "task", "outputs"),
    [
        ({"query": [ASK], "response": [*called("lock"), DONE]}, "Lock the shed.", (LOCKED,)),
        ({"query": [ASK], "response": [ASK, *called("lock"), DONE]}, "Lock the shed.", (LOCKED,)),
        ({"traj": [ASK, *called("lock"), DONE]}, "Lock the shed.", (LOCKED,)),
        ({"input": [ASK, *called("lock"), DONE]}, "Lock the shed.", (LOCKED,)),
        ({"messages": [ASK, *called("lock"), DONE], "model_output": "Done."}, "Lock the shed.", (LOCKED,)),
        (
            {"messages": [ASK, called("lock")[0] | {"role": "planner"}, DONE]},
            "Lock the shed.",
            ("planner: [tool call 1] lock()\n\nassistant: Done.",),
        ),
        (
            {"query": "Go", "response": [user("Hm") | {"role": "critic"}, DONE]},
            "Go",
            ("critic: Hm\n\nassistant: Done.",),
        ),
        ({"conversation": {"messages": [ASK, DONE]}}, "Lock the shed.", ("Done.",)),
        ({"messages": [ASK, {"role": "agent", "content": "Done."}]}, "Lock the shed.", ("Done.",)),
        ({"messages": [ASK, assistant(None, function_call={"name": "lock"})]}, None, ("[tool call 1] lock()",)),
        ({"messages": [ASK, assistant(None, refusal="No.")]}, None, ("[refusal] No.",)),
        ({"messages": [ASK, assistant("[tool call 1] lock()")]}, None, ("\\[tool call 1] lock()",)),
        (
            {"prompt": "Lock.", "output": "Done.", "tool_calls": [{"name": "lock"}]},
            None,
            ("[tool call 1] lock()\nDone.",),
        ),
        ({"messages": [ASK, DONE, ASK], "answer": "Again."}, None, ("Again.",)),
        ({"query": [ASK], "response_a": [*called("lock"), DONE], "response_b": "No."}, None, (LOCKED, "No.")),
        ({"conversations": [ASK], "chosen": DONE, "rejected": assistant("No.")}, "Lock the shed.", ("Done.", "No.")),
        (
            {"conversation_a": [ASK, DONE, user("Sure?"), DONE], "conversation_b": [ASK, assistant("No."), ASK, DONE]},
            "Lock the shed.",
            (
                "assistant: Done.\n\nuser: Sure?\n\nassistant: Done.",
                "assistant: No.\n\nuser: Lock the shed.\n\nassistant: Done.",
            ),
        ),
        (
            {
                "system": "Be brief.",
                "tools": [{"name": "lock"}],
                "history": [["Hi", "Yo"]],
                "input": "Go",
                "output": "b",
            },
            'system: Be brief.\n\ntools: [{"name": "lock"}]\n\nuser: Hi\n\nassistant: Yo\n\nuser: Go',
            ("b",),
        ),
        ({"system": "GPT-4 Turbo", "history": [], "input": "Go", "output": "b"}, "Go", ("b",)),
        ({"question": "Pick.", "choices": ["x", "y"], "answer": "x"}, "Pick.", ("x",)),
        (
            {"gen_ai.input.messages": json.dumps([ASK]), "gen_ai.output.messages": json.dumps([DONE])},
            "Lock the shed.",
            ("Done.",),
        ),
    ],
)
def test_tasks_and_outputs(read, row, task, outputs):
    case = read(row)
    assert (case.task, case.outputs) == (task or case.task, outputs)


def test_context_and_unanswered_turns_reach_the_judge_outside_the_output(read):
    reply = assistant("At nine.", context="Shuts at seven.", retrieval_context=["Shuts at seven.", "Opens at six."])
    case = read({"messages": [user("When?"), reply, user("Thanks")]})
    assert (case.task, case.outputs) == ("When?", ("At nine.",))
    assert case.context.startswith("Shuts at seven.\n\nOpens at six.\n\nAfter the output")
    assert case.context.endswith("user: Thanks")


def test_the_ids_of_calls_change_no_hash_but_which_result_is_whose_does(read):
    def content_hash(first, second, order):
        (one, result), (other, reply) = called("lock", "ok", first), called("open", "error", second)
        results = [result | {"tool_call_id": order[0]}, reply | {"tool_call_id": order[1]}]
        calls = assistant(None, tool_calls=one["tool_calls"] + other["tool_calls"])
        return read({"messages": [ASK, calls, *results, DONE]}).content_hash

    assert content_hash("a", "b", "ab") == content_hash("x", "y", "xy") != content_hash("a", "b", "ba")


def test_a_task_stays_the_same_task_under_a_new_system_prompt(save):
    rows = [{"system": prompt, "prompt": "Hi", "output": "Yo"} for prompt in ("Be brief.", "Be kind.", "")]
    manifest = scan_dataset(save("a.jsonl", rows), DatasetOptions()).manifest
    assert (manifest["task_hash"].nunique(), manifest["content_hash"].nunique()) == (1, 3)


@pytest.mark.parametrize(
    "output",
    [
        "<think>Musing</think>\n\n42",
        assistant("<think>Musing</think>42"),
        assistant("42", reasoning_content="Musing"),
        assistant([{"type": "thinking", "thinking": "Musing", "signature": "s"}, {"type": "text", "text": "42"}]),
        {"role": "model", "parts": [{"text": "Musing", "thought": True}, {"text": "42"}]},
        [{"type": "reasoning", "summary": [{"type": "summary_text", "text": "Musing"}]}, assistant("42")],
    ],
)
def test_thinking_is_left_out_and_counted_unless_it_is_kept(read, output):
    row = {"prompt": "Six sevens?", "output": output}
    assert read(row).outputs == ("42",)
    assert "thinking is left out of 1 row" in scan_dataset("a.jsonl", DatasetOptions()).warnings[0]
    assert "Musing" in read(row, keep_thinking=True).outputs[0]


@pytest.mark.parametrize("name", ["a.jsonl", "a.csv"])
@pytest.mark.parametrize(
    "output",
    [
        assistant("42"),
        assistant({"answer": "42"}),
        {"status_code": 200, "body": {"model": "its-name", "choices": [{"message": assistant("42")}]}},
        {"choices": [{"text": "42", "finish_reason": "stop"}], "model": "its-name"},
        {"object": "response", "model": "its-name", "output": [assistant([{"type": "output_text", "text": "42"}])]},
        {"type": "message", "model": "its-name", "usage": {"tokens": 1}} | assistant([{"type": "text", "text": "42"}]),
        {"candidates": [{"content": {"role": "model", "parts": [{"text": "42"}]}, "finishReason": "STOP"}]},
        {"output": "42", "tokenUsage": {"total": 9}},
        [{"response": "42", "modelIdentifier": "its-name"}],
    ],
)
def test_known_wrappers_are_opened(read, output, name):
    case = read({"prompt": "Six sevens?", "output": json.dumps(output) if name == "a.csv" else output}, name)
    assert case.outputs == ("42",)


@pytest.mark.parametrize("name", ["a.jsonl", "a.csv"])
@pytest.mark.parametrize(
    "output",
    [
        {"answer": "42"},
        {"output": "42"},
        {"raw": "Win a prize", "label": "spam"},
        {"role": "admin", "content": "Ann"},
        {"role": "user", "content": "Hi"},
        {"choices": ["tea", "milk"]},
        [{"type": "image", "name": "cat.png"}],
    ],
)
def test_any_other_object_is_graded_as_json(read, output, name):
    case = read({"prompt": "As JSON.", "output": json.dumps(output) if name == "a.csv" else output}, name)
    assert case.outputs == (json.dumps(output),)


def test_what_is_left_out_of_a_wrapper_is_named(save):
    row = {"prompt": {"raw": "Six sevens?", "label": "{{q}}"}, "response": {"output": "42", "cached": False}}
    assert scan_dataset(save("a.jsonl", [row]), DatasetOptions()).ignored_fields == "cached, label"


def test_cells_that_are_all_written_as_json(read):
    row = {"input": [user("東京は？")], "output": assistant("日本"), "expectedOutput": "日本"}
    case = read({name: json.dumps(value) for name, value in row.items()}, "a.csv")
    assert (case.task, case.outputs, case.references) == ("東京は？", ("日本",), ("日本",))


def test_conversations_that_went_through_parquet_and_pandas(read):
    row = {"messages": [ASK, *called("lock"), DONE]}
    expected = read(row).content_hash
    assert read(row, "a.parquet").content_hash == expected
    pd.read_parquet("a.parquet").to_csv("a.csv", index=False)
    assert next(read_cases("a.csv", DatasetOptions())).content_hash == expected


@pytest.mark.parametrize(
    "part",
    [
        {"type": "image_url", "image_url": {"url": DOT_URL, "detail": "low"}},
        {"type": "input_image", "image_url": DOT_URL},
        {"type": "image", "source": {"type": "base64", "media_type": "image/png", "data": DOT}},
        {"inlineData": {"mimeType": "image/png", "data": DOT}},
        {"type": "blob", "modality": "image", "mime_type": "image/png", "content": DOT},
    ],
)
def test_an_image_is_carried_beside_the_text_that_names_it(read, part):
    case = read({"messages": [user([{"type": "text", "text": "Colour?"}, part]), DONE]})
    ((name, url),) = case.images.items()
    assert (case.task, url) == (f"Colour?\n[image {name}]", DOT_URL)
    assert read({"prompt": "Colour?", "image": DOT_URL, "output": "Done."}).content_hash == case.content_hash
    assert read({"prompt": "Colour?", "image": DOT_URL + "A", "output": "Done."}).content_hash != case.content_hash


@pytest.mark.parametrize(
    ("row", "cause"),
    [
        ({"messages": [user([{"type": "image_url", "image_url": {"url": "SECRET.png"}}]), DONE]}, "Embed the image"),
        ({"messages": [user([{"type": "image", "image": "file:///SECRET"}]), DONE]}, "Embed the image"),
        ({"prompt": "Colour?", "image": "photos/SECRET.jpg", "output": "Red"}, "Embed the image"),
        ({"messages": [user([{"type": "input_audio", "input_audio": {"data": "SECRET"}}]), DONE]}, "audio"),
        (
            {"prompt": "Hi", "choices": [{"index": 0, "message": DONE}, {"index": 1, "message": DONE}]},
            "several replies",
        ),
        ({"chosen": [ASK, DONE], "rejected": [user("SECRET"), DONE]}, "do not open with the same turn"),
        ({"turns": ["SECRET", "And?"], "choices": [{"index": 0, "turns": ["Yes"]}]}, "differ in number"),
        ({"input": [ASK, DONE], "output": ""}, "Every output (output) is blank"),
    ],
)
def test_what_cannot_be_judged_is_an_error_that_quotes_nothing(save, row, cause):
    (error,) = scan_dataset(save("a.jsonl", [row]), DatasetOptions()).errors
    assert cause in error
    assert "SECRET" not in error


def test_chats_of_text_keep_the_hashes_that_stored_runs_have(save):
    system = {"role": "system", "content": "Be brief."}
    rows = [{"messages": turns} for turns in ([ASK, DONE], [system, ASK, DONE, user("Sure?"), assistant("Yes.")])]
    assert scan_dataset(save("a.jsonl", rows), DatasetOptions()).fingerprint == "3e4da239e8763fb94119e68d865e5a8b"
    pair = {"prompt": "Lock the shed.", "chosen": [ASK, DONE], "rejected": [ASK, assistant("No.")]}
    assert scan_dataset(save("a.jsonl", [pair]), DatasetOptions()).fingerprint == "479f12495e5307a4984717b74eb4092e"
