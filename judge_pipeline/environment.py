"""The one place that reads the environment and `.env`."""

import json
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


def extra_headers() -> dict[str, str]:
    """`JUDGE_HEADERS`, which go with every request to the judge."""
    try:
        headers = json.loads(variables().get("JUDGE_HEADERS", "{}"))
    except ValueError:
        headers = None
    if isinstance(headers, dict) and all(
        re.fullmatch(r"[\w.-]+", name, re.ASCII) and isinstance(value, str) and re.fullmatch(r" *[!-~][ -~]*", value)
        for name, value in headers.items()
    ):
        return {name: value.strip() for name, value in headers.items()}
    raise UserError('JUDGE_HEADERS must be a JSON object of header names and ASCII texts, such as {"X-Team": "blue"}.')


def proxy_for(scheme: str, host: str) -> str | None:
    """The proxy for an address, by the usual variables, which may be in `.env`, or by the system's settings."""
    import urllib.request

    named = {name.lower(): value for name, value in variables().items()}
    proxies = {name.removesuffix("_proxy"): value for name, value in named.items() if name.endswith("_proxy")}
    proxies |= urllib.request.getproxies()
    if urllib.request.proxy_bypass(host) or urllib.request.proxy_bypass_environment(host, proxies):  # type: ignore[attr-defined]
        return None
    proxy = proxies.get(scheme) or proxies.get("all")
    return f"http://{proxy}" if proxy and "://" not in proxy else proxy


def secrets() -> list[str]:
    """Every value that looks like a credential, whichever provider it is for."""
    found = list(extra_headers().values())
    for name, value in variables().items():
        if name.endswith(("_KEY", "_TOKEN", "_SECRET", "_KEY_ID")):
            found.append(value)
        elif name.endswith(("_BASE_URL", "_API_BASE", "_PROXY", "_proxy")):
            found += re.findall(r"(?<=:)[^:/@]+(?=@)|(?<==)[^&]+", value)  # a password, and the query's values
    return found


def export_variables(**defaults: str) -> None:
    """Let libraries that read the process environment see `.env`, and keys without stray white space."""
    os.environ.update(defaults | variables())


def in_ci() -> bool:
    return variables().get("CI", "").lower() not in ("", "0", "false", "no")
