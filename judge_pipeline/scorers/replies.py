"""Finding the judge's own words in a reply: past its thinking, and apart from what it copied from the graded text."""

import json
import re
from collections.abc import Callable, Collection
from typing import Any, TypeVar

from judge_pipeline.judges.failures import Cause, JudgeFailure

T = TypeVar("T")

LANDMARK = re.compile(r'\{\s*"|</?think(?:ing)?>')
SLIP = re.compile(r'\\(?:["\\/n]|[rt](?![a-z])|u[0-9a-fA-F]{4})|(?P<backslash>\\)|(?P<comma>,)(?=\s*[}\]])')
"""A backslash of LaTeX's, or a trailing comma. JSON's own escapes match too, so as to be passed over whole."""
REPEATED = object()
"""Stands for the value of a key that an object gives twice, differently."""


def decoder_for(fold: Callable[[str], str]) -> json.JSONDecoder:
    """A decoder that passes each key through `fold`, so that its spelling need not be exact."""

    def fold_keys(pairs: list[tuple[str, Any]]) -> dict[str, Any]:
        folded: dict[str, Any] = {}
        for name, value in pairs:
            key = fold(name)
            folded[key] = value if folded.get(key, value) == value else REPEATED
        return folded

    return json.JSONDecoder(object_pairs_hook=fold_keys, strict=False)


LOOSE_KEYS = decoder_for(lambda name: re.sub(r"[\W_]", "", name.casefold()))


def split_reply(reply: str, graded: str, decoder: json.JSONDecoder) -> tuple[list[tuple[dict[str, Any], str]], str]:
    """What follows the model's thinking: the outermost JSON objects, each with its text, and the whole of it.

    A chat template may have eaten the opening tag, so a closing one suffices, unless it could be a quote.
    """
    objects: list[tuple[dict[str, Any], str]] = []
    start, position, thinking = 0, 0, False
    blanked = ""
    while landmark := LANDMARK.search(reply, position):
        position = landmark.end()
        if landmark[0].startswith("</"):
            if thinking or "</think" not in graded:
                objects, start, thinking = [], position, False
        elif landmark[0].startswith("<"):
            thinking = thinking or not reply[: landmark.start()].strip()
        else:
            try:
                try:
                    value, position = decoder.raw_decode(reply, landmark.start())
                except ValueError:
                    blanked = blanked or SLIP.sub(lambda slip: " " if slip.lastgroup else slip[0], reply)
                    end = decoder.raw_decode(blanked, landmark.start())[1]
                    value, position = decoder.decode(_mended(reply[landmark.start() : end])), end
            except ValueError:
                continue
            except RecursionError:
                return [], ""
            objects.append((value, reply[landmark.start() : position]))
    return ([], "") if thinking else (objects, reply[start:])


def _mended(text: str) -> str:
    """Mend only what cannot change a score. json-repair would also read `7 or 8` as 7, and finish a cut number."""
    return SLIP.sub(lambda slip: "\\\\" if slip["backslash"] else "" if slip["comma"] else slip[0], text)


def own_objects(reply: str, graded: str, keys: Collection[str]) -> list[dict[str, Any]]:
    """The objects in a reply that have any of these keys and were not copied. Raises `JudgeFailure` if none is."""
    objects, _ = split_reply(reply, graded, LOOSE_KEYS)
    found = [each for each, _ in objects if not each.keys().isdisjoint(keys)]
    if not found:
        raise invalid("it held no JSON object of the form that was asked for")
    own = [each for each in found if not is_copied(each, graded)]
    if not own:
        raise only_copied()
    return own


def is_copied(found: dict[str, Any], graded: str) -> bool:
    """Whether the graded text has JSON with each of the object's members, in any order and quoting."""
    if "{" not in graded:
        return False
    haystack = letters(graded)
    return all(letters(member) in haystack for member in _members("", found))


def _members(key: str, value: Any) -> list[str]:
    if isinstance(value, dict):
        return [member for name, item in value.items() for member in _members(name, item)]
    if isinstance(value, list) and value:
        return [member for item in value for member in _members("", item)]
    return [f"{key}{value}"]


def agreed(verdicts: list[T], what: Callable[[T], Any]) -> T:
    """The last verdict, if all say the same."""
    if len(verdicts) > 1 and any(what(verdict) != what(verdicts[0]) for verdict in verdicts):
        raise JudgeFailure(Cause.AMBIGUOUS, "it held several verdicts that disagree")
    return verdicts[-1]


def letters(text: str) -> str:
    """Without quoting, escapes or spacing. A number is marked where it ends, so that 1 is not found in 10."""
    unescaped = re.sub(r"\\+u([0-9a-fA-F]{4})", lambda escape: chr(int(escape[1], 16)), text)
    return re.sub(r"\\+[bfnrt]|[^\w|]|_", "", re.sub(r"(?<=\d)(?!\d)", "|", unescaped.lower().replace("|", "")))


def invalid(problem: str) -> JudgeFailure:
    return JudgeFailure(Cause.INVALID_REPLY, problem)


def only_copied() -> JudgeFailure:
    return JudgeFailure(Cause.AMBIGUOUS, "its only verdict was copied from the graded text")


def strict_object(properties: dict[str, Any]) -> dict[str, Any]:
    """The schema of an object with exactly these keys, which every provider's structured output supports."""
    return {"type": "object", "properties": properties, "required": list(properties), "additionalProperties": False}
