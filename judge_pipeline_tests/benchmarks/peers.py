"""This tool beside Inspect AI and promptfoo: the same rows, the same loopback judge, one call a row.

Installs the peers into FOLDER on first use. promptfoo needs Node.js 22.22 or later on PATH.
"""

import argparse
import contextlib
import json
import resource
import subprocess
import sys
import tempfile
from pathlib import Path
from typing import NamedTuple

from judge_pipeline_tests.benchmarks.measuring import measure, print_row, synthetic_rows, write_synthetic
from judge_pipeline_tests.support.commands import BIN
from judge_pipeline_tests.support.judge_server import JudgeServer

INSPECT, PROMPTFOO = "inspect-ai==0.3.299", "promptfoo@0.126.0"
REPLIES = {"inspect": "It helps.\nGRADE: C", "promptfoo": '{"pass": true, "score": 1, "reason": "It helps."}'}
OFFLINE = {f"PROMPTFOO_DISABLE_{name}": "1" for name in ("TELEMETRY", "UPDATE", "SHARING", "REMOTE_GENERATION")}
TIME_LIMIT = 240
HOSTED = ["--provider", "openai", "--model", "gpt-6-luna"]
OURS = {
    "llm-judge": [],
    "llm-judge-later": ["--no-reuse"],
    "llm-judge-openai": HOSTED,
    "llm-judge-openai-reused": HOSTED,
}
SECOND_RUN = ("llm-judge-later", "llm-judge-openai-reused")
"""These are timed on a second run of the same rows. One pays for them again, and the other makes no call."""
ONLY_IN = {"llm-judge-later": ("wide", "cluster")} | {
    tool: ("startup", "overhead") for tool in OURS if "openai" in tool
}
"""The other cases time the pacer, which every provider shares, or a limit on the rate, which is not remembered."""


class Case(NamedTuple):
    rows: int
    concurrency: int | None
    """None leaves each tool to its default."""
    server: dict


CASES = {
    "startup": Case(10, None, {}),
    "overhead": Case(3000, 64, {}),
    "limited": Case(1000, None, {"latency": 0.5, "jitter": 0.4, "per_second": 50}),
    "limited-10": Case(400, None, {"latency": 0.1, "jitter": 0.4, "per_second": 10}),
    "limited-150": Case(3000, None, {"latency": 0.3, "jitter": 0.4, "per_second": 150}),
    "wide": Case(3000, None, {"latency": 1, "jitter": 0.4, "slots": 256}),
    "cluster": Case(10_000, None, {"latency": 1, "jitter": 0.4, "slots": 1024}),
}


def install(folder):
    if not (folder / "inspect/bin/inspect").exists():
        subprocess.run([sys.executable, "-m", "venv", folder / "inspect"], check=True)
        subprocess.run([folder / "inspect/bin/pip", "install", "-q", INSPECT, "openai"], check=True)
    if not (folder / "node_modules/promptfoo").exists():
        subprocess.run(["npm", "install", "--ignore-scripts", "--prefix", folder, PROMPTFOO], check=True)


def command(tool, case, folder, url):
    def limit(*flag):
        return [*flag, case.concurrency] if case.concurrency else []

    if tool == "inspect":
        return [folder / "inspect/bin/python", Path(__file__).with_name("inspect_task.py"), *limit()]
    if tool == "promptfoo":
        judge = {"id": "openai:chat:judge", "config": {"apiBaseUrl": url, "apiKey": "unused"}}
        rubric = {"type": "llm-rubric", "value": "It helps with: {{task_description}}", "provider": judge}
        tests = [{"vars": row} for row in synthetic_rows(case.rows)]
        config = {"providers": ["echo"], "prompts": ["{{output}}"], "defaultTest": {"assert": [rubric]}, "tests": tests}
        Path("promptfooconfig.json").write_text(json.dumps(config))
        return [folder / "node_modules/.bin/promptfoo", "eval", "--no-table", "--no-progress-bar", *limit("-j")]
    stored = ["--output", "results.csv", "--experiment", "benchmark"]
    return [BIN / "llm-judge", "batch", "--input", "rows.jsonl", *OURS[tool], *stored, *limit("--workers")]


def run_case(name, tool, folder):
    case = CASES[name]
    with (
        tempfile.TemporaryDirectory() as home,
        contextlib.chdir(home),
        JudgeServer(**case.server, script=lambda call: REPLIES.get(tool)) as server,
    ):
        write_synthetic("rows.jsonl", case.rows)
        env = server.environment | OFFLINE | {"HOME": home, "LOCAL_BASE_URL": server.url, "LOCAL_API_KEY": "unused"}
        env |= {"OPENAI_BASE_URL": server.url, "OPENAI_API_KEY": "unused"}
        arguments = ["timeout", TIME_LIMIT, *command(tool, case, folder, server.url)]
        if tool in SECOND_RUN:
            measure([*arguments, "--run-name", "first"], env)
            server.calls.clear()
            server.answered, server.refused, server.first = 0, 0, None
        took = measure(arguments, env, codes=range(256))
    rate = server.answered / (server.last - server.first) if server.answered else 0
    used = f"{rate / server.per_second:.0%}" if server.per_second else ""
    refused = f"{server.refused / max(len(server.calls), 1):.1%}"
    print_row(name, tool, f"{took.seconds:.1f}", f"{took.cpu:.1f}", took.megabytes, server.answered, refused, used)


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--folder", type=Path, default=Path(".llm_judge/peers"))
    parser.add_argument("--cases", nargs="+", choices=CASES, default=list(CASES))
    parser.add_argument("--tools", nargs="+", choices=[*OURS, *REPLIES], default=[*OURS, *REPLIES])
    options = parser.parse_args()
    folder = options.folder.absolute()
    most_files = resource.getrlimit(resource.RLIMIT_NOFILE)[1]
    resource.setrlimit(resource.RLIMIT_NOFILE, (min(8192, most_files), most_files))  # for the server's sockets
    if REPLIES.keys() & options.tools:
        install(folder)
    print_row("case", "tool", "seconds", "CPU seconds", "MB", "rows judged", "refused", "of the allowed rate")
    for name in options.cases:
        for tool in options.tools:
            if name in ONLY_IN.get(tool, CASES):
                run_case(name, tool, folder)


if __name__ == "__main__":
    main()
