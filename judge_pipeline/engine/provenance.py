"""What is needed, beside the settings, to repeat a run."""

import platform
import subprocess
from importlib.metadata import version

LIBRARIES = ("judge-pipeline", "dagster", "litellm")


def versions() -> dict[str, str]:
    return {"python": platform.python_version()} | {name: version(name) for name in LIBRARIES}


def git_commit() -> str | None:
    """The commit checked out in the working directory, if there is one."""
    try:
        found = subprocess.run(["git", "rev-parse", "HEAD"], capture_output=True, text=True, timeout=5, check=True)
    except (OSError, subprocess.SubprocessError):
        return None
    return found.stdout.strip()
