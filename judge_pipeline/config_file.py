"""Reading `judge.yaml`."""

import contextlib
import json
from typing import Any

from judge_pipeline.errors import UserError
from judge_pipeline.files import without_credentials

LARGEST = 1_000_000


def read_config(path: str | None) -> dict[str, Any]:
    if not path:
        return {}
    shown = without_credentials(path)
    import yaml  # Dagster brings it, with or without our extra
    from upath import UPath

    try:
        with UPath(path).open("rb") as file:
            content = file.read(LARGEST + 1)
        if len(content) > LARGEST:
            raise UserError(f"{shown} is too large for a settings file. A dataset goes in --input.")
        values = _parse(content) or {}
    except OSError as error:
        raise UserError(f"Cannot read {shown}: {error.strerror or type(error).__name__}.") from None
    except (yaml.YAMLError, RecursionError) as error:
        mark = getattr(error, "problem_mark", None)
        where = f" on line {mark.line + 1}" if mark else ", or not UTF-8"
        raise UserError(f"{shown} is not valid YAML{where}. Check its indentation and quotes.") from None
    if not isinstance(values, dict):
        raise UserError(f"{shown} must hold settings as `name: value` lines.")
    return {name: None if value in ("", "~", "null") else value for name, value in values.items()}


def _parse(content: bytes) -> Any:
    """Every value as typed, so that 1.10 stays 1.10. Only in a `json_schema` are numbers and booleans not text."""
    import yaml

    class Loader(yaml.BaseLoader):
        in_schema = False

        def construct_mapping(self, node: yaml.MappingNode, deep: bool = False) -> dict[Any, Any]:
            outer, mapping = self.in_schema, {}
            for key, value in node.value:
                if not isinstance(key, yaml.ScalarNode):
                    raise yaml.constructor.ConstructorError(problem_mark=key.start_mark)
                self.in_schema = outer or key.value == "json_schema"
                mapping[key.value] = self.construct_object(value, deep)
            self.in_schema = outer
            return mapping

        def construct_scalar(self, node: Any) -> Any:
            if self.in_schema and not node.style:
                with contextlib.suppress(ValueError):
                    return json.loads(node.value)
            return node.value

    return yaml.load(content, Loader)
