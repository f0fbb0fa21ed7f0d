"""The package as users get it."""

import subprocess
import sys
from pathlib import Path

from judge_pipeline_tests.support.commands import ROOT
from judge_pipeline_tests.support.processes import require_processes


def install_wheel():
    """Build it, and have pip install it into a folder of its own, for PYTHONPATH."""
    require_processes()
    subprocess.run([sys.executable, "-m", "hatchling", "build", "-t", "wheel", "-d", Path.cwd()], cwd=ROOT, check=True)
    options = ["-q", "--no-deps", "--no-index", "--no-compile", "--disable-pip-version-check", "--target", "installed"]
    subprocess.run([sys.executable, "-m", "pip", "install", *options, *Path().glob("*.whl")], check=True)
    return str(Path("installed").absolute())
