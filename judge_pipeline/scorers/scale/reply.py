"""From the text of a reply to a valid verdict, or to a named failure. Nothing is clamped or filled in."""

import re
from collections.abc import Iterator, Sequence
from typing import Any

from judge_pipeline.datasets.cases import Kind
from judge_pipeline.datasets.text import storable
from judge_pipeline.judges.questions import Answer
from judge_pipeline.scorers.criteria import Criterion, slug
from judge_pipeline.scorers.replies import agreed, decoder_for, invalid, letters, only_copied, split_reply
from judge_pipeline.scorers.scale.prompt import CLAIMS, score_fields


class ReplyParser:
    def __init__(self, criteria: Sequence[Criterion], kind: Kind) -> None:
        self._criteria = {criterion.key: criterion for criterion in criteria}
        self._fields = score_fields(kind)
        self._wants_claims = kind is Kind.REFERENCE
        known_keys = {*self._criteria, *self._fields, "explanation", CLAIMS}
        self._decoder = decoder_for(lambda name: name if name in known_keys else slug(name))

    def parse(self, reply: str, material: str) -> Answer:
        """The judge's own verdict: for each output a score per criterion, the explanations, and the claims.

        One that it copied from `material`, the graded text, does not count.
        """
        objects, _ = split_reply(reply, material, self._decoder)
        found = [(each, text) for each, text in objects if not each.keys().isdisjoint(self._criteria)]
        if not found:
            raise invalid("it held no JSON object with the criteria as keys")
        verdicts = [self._validate(each) for each, text in found if not self._is_quoted(each, text, material)]
        if not verdicts:
            raise only_copied()
        return agreed(verdicts, lambda verdict: verdict["scores"])

    def _is_quoted(self, found: dict[str, Any], text: str, material: str) -> bool:
        if "{" not in material or not any(field in material.casefold() for field in self._fields):
            return False
        haystack = letters(material)
        entries = [found[key] for key in self._criteria if isinstance(found.get(key), dict)]
        reworded = bool(entries) and all(any(each in haystack for each in _spellings(entry)) for entry in entries)
        return reworded or letters(text) in haystack

    def _validate(self, found: dict[str, Any]) -> Answer:
        scores: list[list[int]] = [[] for _ in self._fields]
        explanations = []
        for key, criterion in self._criteria.items():
            entry = found.get(key)
            if not isinstance(entry, dict):
                raise invalid(f'"{key}" must appear once, as an object')
            for side, field in zip(scores, self._fields, strict=True):
                side.append(_score(entry.get(field), field, criterion))
            explanation = entry.get("explanation")
            explanations.append(storable(explanation) if isinstance(explanation, str) else "")
        claims = found.get(CLAIMS) if self._wants_claims else []
        if not isinstance(claims, list) or not all(isinstance(claim, str) for claim in claims):
            raise invalid(f'"{CLAIMS}" must be a list of strings')
        claims = [storable(claim) for claim in claims if claim.strip()]
        return {"scores": scores, "explanations": explanations, "claims": claims}


def _score(value: Any, field: str, criterion: Criterion) -> int:
    if isinstance(value, str) and re.fullmatch(r"-?[0-9]{1,9}", value.strip()):
        value = int(value)
    if type(value) in (int, float) and criterion.low <= value <= criterion.high and value == int(value):
        return int(value)
    given = "missing" if value is None else f"{value!r:.12}" if isinstance(value, int | float) else "not one number"
    raise invalid(
        f'"{field}" of "{criterion.key}" was {given}, and must be an integer from {criterion.low} to {criterion.high}'
    )


def _spellings(entry: dict[str, Any]) -> Iterator[str]:
    """An entry as the graded text could have it, with the explanation first or last, whatever the quoting."""
    parts = {key: letters(f"{key}{value}") for key, value in entry.items()}
    explanation = parts.pop("explanation", "")
    scores = "".join(parts.values())
    yield from (explanation + scores, scores + explanation)
