"""Each kind of criterion, dataset, gate and report, through the CLI, Python and Dagster, with the mock judge."""

import argparse
import contextlib
import os
import shutil
import sys
import tempfile
from pathlib import Path

from judge_pipeline_tests.benchmarks.measuring import measure, print_row, synthetic_rows
from judge_pipeline_tests.support.commands import BIN, EVALUATE_FILE, ROOT, write_config, write_jsonl

POLICY = {
    "name": "Policy",
    "prompt": "Task: {{task_description}}\nReply: {{output}}",
    "choices": {"PASS": 1, "FAIL": 0},
}
CHECKS = [
    {"name": "Short", "max_words": 300},
    {"name": "Numbered", "regex": r"w\d{4}"},
    {"name": "Clean", "not_contains": "sorry"},
    {"name": "Shaped", "json_schema": {"type": "object", "required": ["answer"]}},
]
SCORER = "import judge_pipeline as jp\n\n@jp.scorer\ndef brief(row):\n    return len(row.output) < 1200\n"
WAYS = {
    "CLI": [BIN / "llm-judge", "batch", "--config", "judge.yaml"],
    "Python": [sys.executable, "-c", "import judge_pipeline as jp; jp.evaluate(config='judge.yaml').rows"],
    "Dagster": [BIN / EVALUATE_FILE[0], *EVALUATE_FILE[1:], "judge.yaml"],
}


def dataset(rows, **columns):
    """Each keyword is a column, and a function of the row that gives its value."""
    return write_jsonl("rows.jsonl", (row | {name: of(row) for name, of in columns.items()} for row in rows))


def rubric(row):
    words = row["output"].split()
    return [{"criterion": f"Mentions {word}.", "points": 2} for word in words[: 3 + len(words[0])]]


def conversation(row):
    """Three turns, one of which calls a tool."""
    words = row["output"].split()
    first, result, second, third = (" ".join(words[start::4]) for start in range(4))
    call = {"id": "1", "type": "function", "function": {"name": "search", "arguments": '{"query": "w1"}'}}
    messages = [
        {"role": "user", "content": row["task_description"]},
        {"role": "assistant", "content": first},
        {"role": "user", "content": "Look it up."},
        {"role": "assistant", "content": None, "tool_calls": [call]},
        {"role": "tool", "tool_call_id": "1", "content": result},
        {"role": "assistant", "content": second},
        {"role": "user", "content": "And then?"},
        {"role": "assistant", "content": third},
    ]
    return {"id": row["id"], "messages": messages}


def joined(rows):
    """Two models' files and a file of questions, with half as many questions as `rows`."""
    half = len(rows) // 2
    write_jsonl("questions.jsonl", ({"id": row["id"], "question": row["task_description"]} for row in rows[:half]))
    for model, answers in (("alpha", rows[:half]), ("beta", rows[half:])):
        pairs = zip(rows, answers, strict=False)
        write_jsonl(f"{model}.jsonl", ({"id": row["id"], "output": answer["output"]} for row, answer in pairs))
    return {"input": ["alpha.jsonl", "beta.jsonl"], "questions": "questions.jsonl"}


def python_scorer(rows):
    Path("checks.py").write_text(SCORER)
    return {"input": dataset(rows), "criteria": [{"name": "Brief", "python": "checks:brief"}]}


def hard_gates(rows):
    columns = {"must_pass": lambda row: row["id"].endswith("00"), "team": lambda row: row["id"][-1]}
    return {"input": dataset(rows, **columns), "min_score": 0.01, "pass_mark": 0.01, "slice_by": "team"}


FEATURES = {  # each writes its files, and returns its settings
    "one criterion on a scale": lambda rows: {"input": dataset(rows)},
    "own prompt": lambda rows: {"input": dataset(rows), "criteria": [POLICY]},
    "rubric of 5 to 8 items": lambda rows: {"input": dataset(rows, rubric=rubric), "criteria": ["Rubric"]},
    "faithfulness": lambda rows: {
        "input": dataset(rows, context=lambda row: row["output"][::2]),
        "criteria": ["Faithfulness"],
    },
    "four checks": lambda rows: {"input": dataset(rows), "criteria": CHECKS},
    "Python scorer": python_scorer,
    "conversations": lambda rows: {"input": write_jsonl("rows.jsonl", map(conversation, rows))},
    "joined files": joined,
    "joined files, `against`": lambda rows: joined(rows) | {"against": "alpha"},
    "hard gates and slices": hard_gates,
    "HTML report with text": lambda rows: {"input": dataset(rows), "report": "report.html", "include_text": True},
}


def time_feature(feature, count, way):
    with tempfile.TemporaryDirectory() as folder, contextlib.chdir(folder):
        settings = {"provider": "mock", "criteria": ["Helpfulness"], "experiment": "e", "output": "results.csv"}
        write_config(**settings | FEATURES[feature](list(synthetic_rows(count))))
        os.mkdir("home")
        shutil.copy(ROOT / "dagster.yaml", "home")
        took = measure(WAYS[way], {"DAGSTER_HOME": os.path.abspath("home")})
        assert Path("results.csv").exists()
        return took


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--rows", nargs="+", type=int, default=[100, 20_000])
    parser.add_argument("--ways", nargs="+", choices=WAYS, default=list(WAYS))
    parser.add_argument("--features", nargs="+", choices=FEATURES, default=list(FEATURES))
    parser.add_argument("--clock", choices=["seconds", "cpu"], default="seconds")
    options = parser.parse_args()
    columns = [(count, way) for count in options.rows for way in options.ways]
    print_row("", *(f"{count:,} rows, {way}" for count, way in columns))
    for feature in options.features:
        print_row(feature, *(f"{getattr(time_feature(feature, *each), options.clock):.1f}" for each in columns))


if __name__ == "__main__":
    main()
