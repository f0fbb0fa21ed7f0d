"""Messages name settings as flags. Python and Dagster reword them, as their users would write them."""

import re

from judge_pipeline.settings import Settings

_COLUMNS = (re.compile(r"(?:'--column |--column ')(\w+)=([^']*)'"), re.compile(r"--column (\w+)=(\S*[^\s,;.])?"))
_FLAG = re.compile(r"llm-judge [^`\n]*|(?<![\w-])--([a-z]+(?:-[a-z]+)*)( [\w./-]*\w)?")
"""A whole command is matched only to be left as it is."""
_VALUE = re.compile(r"[A-Z]+|pinned|.*[\d./].*")


def in_keywords(text: str) -> str:
    """`--kind pairwise` becomes `kind="pairwise"`."""
    return _reword(text, '{}="{}"', "{}=True", r'column={"\1": "\2"}', "data")


def in_config_keys(text: str) -> str:
    """`--kind pairwise` becomes `kind: pairwise`, in backticks."""
    return _reword(text, "`{}: {}`", "`{}: true`", r"`column: {\1: \2}`", "`input`")


def _reword(text: str, with_value: str, switch: str, column: str, input_name: str) -> str:
    def reword(found: re.Match[str]) -> str:
        name, word = (found[1] or "").replace("-", "_"), found[2] or ""
        if name == "input":
            return input_name + word
        if name not in Settings.model_fields:
            return found[0]
        if Settings.model_fields[name].annotation is bool:
            return switch.format(name) + word
        if word and (name in ("kind", "provider", "service_tier") or _VALUE.fullmatch(word[1:])):
            return with_value.format(name, word[1:])
        return name + word

    for pattern in _COLUMNS:
        text = pattern.sub(column, text)
    return _FLAG.sub(reword, text)
