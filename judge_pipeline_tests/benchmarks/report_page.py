"""How long a report with text takes to write, open and filter. Every output differs from the baseline's.

python -m judge_pipeline_tests.benchmarks.report_page [ROWS]
"""

import contextlib
import statistics
import sys
import tempfile
import time
from pathlib import Path

from judge_pipeline_tests.benchmarks.measuring import measure, print_row, synthetic_rows
from judge_pipeline_tests.support.browser import chromium
from judge_pipeline_tests.support.commands import BIN, write_jsonl

REPEATS = 5
PAINTED = "new Promise(done => requestAnimationFrame(() => setTimeout(done)))"
TIMED = f"""async action => {{
    const start = performance.now();
    const find = selector => document.querySelector(selector);
    if (action.words === undefined) find(action.button).click();
    else Object.assign(find("#search"), {{value: action.words}}).dispatchEvent(new Event("input"));
    await {PAINTED};
    return (performance.now() - start) / 1000;
}}"""
ACTIONS = {
    "filter: worse": {"button": "#marks [value=worse]"},
    "search: a word that some rows hold": {"words": "w4321"},
    "search: a word that none holds": {"words": "zebra"},
    "sort by id": {"button": "#table th button"},
    "open a row": {"button": "#table tbody a"},
}


def write_report(count):
    command, env = [BIN / "llm-judge"], {"JUDGE_PROVIDER": "mock", "JUDGE_DB_PATH": "store.db"}
    for name, cut_short in (("v1", 0), ("v2", 0.05)):
        rows = (row | {"output": f"{name} {row['output']}"} for row in synthetic_rows(count, 260, cut_short))
        measure([*command, "batch", "--input", write_jsonl(f"{name}.jsonl", rows), "--experiment", "qa"], env)
    flags = ["--baseline", "qa/v1", "--include-text", "--output", "report.html"]
    return measure([*command, "experiments", "report", "qa/v2", *flags], env)


def main(count="20000"):
    with tempfile.TemporaryDirectory() as folder, contextlib.chdir(folder):
        written, path = write_report(int(count)), Path(folder, "report.html")
        print(f"{Path('v2.jsonl').stat().st_size / int(count):,.0f} bytes a row, {path.stat().st_size / 1e6:.0f} MB")
        print(f"written in {written.seconds:.1f} s, with {written.megabytes} MB of memory")
        seconds = {name: [] for name in ("open", *ACTIONS)}
        with chromium() as browser:
            for _ in range(REPEATS):
                page, start = browser.new_page(), time.perf_counter()
                page.goto(path.as_uri())
                page.evaluate(PAINTED)
                seconds["open"].append(time.perf_counter() - start)
                for name, action in ACTIONS.items():
                    seconds[name].append(page.evaluate(TIMED, action))
                    page.evaluate(f"location.hash = ''; {PAINTED}")
                page.close()
    print_row("Step", "Median, s", "Slowest, s")
    for name, found in seconds.items():
        print_row(name, f"{statistics.median(found):.2f}", f"{max(found):.2f}")


if __name__ == "__main__":
    main(*sys.argv[1:])
