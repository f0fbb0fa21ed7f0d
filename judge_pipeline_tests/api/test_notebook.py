from pathlib import Path

import pytest
from nbclient import NotebookClient
from nbformat.v4 import new_code_cell, new_notebook

from judge_pipeline_tests.support.wheel import install_wheel

pytestmark = pytest.mark.slow

SET_UP = """
import asyncio, os, signal, time
import pandas as pd
import judge_pipeline as jp

asyncio.get_running_loop()
frame = pd.DataFrame({"prompt": [f"Task {n}" for n in range(40)], "response": "(worth 10)"}, index=range(100, 140))

class Calls:
    count = 0
calls = Calls()

@jp.scorer
async def brief(row):
    calls.count += 1
    if calls.count == 10:
        os.kill(os.getpid(), signal.SIGINT)
        await asyncio.sleep(60)
    return len(row.output) < 400

def judge():
    return jp.evaluate(frame, criteria=["Helpfulness", {"python": brief, "workers": 1}], min_score=0.9)

print(jp.__file__)
"""
AFTERWARDS = """
result.assert_passed()
print(calls.count, result.rows.index[0], len(result.rows))
"""


def test_a_notebook_runs_from_the_installed_wheel_and_resumes_after_an_interrupt(server, monkeypatch):
    monkeypatch.setenv("PYTHONPATH", installed := install_wheel())
    for name in ("IPYTHONDIR", "JUPYTER_DATA_DIR", "JUPYTER_RUNTIME_DIR"):
        monkeypatch.setenv(name, str(Path(name).absolute()))
    cells = list(map(new_code_cell, [SET_UP, "judge()", "result = judge()\nresult", AFTERWARDS]))
    cells[1].metadata.tags = ["raises-exception"]
    NotebookClient(new_notebook(cells=cells), timeout=120, kernel_name="python3").execute()

    set_up, interrupted, finished, afterwards = (cell.outputs for cell in cells)
    assert set_up[0].text.startswith(installed)
    assert interrupted[-1].ename == "KeyboardInterrupt"
    _, progress, table = (output.data["text/html"] for output in finished)
    assert '<progress value="40" max="40">' in progress
    assert "<table" in table and "gate: passed" in table
    assert afterwards[0].text == "41 100 40\n"
    assert len(server.calls) == 40
