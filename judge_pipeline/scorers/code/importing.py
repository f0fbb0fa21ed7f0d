"""Finding the function that a config names as `module:function`."""

import importlib
import os
import sys
import traceback
from collections.abc import Callable
from importlib.machinery import PathFinder
from pathlib import Path
from typing import Any

from judge_pipeline.environment import environment
from judge_pipeline.errors import UserError
from judge_pipeline.marking import MARK, given_functions


def find_function(reference: str) -> Callable[..., Any]:
    """Import a marked function from an installed package or the working folder. Raises `UserError`."""
    if reference in given_functions:
        return given_functions[reference]
    module_name, _, name = reference.partition("#")[0].partition(":")
    if not all(part.isidentifier() for part in (*module_name.split("."), name)):
        raise UserError(f"Cannot import '{reference}'. Name a module's function, such as checks:runs for checks.py.")
    function: Callable[..., Any] | None = getattr(_import(module_name), name, None)
    if function is None:
        raise UserError(f"The module {module_name} has no function '{name}'. Check its name.")
    if not hasattr(function, MARK):
        raise UserError(f"{reference} is not marked as a scorer. Put @judge_pipeline.scorer above it.")
    return function


def _import(module_name: str) -> Any:
    importlib.invalidate_caches()
    here = os.getcwd()
    files = _files_of(module_name, [*sys.path, here])
    if any(map(_is_watched, files)):
        raise UserError(f"The module {module_name} is in the watched folder, from which no code runs. Move it out.")
    if module_name.endswith("__main__") and module_name not in sys.modules:
        raise UserError(f"Importing {module_name} would run a program. Move the function to another module.")
    if here not in sys.path and not _is_watched(here):
        sys.path.append(here)
    try:
        return importlib.import_module(module_name)
    except (Exception, SystemExit) as error:
        if isinstance(error, ModuleNotFoundError) and f"{module_name}.".startswith(f"{error.name}."):
            raise UserError(
                f"There is no module {module_name}. Install it, or run from the folder that has it."
            ) from None
        cause = traceback.format_exception_only(error)[-1].strip()
        raise UserError(f"Importing {module_name} failed with {cause}. Mend the module.") from None


def _files_of(module_name: str, search_path: list[str]) -> list[str]:
    """Where the module and the packages above it are, found without running any of them."""
    files: list[str] = []
    for part in module_name.split("."):
        spec = PathFinder.find_spec(part, search_path)
        if spec is None:
            break
        if spec.origin:
            files.append(spec.origin)
            search_path = list(spec.submodule_search_locations or [])
        else:  # a folder without __init__.py
            search_path = [os.path.join(folder, part) for folder in search_path]
    return files


def _is_watched(path: str) -> bool:
    folder = (environment().watch_dir or "").removeprefix("file://")
    if not folder:
        return False
    root = Path(folder).expanduser()
    return Path(path).resolve().is_relative_to(root.resolve()) or Path(path).absolute().is_relative_to(root.absolute())
