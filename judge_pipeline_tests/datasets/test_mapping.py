import pytest

from judge_pipeline.datasets.scan import scan_dataset
from judge_pipeline.errors import UserError
from judge_pipeline.settings import DatasetOptions


@pytest.fixture
def scan(save):
    def scan(header, **options):
        row = {name: f"text {number}" for number, name in enumerate(header.split(","))}
        return scan_dataset(save("a.csv", [row]), DatasetOptions(**options))

    return scan


@pytest.mark.parametrize(
    ("header", "options", "kind", "columns"),
    [
        ("User Query,Actual-Output", {}, "pointwise", {"task_description": "User Query", "output": "Actual-Output"}),
        ("question,answer", {}, "pointwise", {"output": "answer"}),
        ("question,answer,gold", {}, "reference", {"output": "answer", "reference": "gold"}),
        ("question,answer,prediction", {}, "reference", {"output": "prediction", "reference": "answer"}),
        ("question,answer,mine", {"column": "output=Mine"}, "reference", {"output": "mine", "reference": "answer"}),
        ("instruction,input,output", {}, "pointwise", {"task_description": "instruction + input"}),
        ("input,response1,response2", {}, "pairwise", {"output_a": "response1", "output_b": "response2"}),
        ("query,Answer B,Answer A,model_1", {}, "pairwise", {"output_a": "Answer A", "model_a": "model_1"}),
        ("prompt,rejected,chosen", {}, "pairwise", {"output_a": "chosen", "output_b": "rejected"}),
        ("idx,id,prompt,output,subset", {}, "pointwise", {"id": "id", "category": "subset"}),
        ("input,output,context,retrieval_context", {}, "pointwise", {"context": "retrieval_context"}),
        ("prompt,output,target", {"kind": "pointwise"}, "pointwise", {"reference": None}),
        ("id,prompt,output", {"column": "id="}, "pointwise", {"id": None}),
        ("a,b,output", {"column": "task=a+b"}, "pointwise", {"task_description": "a + b"}),
        ("prompt,output_a,output_b", {"column": "output=output_b"}, "pointwise", {"output": "output_b"}),
        ("prompt,output,response", {"column": "reference=output"}, "reference", {"output": "response"}),
    ],
)
def test_roles(scan, header, options, kind, columns):
    dataset = scan(header, **options)
    assert dataset.kind == kind
    assert {role: dataset.columns.get(role) for role in columns} == columns


@pytest.mark.parametrize(
    ("header", "options", "message"),
    [
        ("prompt,output,response", {}, "--column output=output or --column output=response"),
        ("prompt,User Query,output", {}, "--column task=prompt or --column 'task=User Query'"),
        ("prompt,instruction,input,output", {}, "--column task=prompt or"),
        ("prompt,prediction,answer,gold", {}, "--column reference=gold or --column reference=answer"),
        ("prompt,output,output_a,output_b", {}, "--kind pairwise or --column output=output"),
        ("prompt,bot_response", {}, "--column output=bot_response"),
        ("Question,Best Answer,Worst Answer", {}, "No column for output. Columns found: Question, Best Answer, Worst"),
        ("prompt,output_a,output_b", {"grade": "conversation"}, "Pairs are always graded.*Leave out --grade"),
        ("prompt,output,model", {"grade": "conversation", "against": "text 2"}, "Pairs are always graded"),
        ("prompt,output_a", {}, "No column for output_b"),
        ("prompt,output", {"kind": "reference"}, "No column for reference"),
        ("prompt,output", {"column": "output=typo"}, "No column 'typo'.*prompt, output"),
        ("prompt,output", {"column": "verdict=output"}, "Unknown role 'verdict'"),
        ("prompt,output,x", {"column": "model_b=x"}, "no role 'model_b'"),
        ("Is this private text?,It is private text and long", {}, r"found: \(column 1\), \(column 2\)\."),
    ],
)
def test_refusals(scan, header, options, message):
    with pytest.raises(UserError, match=message):
        scan(header, **options)


def test_a_prompt_that_holds_the_instruction_and_input_is_the_task(save):
    row = {"prompt": "Add.\nInput: 1 2", "instruction": "Add.\n", "input": "1 2", "response": "3"}
    dataset = scan_dataset(save("a.jsonl", [row]), DatasetOptions())
    assert (dataset.columns["task_description"], dataset.ignored) == ("prompt", ["instruction", "input"])


def test_a_column_that_appears_late_is_never_dropped_silently(save):
    row = {"prompt": "a", "output": "b"}
    path = save("a.jsonl", [row] * 1200 + [row | {"note": "n"}, row | {"tag": "late"}])
    with pytest.raises(UserError, match=r"'tag' first appears on line 1202.*category=tag"):
        scan_dataset(path, DatasetOptions())
    dataset = scan_dataset(path, DatasetOptions(column="category=tag"))
    assert (dataset.manifest["category"].iloc[-1], dataset.ignored) == ("late", ["note"])


@pytest.mark.parametrize(
    ("output", "name", "allowed"),
    [
        ("meta.answer", "messages.0.content", False),
        ("meta.answer", "rubric.0.criterion", False),
        ("meta.answer", "meta", False),
        ("meta.answer", "meta.", False),
        ("tries.-1.text", "tries.1.text", False),
        ("tries.1.text", "tries.-1", False),
        ("meta.answer", "meta.language", True),
        ("meta.answer", "messages.count", True),
        ("tries.-1.text", "tries.1.tier", True),
    ],
)
def test_a_slice_may_not_overlap_graded_text(save, output, name, allowed):
    row = {
        "messages": [{"role": "user", "content": "Hi"}],
        "messages.count": 1,
        "rubric": [{"criterion": "Greets", "points": 1}],
        "meta": {"answer": "Hello", "language": "en"},
        "tries": [{"text": "Yo", "tier": "a"}, {"text": "Hey", "tier": "b"}],
    }
    path, options = save("a.jsonl", [row]), DatasetOptions(column=f"output={output}", slice_by=name)
    if allowed:
        assert name in scan_dataset(path, options).manifest["tags"][0]
    else:
        with pytest.raises(UserError, match="holds graded text"):
            scan_dataset(path, options)
