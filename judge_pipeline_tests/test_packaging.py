from pathlib import Path

from judge_pipeline_tests.support.commands import run
from judge_pipeline_tests.support.wheel import install_wheel


def test_the_wheel_holds_all_that_a_run_and_its_report_need():
    installed = install_wheel()
    script = "import judge_pipeline.cli.main as cli; print(cli.__file__); cli.main()"
    command = ("--provider", "mock", "benchmark", "rag", "--experiment", "e", "--report", "report.html")
    printed = run("python", "-c", script, *command, env={"PYTHONPATH": installed})
    assert printed.startswith(installed)
    assert "<style>" in Path("report.html").read_text()
