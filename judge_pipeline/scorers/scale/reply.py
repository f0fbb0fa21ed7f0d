"""From the text of a reply to a valid verdict, or to a named failure. Nothing is clamped or filled in."""

import json
import re
from collections.abc import Iterator, Sequence
from typing import Any

from judge_pipeline.datasets.cases import Kind
from judge_pipeline.datasets.text import storable
from judge_pipeline.judges.failures import Cause, JudgeFailure
from judge_pipeline.judges.questions import Answer
from judge_pipeline.scorers.criteria import Criterion, slug
from judge_pipeline.scorers.scale.prompt import CLAIMS, score_fields

LANDMARK = re.compile(r'\{\s*"|</?think(?:ing)?>')
REPEATED = object()
"""Stands for the value of a key that an object gives twice, differently."""


class ReplyParser:
    def __init__(self, criteria: Sequence[Criterion], kind: Kind) -> None:
        self._criteria = {criterion.key: criterion for criterion in criteria}
        self._fields = score_fields(kind)
        self._wants_claims = kind is Kind.REFERENCE
        self._known_keys = {*self._criteria, *self._fields, "explanation", CLAIMS}
        self._decoder = json.JSONDecoder(object_pairs_hook=self._fold_keys, strict=False)

    def parse(self, reply: str, material: str) -> Answer:
        """The judge's own verdict: for each output a score per criterion, the explanations, and the claims.

        One that it copied from `material`, the graded text, does not count.
        """
        objects = self._objects(reply, trust_tags="</think" not in material)
        found = [(each, text) for each, text in objects if not each.keys().isdisjoint(self._criteria)]
        if not found:
            raise _invalid("it held no JSON object with the criteria as keys")
        verdicts = [self._validate(each) for each, text in found if not self._is_quoted(each, text, material)]
        if not verdicts:
            raise JudgeFailure(Cause.AMBIGUOUS, "its only verdict was copied from the graded text")
        if any(verdict["scores"] != verdicts[0]["scores"] for verdict in verdicts):
            raise JudgeFailure(Cause.AMBIGUOUS, "it held several verdicts that disagree")
        return verdicts[-1]

    def _objects(self, reply: str, trust_tags: bool) -> list[tuple[dict[str, Any], str]]:
        """The outermost JSON objects, with their text, outside the model's thinking.

        A chat template may have eaten the opening tag, so a closing one suffices, unless it could be a quote.
        """
        objects: list[tuple[dict[str, Any], str]] = []
        position, thinking = 0, False
        while landmark := LANDMARK.search(reply, position):
            position = landmark.end()
            if landmark[0].startswith("</"):
                objects, thinking = [] if thinking or trust_tags else objects, False
            elif landmark[0].startswith("<"):
                thinking = thinking or not reply[: landmark.start()].strip()
            else:
                try:
                    value, position = self._decoder.raw_decode(reply, landmark.start())
                except ValueError:
                    continue
                except RecursionError:
                    return []
                objects.append((value, reply[landmark.start() : position]))
        return [] if thinking else objects

    def _fold_keys(self, pairs: list[tuple[str, Any]]) -> dict[str, Any]:
        folded: dict[str, Any] = {}
        for name, value in pairs:
            key = name if name in self._known_keys else slug(name)
            folded[key] = value if folded.get(key, value) == value else REPEATED
        return folded

    def _is_quoted(self, found: dict[str, Any], text: str, material: str) -> bool:
        if "{" not in material or not any(field in material.casefold() for field in self._fields):
            return False
        haystack = _letters(material)
        entries = [found[key] for key in self._criteria if isinstance(found.get(key), dict)]
        reworded = bool(entries) and all(any(each in haystack for each in _spellings(entry)) for entry in entries)
        return reworded or _letters(text) in haystack

    def _validate(self, found: dict[str, Any]) -> Answer:
        scores: list[list[int]] = [[] for _ in self._fields]
        explanations = []
        for key, criterion in self._criteria.items():
            entry = found.get(key)
            if not isinstance(entry, dict):
                raise _invalid(f'"{key}" must appear once, as an object')
            for side, field in zip(scores, self._fields, strict=True):
                side.append(_score(entry.get(field), field, criterion))
            explanation = entry.get("explanation")
            explanations.append(storable(explanation) if isinstance(explanation, str) else "")
        claims = found.get(CLAIMS) if self._wants_claims else []
        if not isinstance(claims, list) or not all(isinstance(claim, str) for claim in claims):
            raise _invalid(f'"{CLAIMS}" must be a list of strings')
        claims = [storable(claim) for claim in claims if claim.strip()]
        return {"scores": scores, "explanations": explanations, "claims": claims}


def _score(value: Any, field: str, criterion: Criterion) -> int:
    if isinstance(value, str) and re.fullmatch(r"-?[0-9]{1,9}", value.strip()):
        value = int(value)
    if type(value) in (int, float) and criterion.low <= value <= criterion.high and value == int(value):
        return int(value)
    given = "missing" if value is None else f"{value!r:.12}" if isinstance(value, int | float) else "not one number"
    raise _invalid(
        f'"{field}" of "{criterion.key}" was {given}, and must be an integer from {criterion.low} to {criterion.high}'
    )


def _spellings(entry: dict[str, Any]) -> Iterator[str]:
    """An entry as the graded text could have it, with the explanation first or last, whatever the quoting."""
    parts = {key: _letters(f"{key}{value}") for key, value in entry.items()}
    explanation = parts.pop("explanation", "")
    scores = "".join(parts.values())
    yield from (explanation + scores, scores + explanation)


def _letters(text: str) -> str:
    """Without quoting, escapes or spacing. A number is marked where it ends, so that 1 is not found in 10."""
    unescaped = re.sub(r"\\+u([0-9a-fA-F]{4})", lambda escape: chr(int(escape[1], 16)), text)
    return re.sub(r"\\+[nrt]|[^\w|]|_", "", re.sub(r"(?<=\d)(?!\d)", "|", unescaped.lower().replace("|", "")))


def _invalid(problem: str) -> JudgeFailure:
    return JudgeFailure(Cause.INVALID_REPLY, problem)
