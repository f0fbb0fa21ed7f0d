"""Judging rows with criteria of any kind, and a script that lets the loopback judge answer their questions."""

import json
import re
from pathlib import Path

from judge_pipeline_tests.support.commands import llm_judge, write_config, write_jsonl
from judge_pipeline_tests.support.judge_server import OUTPUT

POLICY = {
    "name": "Policy",
    "prompt": "Rule: {{policy}}\nReply: {{output}}\nEnd with Verdict: PASS or Verdict: FAIL",
    "choices": {"PASS": 1, "FAIL": 0},
}
ITEM = re.compile(r"<<BEGIN ITEM (\w+) \w+>>\n(.*?)\n<<END", re.DOTALL)


def answer_any(call):
    """An item is met, and a sentence supported, if the output or the context has it. An own prompt fails on `rude`."""
    keys = call.body["response_format"]["json_schema"]["schema"]["properties"]
    if "verdict" in keys:
        labels = keys["verdict"]["enum"]
        return json.dumps({"explanation": "As the rule says.", "verdict": labels[-1 if "rude" in call.prompt else 0]})
    [(_, output), *_] = OUTPUT.findall(call.prompt)
    if "item1" in keys:
        items = ITEM.findall(call.prompt)
        return json.dumps({key: {"explanation": f"On {key}.", "met": text in output} for key, text in items})
    if "claims" in keys:
        context = call.prompt.partition("<<BEGIN OUTPUT")[0]
        claims = [{"claim": each, "supported": each in context} for each in re.findall(r"Fact \w+\.", output)]
        return json.dumps({"claims": claims})
    return None


def rows_of(outputs, **columns):
    return [
        {"id": f"r{index}", "prompt": f"Task {index}", "response": output, **columns}
        for index, output in enumerate(outputs)
    ]


def judged(rows, criteria, *flags, code=0, **settings):
    """Run `llm-judge batch`. What it returns also has the result file's `rows`."""
    config = write_config(criteria=criteria, **settings)
    data = write_jsonl("data.jsonl", rows)
    output = Path("results.jsonl")
    result = llm_judge("batch", "--config", config, "--input", data, "--output", output, "--resume", *flags, code=code)
    result.rows = [json.loads(line) for line in output.read_text().splitlines()] if output.exists() else None
    return result


def column(result, name):
    return [row[name] for row in result.rows]


def stored_bytes():
    """All that is at rest, apart from the dataset and the settings."""
    return b"".join(path.read_bytes() for path in [*Path(".llm_judge").iterdir(), *Path().glob("results.*")])
