"""Running the product as users do."""

import csv
import io
import json
import os
import signal
import subprocess
import sys
import time
from contextlib import contextmanager, redirect_stderr, redirect_stdout, suppress
from dataclasses import dataclass
from pathlib import Path

from judge_pipeline.cli.main import invoke
from judge_pipeline_tests.support.processes import require_processes

ROOT = Path(__file__).parents[2]
BIN = Path(sys.executable).parent
EVALUATE_FILE = ("dagster", "job", "execute", "-m", "judge_pipeline.definitions", "-j", "evaluate_file", "-c")


@dataclass
class Result:
    code: int
    out: str
    err: str

    @property
    def json(self):
        return json.loads(self.out)

    @property
    def text(self):
        return self.out + self.err


def llm_judge(*arguments, code=0):
    """In this process, which spares each test the imports. Fails the test on any other exit code."""
    out, err = io.StringIO(), io.StringIO()
    with redirect_stdout(out), redirect_stderr(err):
        result = Result(invoke([str(each) for each in arguments]), out.getvalue(), err.getvalue())
    assert result.code == code, result.text
    assert "Traceback" not in result.text
    return result


@contextmanager
def started(program, *arguments, env=None, log=None):
    """A real process, in a group of its own that is killed at the end. Its output goes to `log`, or to a pipe."""
    require_processes()
    with open(log or os.devnull, "w") as file:
        process = subprocess.Popen(
            [BIN / program, *map(str, arguments)],
            stdout=file if log else subprocess.PIPE,
            stderr=subprocess.STDOUT,
            text=True,
            env=os.environ | {"PATH": f"{BIN}{os.pathsep}{os.environ['PATH']}"} | (env or {}),
            start_new_session=True,
            # A test run in the background inherits an ignored SIGINT, and Dagster then ignores SIGTERM too.
            preexec_fn=lambda: signal.signal(signal.SIGINT, signal.SIG_DFL),
        )
        with process:
            try:
                yield process
            finally:
                with suppress(ProcessLookupError):
                    os.killpg(process.pid, signal.SIGKILL)


def run(program, *arguments, code=0, env=None):
    """A real process, to its end. Returns all that it printed."""
    with started(program, *arguments, env=env) as process:
        printed = process.communicate(timeout=300)[0]
    assert process.returncode == code, printed
    return printed


def wait_for(condition, seconds=120):
    deadline = time.monotonic() + seconds
    while not (found := condition()):
        assert time.monotonic() < deadline, "timed out"
        time.sleep(0.05)
    return found


def write_rows(path, worths, **columns):
    """A pointwise dataset whose rows the test server scores at these worths, of 10."""
    rows = (
        {"id": f"r{index}", "prompt": f"Task {index}", "response": f"Answer {index} (worth {worth})", **columns}
        for index, worth in enumerate(worths)
    )
    return write_jsonl(path, rows)


def write_jsonl(path, rows):
    Path(path).parent.mkdir(parents=True, exist_ok=True)
    Path(path).write_text("".join(json.dumps(row) + "\n" for row in rows))
    return str(path)


def write_config(path="judge.yaml", **settings):
    Path(path).write_text(json.dumps(settings))
    return str(path)


def read_csv(path):
    with open(path, newline="", encoding="utf-8") as file:
        return list(csv.DictReader(file))
