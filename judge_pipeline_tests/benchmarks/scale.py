"""A million rows, a thousand watched files, and a hosted row's CPU beside a bare litellm call's."""

import contextlib
import json
import os
import sys
import tempfile
import time
from pathlib import Path

from judge_pipeline_tests.benchmarks.measuring import measure, print_row, write_synthetic
from judge_pipeline_tests.support.commands import BIN
from judge_pipeline_tests.support.judge_server import JudgeServer

BARE_LITELLM = """
import asyncio, gc, json, sys
gc.set_threshold(200_000, 20, 100)
import litellm
bodies = iter(json.load(open("bodies.json")))
async def work():
    for body in bodies:
        await litellm.acompletion(**body | {"model": "openai/judge"}, max_retries=0, timeout=120)
async def main():
    await asyncio.gather(*(work() for _ in range(32)))
asyncio.run(main())
"""


def batch(*flags, env=None):
    return measure([BIN / "llm-judge", "batch", "--input", "rows.jsonl", "--output", "out.csv", *flags], env)


def many_rows():
    for rows in (100_000, 1_000_000):
        write_synthetic("rows.jsonl", rows, words=18)
        took = batch("--provider", "mock", "--experiment", "e", env={"JUDGE_DB_PATH": f"{rows}.db"})
        print_row(f"mock run of {rows:,} short rows, stored", f"{took.seconds:.1f} s, {took.megabytes} MB")


def litellm_overhead():
    """The difference between a long run and a short one leaves start-up out."""
    ours, bare, sizes = [], [], (200, 10_200)
    for rows in sizes:
        with JudgeServer() as server:
            env = {"OPENAI_BASE_URL": server.url, "OPENAI_API_KEY": "unused", "LITELLM_LOCAL_MODEL_COST_MAP": "True"}
            write_synthetic("rows.jsonl", rows)
            flags = ("--provider", "openai", "--model", "judge", "--workers", 32, "--experiment", "e", "--no-reuse")
            ours.append(batch(*flags, env=env).cpu)
            Path("bodies.json").write_text(json.dumps([call.body for call in server.calls]))
            bare.append(measure([sys.executable, "-c", BARE_LITELLM], env).cpu)
    for name, (short, long) in (("through `openai`", ours), ("bare litellm, same requests", bare)):
        print_row(f"CPU a row, {name}", f"{1000 * (long - short) / (sizes[1] - sizes[0]):.2f} ms")


def sensor_tick():
    import dagster as dg

    from judge_pipeline.definitions import defs
    from judge_pipeline.defs.automation.new_versions import new_dataset_versions

    for number in range(1000):
        os.makedirs(f"watched/e{number % 50}", exist_ok=True)
        os.utime(write_synthetic(f"watched/e{number % 50}/{number}.jsonl", 5), (0, 0))
    os.environ.update(JUDGE_PROVIDER="mock", JUDGE_WATCH_DIR="watched")
    cursor, launched = None, 0
    with dg.instance_for_test() as instance:
        while True:
            context = dg.build_sensor_context(instance_ref=instance.get_ref(), definitions=defs, cursor=cursor)
            began = time.monotonic()
            result = new_dataset_versions.evaluate_tick(context)
            if launched == 1000:
                return print_row("sensor tick over 1,000 unchanged files", f"{time.monotonic() - began:.2f} s")
            cursor, launched = result.cursor, launched + len(result.run_requests)


if __name__ == "__main__":
    for benchmark in (many_rows, litellm_overhead, sensor_tick):
        if benchmark.__name__ in sys.argv[1:] or not sys.argv[1:]:
            with tempfile.TemporaryDirectory() as folder, contextlib.chdir(folder):
                benchmark()
