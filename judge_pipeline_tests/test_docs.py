"""The manual's `sh` blocks run as written, its links lead somewhere, and its list of settings is whole."""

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
SHELL = re.compile(r"^```sh\n(.*?)^```", re.DOTALL | re.MULTILINE)


@pytest.mark.parametrize("page", [page for page in PAGES if SHELL.search(page.read_text())], ids=lambda page: page.name)
def test_commands_run(page, monkeypatch, dagster_home):
    monkeypatch.setenv("JUDGE_PROVIDER", "mock")
    shutil.copytree(ROOT / "docs/examples", "docs/examples")
    for line in "".join(SHELL.findall(page.read_text())).splitlines():
        program, *arguments = shlex.split(line, comments=True)
        code = int(found[1]) if (found := re.search(r"# exits (\d+)", line)) else 0
        if program == "llm-judge":
            llm_judge(*arguments, code=code)
        else:
            run(program if (BIN / program).exists() else shutil.which(program), *arguments, code=code)


@pytest.mark.parametrize("page", ["python.md", "recipes.md"])
def test_python_examples_run(page, monkeypatch):
    monkeypatch.setenv("JUDGE_PROVIDER", "mock")
    blocks = re.findall(r"^```python\n(.*?)^```", (ROOT / "docs" / page).read_text(), re.DOTALL | re.MULTILINE)
    Path("examples.py").write_text("\n\n".join(blocks))
    tests = [each for name, each in runpy.run_path("examples.py").items() if name.startswith("test_")]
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
