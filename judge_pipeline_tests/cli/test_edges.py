"""Full streams, long names, huge numbers and early interrupts: each gets one line and a fitting exit code."""

import os
import signal
import subprocess
import sys
from pathlib import Path
from typing import get_args

import pytest

from judge_pipeline.errors import UserError
from judge_pipeline.settings import Settings
from judge_pipeline_tests.support.commands import BIN, llm_judge, read_csv, write_config, write_rows

pytestmark = pytest.mark.slow

BATCH = ("batch", "--input", "rows.jsonl", "--output", "out.csv")
HUGE = "9" * 30
needs_full = pytest.mark.skipif(not os.path.exists("/dev/full"), reason="needs /dev/full")


def shell(line):
    return subprocess.run(["sh", "-c", f'"$0" {line}', BIN / "llm-judge"], capture_output=True, text=True, timeout=120)


@needs_full
@pytest.mark.parametrize("line", ["--help >/dev/full", "datasets samples >/dev/full", "--help >&-"])
def test_a_stdout_that_takes_nothing(line):
    done = shell(line)
    [message] = done.stderr.splitlines()
    assert (done.returncode, "Cannot print the results" in message) == (3, True)


@needs_full
def test_a_run_with_both_streams_full_still_writes_its_file(server):
    write_rows("rows.jsonl", [5, 6])
    assert shell(f"{' '.join(BATCH)} --json >/dev/full 2>&1").returncode == 3
    assert len(read_csv("out.csv")) == 2


@needs_full
@pytest.mark.parametrize(("line", "code"), [("--nonsense", 2), ("batch --workers 0", 2), ("--help", 0)])
def test_a_full_stderr_changes_no_exit_code(line, code):
    assert shell(f"{line} 2>/dev/full").returncode == code


def test_help_for_a_reader_that_has_left_is_no_regression():
    reader, writer = os.pipe()
    os.close(reader)
    with open(writer) as pipe:
        assert subprocess.run([BIN / "llm-judge", "--help"], stdout=pipe).returncode == 0


def name(length, suffix):
    return suffix.rjust(length, "n")


@pytest.mark.parametrize(
    "arguments",
    [
        (*BATCH, "--output", name(244, ".csv")),
        (*BATCH, "--output", "new/" + "é" * 120 + ".csv"),
        (*BATCH, "--output", name(300, ".csv")),
        (*BATCH, "--input", name(300, ".csv")),
        (*BATCH, "--labels", name(300, ".csv")),
        (*BATCH, "--report", "new/" + name(300, ".md")),
        (*BATCH, "--junit", name(300, ".xml")),
        (*BATCH, "--config", name(300, ".yaml")),
        ("benchmark", name(300, "")),
        ("datasets", "validate", name(300, ".csv")),
    ],
    ids=range(10),
)
def test_a_name_that_is_too_long_is_refused_before_any_call(server, arguments):
    write_rows("rows.jsonl", [5])
    [message] = llm_judge(*arguments, code=2).err.splitlines()
    assert ("too long" in message or "neither a file" in message) and not server.calls


def test_the_longest_names_that_fit_work(server):
    write_rows("rows.jsonl", [5])
    output, report = name(255 - len(".checkpoint.jsonl.lock"), ".csv"), name(255, ".md")
    llm_judge(*BATCH, "--output", output, "--report", report)
    assert Path(output).exists() and Path(report).exists()


NUMBERS = [
    key
    for key, field in Settings.model_fields.items()
    if {int, float} & {field.annotation, *get_args(field.annotation)}
]


@pytest.mark.parametrize("setting", [each for each in NUMBERS if each != "seed"])
def test_a_huge_number_is_refused(setting):
    [message] = llm_judge(*BATCH, f"--{setting.replace('_', '-')}", HUGE, code=2).err.splitlines()
    assert f"Setting '{setting}'" in message


@pytest.mark.parametrize("part", [{"weight": 1e308}, {"scale": [10**30, 10**30 + 9]}, {"scale": [-(10**30), 0]}])
def test_a_huge_number_in_a_criterion_is_refused_but_a_stored_one_opens(part):
    values = {"criteria": [{"name": "Tone"} | part]}
    with pytest.raises(UserError, match="no larger than 1,000,000,000"):
        Settings.parse(values)
    Settings.model_validate(values | {"max_tokens": 2**40, "max_cost": 1e300, "max_attempts": HUGE})


def test_the_largest_numbers_that_are_taken_work(server, monkeypatch):
    for variable in ("DB_PATIENCE", "MAX_DATASET_BYTES", "MAX_DATASET_ROWS", "WATCH_SETTLE"):
        monkeypatch.setenv(f"JUDGE_{variable}", HUGE)
    write_rows("rows.jsonl", [5])
    most = ("max_tokens", "timeout", "max_attempts", "context_tokens", "sample", "input_price", "output_price")
    config = write_config(**dict.fromkeys(most, 10**9), seed=HUGE, criteria=[{"name": "Tone", "weight": 10**9}])
    assert llm_judge(*BATCH, "--config", config, "--experiment", "e", "--json").json["ok"] == 1


SCRIPT = """
import signal, sys, time, weakref
from judge_pipeline.cli import main
assert not {{"typer", "pydantic"}} & set(sys.modules)

def plainly(*_):
    signal.raise_signal({number})

def swallowed():
    try:
        plainly()
    except BaseException:
        pass

def converted():
    try:
        plainly()
    except BaseException:
        raise RuntimeError from None

def in_del():
    type("Thing", (), {{"__del__": plainly}})()

def in_a_weakref_callback():
    return weakref.ref(set(), plainly)

class Finder:
    def find_spec(self, name, *_):
        if name == "typer":
            {how}()

def command():
    {how}()
    time.sleep(60)

if {importing}:
    sys.meta_path.insert(0, Finder())
else:
    from judge_pipeline.cli.app import app
    app.command()(command)
main.main()
"""


@pytest.mark.parametrize(
    ("how", "importing", "number"),
    [
        ("swallowed", True, signal.SIGINT),
        ("plainly", True, signal.SIGTERM),
        ("plainly", False, signal.SIGTERM),
        *((how, False, signal.SIGINT) for how in ("swallowed", "converted", "in_del", "in_a_weakref_callback")),
    ],
)
def test_an_interrupt_is_never_lost(how, importing, number):
    script = SCRIPT.format(how=how, importing=importing, number=int(number))
    done = subprocess.run([sys.executable, "-c", script, "command"], capture_output=True, text=True, timeout=50)
    assert (done.returncode, done.stderr) == (130, "Interrupted.\n")
