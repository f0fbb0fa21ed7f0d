"""The manual's examples run and print what it shows, its links lead somewhere, and its list of settings is whole."""

import os
import re
import runpy
import shlex
import shutil
import subprocess
from pathlib import Path

import pytest
import yaml

from judge_pipeline.environment import Environment
from judge_pipeline.settings import Settings
from judge_pipeline_tests.support.commands import BIN, ROOT, llm_judge, run, write_rows

PAGES = [ROOT / "README.md", *sorted((ROOT / "docs").glob("*.md"))]
BLOCK = re.compile(r"^```(\w*)(?: file=(\S+))?\n(.*?)^```", re.DOTALL | re.MULTILINE)


def run_line(line):
    """Returns what the command printed."""
    program, *arguments = shlex.split(line, comments=True)
    code = int(found[1]) if (found := re.search(r"# exits (\d+)", line)) else 0
    if program == "llm-judge":
        return llm_judge(*arguments, code=code).text
    return run(program if (BIN / program).exists() else shutil.which(program), *arguments, code=code)


def assert_shown(excerpt, printed):
    """Each part of the excerpt was printed, in order. `...` stands for anything between."""
    start = 0
    for part in re.split(r"\s*\.\.\.\s*", excerpt.strip()):
        start = printed.find(part, start)
        assert start >= 0, f"The manual shows:\n{part}\n\nThis was printed:\n{printed}"
        start += len(part)


@pytest.mark.parametrize("page", [page for page in PAGES if "```sh" in page.read_text()], ids=lambda page: page.name)
def test_commands_run_and_print_what_is_shown(page, monkeypatch, dagster_home, only_loopback):
    monkeypatch.setenv("JUDGE_PROVIDER", "mock")
    shutil.copytree(ROOT / "docs/examples", "docs/examples")
    printed = ""
    for language, file, text in BLOCK.findall(page.read_text()):
        if file and Path(file).exists():
            assert Path(file).read_text() == text
        elif file:
            Path(file).write_text(text)
        elif language == "sh":
            printed = "".join(map(run_line, text.splitlines()))
        elif language == "output":
            assert_shown(text, printed)


@pytest.mark.parametrize("page", ["python.md", "recipes.md"])
def test_python_examples_run_and_print_what_is_shown(page, monkeypatch, capsys):
    monkeypatch.setenv("JUDGE_PROVIDER", "mock")
    blocks = BLOCK.findall((ROOT / "docs" / page).read_text())
    Path("examples.py").write_text("\n\n".join(text for language, _, text in blocks if language == "python"))
    tests = [each for name, each in runpy.run_path("examples.py").items() if name.startswith("test_")]
    assert_shown("...".join(text for language, _, text in blocks if language == "output"), capsys.readouterr().out)
    assert tests
    for test in tests:
        test()


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)
def test_links_lead_somewhere(page):
    for path, anchor in re.findall(r"\]\((?!https:)([^)#]*)#?([^)]*)\)", page.read_text()):
        target = page.parent / path if path else page
        assert target.exists(), path
        if anchor:
            headings = re.findall(r"^#+ (.*)", target.read_text(), re.MULTILINE)
            assert anchor in [re.sub(r"[^\w -]", "", each.lower()).replace(" ", "-") for each in headings]


def test_every_setting_and_variable_is_documented():
    page = (ROOT / "docs/configuration.md").read_text()
    assert [
        name for name, field in Settings.model_fields.items() if f"`{name}` | {field.description}" not in page
    ] == []
    assert [name for name in Environment.model_fields if f"`JUDGE_{name.upper()}`" not in page] == []


def shell(script):
    env = os.environ | {"GITHUB_SHA": "change", "PATH": f"{BIN}{os.pathsep}{os.environ['PATH']}"}
    git = 'git() { command git -c user.name=Test -c user.email=test@example.com -c commit.gpgsign=false "$@"; }'
    return subprocess.run(["bash", "-ec", f"{git}\n{script}"], env=env, capture_output=True, text=True)


@pytest.mark.parametrize(("regresses", "codes"), [(True, [3, 0, 1]), (False, [0, 0, 0])])
@pytest.mark.slow
def test_the_workflow_holds_a_pull_request_to_what_it_was_merged_into(server, regresses, codes):
    """Since the branch began, main has taken a drop. The first step is that of a fork, which has no secrets."""
    write_rows("evals/qa.jsonl", [10] * 10)
    shell("git init -qb main; git add .; git commit -qm First; git branch change")
    write_rows("evals/qa.jsonl", [7] * 10)
    shell("git commit -qam Drop; git checkout -q change; touch README; git add .; git commit -qm Readme")
    shell("git checkout -q main; git merge --no-ff --no-commit change")
    write_rows("evals/qa.jsonl", [2 if regresses else 7] * 10)
    merge = shell("git commit -qam Merge; git rev-parse HEAD").stdout.strip()
    steps = yaml.safe_load((ROOT / "docs/examples/workflow.yml").read_text())["jobs"]["judge"]["steps"]
    scripts = [step["run"] for step in steps if step.get("name", "").startswith(("Require", "Judge"))]
    assert [shell(script).returncode for script in scripts] == codes
    assert ("<h1>Regression" in Path("report.html").read_text()) == regresses
    assert llm_judge("experiments", "show", "qa/change", "--json").json["git_commit"] == merge
