"""Who a message's role stands for."""

import difflib
import re
import unicodedata
from functools import lru_cache

from judge_pipeline.datasets.conversations.model import InvalidRow, Speaker

SPEAKERS = {
    **dict.fromkeys(("system", "developer"), Speaker.SYSTEM),
    **dict.fromkeys(("user", "human"), Speaker.USER),
    **dict.fromkeys(("assistant", "gpt", "model", "ai", "bot", "agent", "function_call"), Speaker.ASSISTANT),
    **dict.fromkeys(("tool", "function", "observation", "function_response", "ipython"), Speaker.TOOL),
}
BLANK_ROLE = "A message has a blank role. Give it one, such as user or assistant"

_BY_LETTERS = {role.replace("_", ""): role for role in SPEAKERS}
_OFTEN_MISSPELT = ("system", "user", "human", "assistant")


@lru_cache(maxsize=256)
def cleaned(role: str) -> str:
    """A known role without the spaces or marks that garble it. Any other role, and a clean one, is left as it is."""
    if role.lower() in SPEAKERS:
        return role
    return _BY_LETTERS.get(re.sub(r"[\W_]", "", unicodedata.normalize("NFKC", role).lower()), role)


@lru_cache(maxsize=256)
def speaker_of(role: str) -> Speaker:
    """Raises `InvalidRow` for a role that is nearly a known one, which would otherwise be another speaker."""
    if speaker := SPEAKERS.get(role.lower()):
        return speaker
    word = re.sub(r"^[\W_]+|[\W_]+$", "", role.lower())
    if not word:
        raise InvalidRow(BLANK_ROLE)
    for known in _OFTEN_MISSPELT if word.isalpha() else ():
        if sorted(word) == sorted(known) or difflib.SequenceMatcher(None, word, known).ratio() >= 0.8:
            raise InvalidRow(f"A role is nearly '{known}'. Spell it so, or give another speaker a distinct name")
    return Speaker.OTHER
