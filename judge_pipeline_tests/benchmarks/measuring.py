"""Timing whole processes on synthetic rows."""

import json
import os
import random
import subprocess
import tempfile
import time
from dataclasses import dataclass


@dataclass(frozen=True)
class Measured:
    seconds: float
    cpu: float
    megabytes: int


def measure(command, env=None, codes=(0,)):
    with tempfile.TemporaryFile("w+") as log:
        began = time.monotonic()
        process = subprocess.Popen(
            list(map(str, command)), env=os.environ | (env or {}), stdin=subprocess.DEVNULL, stdout=log, stderr=log
        )
        _, status, usage = os.wait4(process.pid, 0)
        seconds, process.returncode = time.monotonic() - began, os.waitstatus_to_exitcode(status)
        log.seek(0)
        assert process.returncode in codes, log.read()[-3000:]
    return Measured(seconds, usage.ru_utime + usage.ru_stime, usage.ru_maxrss // 1024)


def synthetic_rows(count, words=250, changed=0.0):
    """About six bytes a word. `changed` is the share of rows whose output differs from the plain version's."""
    chance, edits = random.Random(0), random.Random(1)
    vocabulary = [f"w{number}" for number in range(5000)]
    for index in range(count):
        text = chance.choices(vocabulary, k=words)
        output = text[words // 6 :][: 3 if edits.random() < changed else words]
        yield {"id": f"r{index}", "task_description": " ".join(text[: words // 6]), "output": " ".join(output)}


def write_synthetic(path, count, **options):
    with open(path, "w") as file:
        file.writelines(json.dumps(row) + "\n" for row in synthetic_rows(count, **options))
    return path


def print_row(*cells):
    print("| " + " | ".join(map(str, cells)) + " |", flush=True)
