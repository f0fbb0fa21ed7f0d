"""Telling whether Ollama's `/v1` endpoint cut a prompt, which its reply does not say.

A prompt that overflows the context is cut to half of it plus two tokens, or in older versions to all of it.
"""

import re

CUT_LENGTHS = frozenset(2**power + extra for power in range(11, 21) for extra in (0, 2))
SHORTEST_CUT = 1024
MOST_CHARACTERS_PER_TOKEN = 6.5
"""Whole prose has four or five. A prompt that lost at least half has twice its usual number."""


def was_cut(prompt: str, prompt_tokens: int | None) -> bool:
    """By a length that the usual contexts leave, or else by too few tokens for the text."""
    characters = len(re.sub(r"(\W)\1+", r"\1", prompt))  # an indent or a rule is about one token
    too_few = characters > MOST_CHARACTERS_PER_TOKEN * max(prompt_tokens or 0, SHORTEST_CUT)
    return too_few or prompt_tokens in CUT_LENGTHS
