"""CPU time and peak memory of validating traces of 50 KB each.

python -m judge_pipeline_tests.benchmarks.long_traces
"""

import json
import os
import subprocess
import tempfile
from pathlib import Path

from judge_pipeline_tests.support.commands import BIN
from judge_pipeline_tests.support.conversations import assistant, called, user


def write_traces(path, count):
    with path.open("w") as file:
        for number in range(count):
            messages = [user(f"Rebook trip {number}.")]
            for step in range(40):
                messages += called("search_flights", f"flight {step}, " * 90, f"call_{step}", day=step)
            file.write(json.dumps({"id": number, "messages": [*messages, assistant("Done.")]}) + "\n")


def main():
    print("| Traces | File | CPU | Peak memory |\n|---|---|---|---|")
    with tempfile.TemporaryDirectory() as folder:
        path = Path(folder, "traces.jsonl")
        for count in (2500, 5000, 10_000):
            write_traces(path, count)
            command = [BIN / "llm-judge", "datasets", "validate", path, "--json"]
            _, status, used = os.wait4(subprocess.Popen(command, stdout=subprocess.DEVNULL).pid, 0)
            assert status == 0
            seconds, size = used.ru_utime + used.ru_stime, path.stat().st_size
            print(f"| {count:,} | {size / 1e6:.0f} MB | {seconds:.1f} s | {used.ru_maxrss / 1e3:.0f} MB |")


if __name__ == "__main__":
    main()
