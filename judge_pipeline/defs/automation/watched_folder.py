"""Which files of the watched folder are new versions, told from their sizes and times alone."""

import posixpath
import re
from collections.abc import Iterator
from dataclasses import dataclass
from datetime import datetime
from functools import lru_cache
from typing import Any

from upath import UPath

from judge_pipeline.config_file import read_config
from judge_pipeline.datasets.records import SUFFIXES
from judge_pipeline.environment import environment
from judge_pipeline.errors import UserError
from judge_pipeline.files import without_credentials
from judge_pipeline.settings import Settings

CONFIG_NAMES = ("judge.yaml", "judge.yml")
TEMPORARY = re.compile(r"^[.~#]|\.(tmp|temp|part|partial|checkpoint|swp|bak)\.", re.IGNORECASE)
MISTAKEN = (".xls", ".xlsm", ".ods", ".numbers", ".zip", ".gz")
"""Meant as datasets, though they cannot be read. Each gets a run, which says so."""
NOT_FROM_A_FOLDER = ("output", "report", "junit", "dry_run")
"""Every version would write over the last, and whoever can drop a file could write anywhere on the daemon's machine."""


@dataclass(frozen=True)
class Watched:
    name: str
    """`experiment/file`"""
    written: float
    """When the file itself was last written, which gives the versions their order."""
    stamp: str
    """Changes when the file, its `judge.yaml` or its file of questions is written."""
    modified: float
    config: str | None

    def settings(self, root: UPath) -> Settings | None:
        """None if this file holds the folder's labels or questions, and is no dataset."""
        if self.name.count("/") != 1:
            raise UserError(
                "It is not judged here. Put each dataset directly in its experiment's folder: qa/answers.csv."
            )
        experiment = self.name.partition("/")[0]
        values = read_config(str(root / experiment / self.config)) if self.config else {}
        for name in ("labels", "questions"):
            if isinstance(beside := values.get(name), str) and "://" not in beside:
                values[name] = str(root / experiment / beside)
        path = str(root / self.name)
        if values.get("questions") == path:
            return None
        if values.get("labels") == path and values.get("input") != self.name.partition("/")[2]:
            return None
        fixed = {"input": path, "experiment": experiment, "resume": True} | dict.fromkeys(NOT_FROM_A_FOLDER)
        settings = Settings.parse(values | fixed)
        _refuse_files(settings)
        return settings


def _refuse_files(settings: Settings) -> None:
    """An edit to such a file would launch nothing, and it could name any file on the daemon's machine."""
    for criterion in settings.criteria:
        keys = criterion.further_keys
        schema = keys.get("json_schema")
        if "prompt_file" in keys or (isinstance(schema, str) and not schema.lstrip().startswith("{")):
            raise UserError(
                f"The criterion '{criterion.name}' names a file. In a watched folder, write its prompt or schema "
                "in judge.yaml itself."
            )


def with_watch_credentials(settings: Settings) -> Settings:
    """A stored URL has no credentials. For a file in the watched folder, JUDGE_WATCH_DIR still has them."""
    root = (environment().watch_dir or "").rstrip("/") + "/"
    public = without_credentials(root)
    return settings.with_paths(
        lambda path: root + path.removeprefix(public) if path.startswith(public) else path,
        ("input", "questions", "labels"),
    )


def watched_root() -> UPath | None:
    folder = environment().watch_dir
    return UPath(folder).expanduser().absolute() if folder else None


def watched_experiments() -> list[str]:
    """The folders in the watched one. If that cannot be read there are none, and the sensor says why."""
    root = watched_root()
    try:
        return sorted(each.name for each in root.iterdir() if each.is_dir() and each.name[0] != ".") if root else []
    except Exception:  # each storage service has error types of its own
        return []


def list_watched(root: UPath) -> list[Watched]:
    """Oldest first, so that versions are judged in the order in which they came."""
    root.fs.invalidate_cache()
    if not root.exists():
        raise UserError(f"JUDGE_WATCH_DIR names {without_credentials(root.path)}, which does not exist. Create it.")
    listing: dict[str, dict[str, Any]] = root.fs.find(root.path, maxdepth=4, detail=True)
    files = {path.removeprefix(root.path).lstrip("/"): details for path, details in listing.items()}
    return sorted(_datasets(root, files), key=lambda watched: (watched.written, _in_natural_order(watched.name)))


def _datasets(root: UPath, files: dict[str, dict[str, Any]]) -> Iterator[Watched]:
    for name, details in files.items():
        experiment, file = name.partition("/")[0], posixpath.basename(name)
        if file in CONFIG_NAMES or not file.lower().endswith((*SUFFIXES, *MISTAKEN)):
            continue
        if TEMPORARY.search(file) or "/." in f"/{name}":
            continue
        config = next((each for each in CONFIG_NAMES if f"{experiment}/{each}" in files), None)
        inputs = [details]
        if config:
            settings = files[f"{experiment}/{config}"]
            questions = _questions_in(str(root / experiment / config), _modified(settings), settings["size"])
            inputs += filter(None, [settings, files.get(posixpath.normpath(f"{experiment}/{questions}"))])
        stamp = " ".join(f"{each['size']}@{_modified(each)}{each.get('ETag', '')}" for each in inputs)
        yield Watched(name, _modified(details), stamp, max(map(_modified, inputs)), config)


def _in_natural_order(name: str) -> list[Any]:
    """So that v9 comes before v10."""
    return [int(part) if index % 2 else part for index, part in enumerate(re.split(r"([0-9]{1,18})", name))]


@lru_cache(maxsize=1024)
def _questions_in(config: str, modified: float, size: int) -> str:
    """The file of questions that a `judge.yaml` names. It is read again only if its time or size has changed."""
    try:
        return str(read_config(config).get("questions") or "")
    except UserError:
        return ""  # reported when a version is judged


def _modified(details: dict[str, Any]) -> float:
    """Each file system has its own name for it."""
    names = ("mtime", "LastModified", "last_modified", "updated", "created")
    value = next((details[name] for name in names if details.get(name)), 0)
    value = datetime.fromisoformat(value) if isinstance(value, str) else value
    return value.timestamp() if isinstance(value, datetime) else float(value)
