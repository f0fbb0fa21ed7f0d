"""What the import takes, and `evaluate` of a DataFrame beside the same rows in a file, with the mock judge."""

import argparse
import contextlib
import shutil
import subprocess
import sys
import tempfile

from judge_pipeline_tests.benchmarks.measuring import print_row, write_synthetic

IMPORT = "import time; began = time.perf_counter(); import judge_pipeline; print(time.perf_counter() - began)"
EVALUATE = """
import time, pandas as pd
from judge_pipeline import evaluate
data = {data}
began = time.process_time()
assert evaluate(data, provider="mock", progress=False).passed
print(time.process_time() - began)
"""
DATA = {"JSONL file": "'rows.jsonl'", "DataFrame": "pd.read_json('rows.jsonl', lines=True)"}


def best_of(count, script):
    seconds = []
    for _ in range(count):
        shutil.rmtree(".llm_judge", ignore_errors=True)
        seconds.append(float(subprocess.check_output([sys.executable, "-c", script])))
    return min(seconds)


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--rows", type=int, default=100_000)
    rows = parser.parse_args().rows
    with tempfile.TemporaryDirectory() as folder, contextlib.chdir(folder):
        print_row("import", f"{1000 * best_of(5, IMPORT):.1f} ms")
        write_synthetic("rows.jsonl", rows)
        for name, data in DATA.items():
            print_row(name, f"{best_of(2, EVALUATE.format(data=data)):.1f} s of CPU")


if __name__ == "__main__":
    main()
