"""Reading `judge.yaml`."""

from typing import Any

from upath import UPath

from judge_pipeline.errors import UserError
from judge_pipeline.files import without_credentials

LARGEST = 1_000_000


def read_config(path: str | None) -> dict[str, Any]:
    if not path:
        return {}
    shown = without_credentials(path)
    import yaml  # Dagster brings it, with or without our extra

    try:
        with UPath(path).open("rb") as file:
            content = file.read(LARGEST + 1)
        if len(content) > LARGEST:
            raise UserError(f"{shown} is too large for a settings file. A dataset goes in --input.")
        values = yaml.load(content, yaml.BaseLoader) or {}  # every value as typed: 1.10 stays 1.10
    except OSError as error:
        raise UserError(f"Cannot read {shown}: {error.strerror or type(error).__name__}.") from None
    except (yaml.YAMLError, RecursionError) as error:
        mark = getattr(error, "problem_mark", None)
        where = f" on line {mark.line + 1}" if mark else ", or not UTF-8"
        raise UserError(f"{shown} is not valid YAML{where}. Check its indentation and quotes.") from None
    if not isinstance(values, dict):
        raise UserError(f"{shown} must hold settings as `name: value` lines.")
    return {name: None if value in ("", "~", "null") else value for name, value in values.items()}
