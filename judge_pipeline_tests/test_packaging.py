import subprocess
import sys
import zipfile
from pathlib import Path

from judge_pipeline_tests.support.commands import ROOT, run


def test_the_wheel_holds_all_that_a_run_and_its_report_need():
    subprocess.run([sys.executable, "-m", "hatchling", "build", "-t", "wheel", "-d", Path.cwd()], cwd=ROOT, check=True)
    [wheel] = Path().glob("*.whl")
    with zipfile.ZipFile(wheel) as archive:
        archive.extractall("installed")
    script = "import judge_pipeline.cli.main as cli; print(cli.__file__); cli.main()"
    command = ("--provider", "mock", "benchmark", "rag", "--experiment", "e", "--report", "report.html")
    printed = run("python", "-c", script, *command, env={"PYTHONPATH": "installed"})
    assert printed.startswith(str(Path("installed").absolute()))
    assert "<style>" in Path("report.html").read_text()
