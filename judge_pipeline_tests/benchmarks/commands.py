"""Every way in, on a small and a large dataset and on both databases, with the mock judge."""

import argparse
import contextlib
import os
import shutil
import tempfile
import time
from collections import defaultdict
from pathlib import Path

import dagster as dg

from judge_pipeline_tests.benchmarks.measuring import Measured, measure, print_row, write_synthetic
from judge_pipeline_tests.support.commands import BIN, EVALUATE_FILE, ROOT, started, wait_for, write_config
from judge_pipeline_tests.support.services import postgres

COMMANDS = {
    "--help": "--help",
    "datasets validate": "datasets validate v1.jsonl",
    "batch --dry-run": "batch --input v1.jsonl --experiment e --dry-run",
    "batch": "batch --input v1.jsonl --output v1.csv --experiment e",
    "batch --baseline, 5% changed": "batch --input v2.jsonl --output v2.csv --experiment e --baseline e/v1",
    "experiments list": "experiments list",
    "experiments runs": "experiments runs",
    "experiments pin": "experiments pin e/v1",
    "experiments show": "experiments show e/v2",
    "experiments compare": "experiments compare e/v1 e/v2",
    "experiments report, Markdown": "experiments report e/v2 --baseline e/v1 --output report.md",
    "experiments report, HTML": "experiments report e/v2 --baseline e/v1 --output report.html",
    "experiments export": "experiments export e/v2 --output export.csv",
    "experiments audit": "experiments audit e/v2 --labels labels.csv",
    "experiments agreement": "experiments agreement e/v1 e/v2",
    "experiments delete": "experiments delete e/v2",
}
SETTLE = 10
"""The default."""
JUDGING = ("batch", "dagster")
"""Memory is shown for these. A small process's peak would be this one's, which it inherits."""


def time_commands(rows, database):
    write_synthetic("v1.jsonl", rows)
    write_synthetic("v2.jsonl", rows, changed=0.05)
    Path("labels.csv").write_text("id,label\n" + "".join(f"r{n},{n % 7 + 1}\n" for n in range(0, rows, rows // 20)))
    os.mkdir("home")
    shutil.copy(ROOT / "dagster.yaml", "home")
    os.environ.update(JUDGE_PROVIDER="mock", JUDGE_DB_PATH=database, DAGSTER_HOME=os.path.abspath("home"))
    for name, arguments in COMMANDS.items():
        yield name, measure([BIN / "llm-judge", *arguments.split()])
    config = write_config(input="v1.jsonl", experiment="job", no_reuse=True)
    yield "dagster job execute", measure([BIN / EVALUATE_FILE[0], *EVALUATE_FILE[1:], config])
    yield "sensor: file settled to run finished", time_sensor()


def time_sensor():
    os.makedirs("watched/sensor")
    write_config("watched/sensor/judge.yaml", no_reuse=True)
    env = {"JUDGE_WATCH_DIR": os.path.abspath("watched"), "JUDGE_WATCH_SETTLE": str(SETTLE)}
    with (
        started("dagster-daemon", "run", "-w", ROOT / "workspace.yaml", env=env, log="daemon.log"),
        dg.DagsterInstance.get() as instance,
    ):
        wait_for(lambda: "No new versions" in Path("daemon.log").read_text())
        began = time.monotonic() + SETTLE
        os.utime("v1.jsonl")
        os.rename("v1.jsonl", "watched/sensor/v1.jsonl")
        done = dg.RunsFilter(statuses=[dg.DagsterRunStatus.SUCCESS], tags={"judge_pipeline/experiment": "sensor"})
        wait_for(lambda: instance.get_runs_count(done), 600)
        return Measured(time.monotonic() - began, 0, 0)


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--rows", nargs="+", type=int, default=[100, 5000, 100_000])
    table, heading = defaultdict(list), []
    with postgres() as server:
        for rows in parser.parse_args().rows:
            for name, database in (("SQLite", "store.db"), ("Postgres", server.new_database())):
                heading.append(f"{rows:,} rows, {name}")
                with tempfile.TemporaryDirectory() as folder, contextlib.chdir(folder):
                    for command, took in time_commands(rows, database):
                        table[command].append(
                            f"{took.seconds:.2f}" + f" ({took.megabytes} MB)" * command.startswith(JUDGING)
                        )
    print_row("", *heading)
    for command, cells in table.items():
        print_row(command, *cells)


if __name__ == "__main__":
    main()
