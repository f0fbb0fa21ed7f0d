"""Reading the reply to a user's own prompt: JSON, or plain text with a line that ends in `Verdict: PASS`."""

import re
from collections.abc import Iterator, Sequence
from typing import Any

from judge_pipeline.datasets.text import storable
from judge_pipeline.judges.questions import Answer
from judge_pipeline.scorers.judged.asking import first_text
from judge_pipeline.scorers.replies import LOOSE_KEYS, agreed, invalid, is_copied, letters, only_copied, split_reply

VERDICT_KEYS = ("verdict", "choice", "label", "score", "rating", "grade", "answer", "result", "judgment", "judgement")
REASON_KEYS = ("explanation", "reason", "reasoning", "rationale")
LINE_END = 300
"""A verdict is looked for in this many characters at the end of each line."""
_MARKUP = r"""[\s*_`"'\[\]()]*"""


class VerdictReader:
    def __init__(self, labels: Sequence[str], highest: int | None = None) -> None:
        """On a scale, the labels are its numbers, and `highest` lets a reply say `4/5`."""
        self._labels = {label.casefold(): label for label in labels}
        self._allowed = ", ".join(labels) if highest is None else f"the integers from {labels[0]} to {highest}"
        label = "|".join(map(re.escape, sorted(labels, key=len, reverse=True)))
        out_of = "" if highest is None else rf"(?: ?(?:/|out of) ?{highest})?"
        ending = rf"(?P<label>{label}){out_of}[\s*_`\"'\]).!]*$"
        lead = rf"\b(?:{'|'.join(VERDICT_KEYS)}|decision){_MARKUP}(?:is\b:?|[:=]){_MARKUP}|\[\["
        self._stated = re.compile(rf"(?P<lead>{lead}){ending}", re.IGNORECASE)
        self._bare = re.compile(rf"[#>\s*_`\"'\[(]*{ending}", re.IGNORECASE)

    def read(self, reply: str, graded: str) -> Answer:
        """The judge's own verdict and its reason. Raises `JudgeFailure` unless there is exactly one."""
        objects, prose = split_reply(reply, graded, LOOSE_KEYS)
        verdicts, copied = [], False
        for found, text in objects:
            if key := next((key for key in VERDICT_KEYS if key in found), None):
                prose = prose.replace(text, "\n")
                if is_copied(found, graded):
                    copied = True
                else:
                    verdicts.append({"verdict": self._label(found[key]), "explanation": first_text(found, REASON_KEYS)})
        stated = []
        for label, is_quote in self._plain_verdicts(prose, graded):
            copied = copied or is_quote
            if not is_quote:
                stated.append({"verdict": label, "explanation": storable(prose.strip())})
        if stated or verdicts:
            return agreed(stated + verdicts, lambda verdict: verdict["verdict"])
        raise only_copied() if copied else invalid(f"it did not end in a verdict, which is one of {self._allowed}")

    def _label(self, value: Any) -> str:
        text = f"{value:g}" if type(value) is float else str(value)
        if text.strip().casefold() not in self._labels:
            raise invalid(f"its verdict was not one of {self._allowed}")
        return self._labels[text.strip().casefold()]

    def _plain_verdicts(self, prose: str, graded: str) -> Iterator[tuple[str, bool]]:
        """Each verdict that ends a line, or that is the first or last line, and whether the graded text has it too."""
        lines = [line.strip() for line in prose.splitlines() if line.strip(" \t`")]
        for number, line in enumerate(lines):
            if found := self._stated.search(line[-LINE_END:]):
                yield self._label(found["label"]), _has_statement(graded, found["lead"], found["label"])
            elif number in (0, len(lines) - 1) and (found := self._bare.fullmatch(line)):
                quoted = len(lines) > 1 and letters(line) in map(letters, graded.splitlines())
                yield self._label(found["label"]), quoted


def _has_statement(graded: str, lead: str, label: str) -> bool:
    """Whether the text says the same, whatever its case, spacing, punctuation and markup."""
    words = re.findall(r"[^\W_]+", lead)
    start = r"[\W_]*".join(words) + r"[\W_]*" if words else r"\[\[\s*"
    spaced = re.sub(r"\\+[nrt]", " ", graded)
    return re.search(rf"{start}{re.escape(label)}(?![^\W_])", spaced, re.IGNORECASE) is not None
