"""One Celery worker against two. The judge answers at once and litellm sends each request, so the client is the limit.

python -m judge_pipeline_tests.benchmarks.celery_workers [ROWS]
"""

import contextlib
import os
import sys
import tempfile
import time
from pathlib import Path

from judge_pipeline_tests.support import services
from judge_pipeline_tests.support.commands import EVALUATE_FILE, read_csv, run, write_config, write_rows
from judge_pipeline_tests.support.deployment import celery_workers, shared_environment
from judge_pipeline_tests.support.judge_server import JudgeServer


def cpu_seconds(pid):
    """Of a process and its children, living or not."""
    fields = Path(f"/proc/{pid}/stat").read_text().rpartition(")")[2].split()
    children = Path(f"/proc/{pid}/task/{pid}/children").read_text().split()
    return sum(map(int, fields[11:15])) / os.sysconf("SC_CLK_TCK") + sum(map(cpu_seconds, children))


def measure(rows, count):
    with (
        tempfile.TemporaryDirectory() as folder,
        contextlib.chdir(folder),
        services.postgres() as postgres,
        services.redis() as redis,
        JudgeServer() as judge,
    ):
        env = shared_environment(postgres) | {"JUDGE_BROKER_URL": redis.url}
        env |= {"HOSTED_VLLM_API_BASE": judge.url, "HOSTED_VLLM_API_KEY": "unused"}
        settings = {"provider": "hosted_vllm", "model": "judge", "experiment": "workers", "output": "out.csv"}
        config = write_config(input=write_rows("rows.jsonl", [5] * rows), shards=count, workers=16, **settings)
        with celery_workers(*(f"worker{index}" for index in range(count)), env=env) as workers:
            began, judge_cpu = time.monotonic(), time.process_time()
            run(*EVALUATE_FILE, config, env=env)
            took = time.monotonic() - began
            cpu = {"workers": sum(cpu_seconds(worker.pid) for worker in workers), "Postgres": cpu_seconds(postgres.pid)}
            cpu["judge"] = time.process_time() - judge_cpu
        assert [row["ok"] for row in read_csv("out.csv")] == ["True"] * rows
        assert judge.answered == rows
    judging = judge.last - judge.first
    print(f"{count} worker(s): {took:.1f} s in all, {judging:.1f} s judging, {rows / judging:.0f} rows a second")
    print("  CPU seconds:", ", ".join(f"{name} {seconds:.1f}" for name, seconds in cpu.items()))


def main(rows=10_000):
    for count in (1, 2):
        measure(rows, count)


if __name__ == "__main__":
    main(*map(int, sys.argv[1:]))
