"""The one place that reads the environment and `.env`."""

import os
import re

from dotenv import dotenv_values
from pydantic import BaseModel, ConfigDict, Field, PositiveFloat, PositiveInt, SecretStr, ValidationError

from judge_pipeline.errors import UserError

PREFIX = "JUDGE_"


class Environment(BaseModel):
    """Each field is the variable `JUDGE_<FIELD>`."""

    model_config = ConfigDict(frozen=True)

    provider: str | None = None
    model: str | None = None
    openai_model: str | None = None
    db_path: SecretStr = SecretStr(".llm_judge/experiments.db")
    cache_path: str = Field(".llm_judge/cache.db", pattern=r"^(\w:)?[^:]+$")  # a file, and never a URL
    db_patience: PositiveFloat = 60
    max_dataset_bytes: PositiveInt = 1_000_000_000
    max_dataset_rows: PositiveInt = 1_000_000
    watch_dir: str | None = None
    watch_settle: PositiveFloat = 10
    broker_url: SecretStr | None = None


def variables() -> dict[str, str]:
    """The process environment over `.env` of the working directory, stripped, without empty values."""
    try:
        saved = dotenv_values(".env", encoding="utf-8-sig")
    except (OSError, UnicodeDecodeError):
        raise UserError("Cannot read .env. Check its permissions, and save it as UTF-8.") from None
    return {name: value.strip() for name, value in {**saved, **os.environ}.items() if value and value.strip()}


def environment() -> Environment:
    ours = {name.removeprefix(PREFIX).lower(): value for name, value in variables().items() if name.startswith(PREFIX)}
    try:
        return Environment.model_validate(ours)
    except ValidationError as error:
        problems = (f"{PREFIX}{str(problem['loc'][0]).upper()}: {problem['msg']}." for problem in error.errors())
        raise UserError(" ".join(problems)) from None


def secrets() -> list[str]:
    """Every value that looks like a credential, whichever provider it is for."""
    found = []
    for name, value in variables().items():
        if name.endswith(("_KEY", "_TOKEN", "_SECRET", "_KEY_ID")):
            found.append(value)
        elif name.endswith(("_BASE_URL", "_API_BASE")):
            found += re.findall(r"(?<=:)[^:/@]+(?=@)|(?<==)[^&]+", value)  # a password, and the query's values
    return found


def export_variables(**defaults: str) -> None:
    """Let libraries that read the process environment see `.env`, and keys without stray white space."""
    os.environ.update(defaults | variables())


def in_ci() -> bool:
    return variables().get("CI", "").lower() not in ("", "0", "false", "no")
