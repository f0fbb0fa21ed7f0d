"""Reading the reply to a user's own prompt: JSON, or plain text that states a verdict, as in `Verdict: PASS`."""

import re
from collections.abc import Iterator, Sequence
from typing import Any, NamedTuple

from judge_pipeline.datasets.text import storable
from judge_pipeline.judges.questions import Answer
from judge_pipeline.scorers.judged.asking import first_text
from judge_pipeline.scorers.replies import LOOSE_KEYS, agreed, invalid, is_copied, letters, only_copied, split_reply

VERDICT_KEYS = ("verdict", "choice", "label", "score", "rating", "grade", "answer", "result", "judgment", "judgement")
REASON_KEYS = ("explanation", "reason", "reasoning", "rationale")

_MARKUP = r"""[\s*_`"'\[\]()]{0,12}"""
_LEAD = re.compile(
    r"(?<![^\W_])(?:(?:verdict|score|rating|grade|judge?ment|decision|winner|overall|(?P<weak>answer|result|choice|label))"
    rf"{_MARKUP}(?:(?P<prose>is\b:?)|[:=])|(?P<brackets>\[\[))",
    re.IGNORECASE,
)
"""What a verdict follows. A weak lead may as well be about the task: its answer, and not the judge's."""
_OPENING = re.compile(
    r"(?:^|[.!?][\W_]|\b(?:so|therefore|thus|hence)\b)[\W_]*(?:(?:the|my|final|overall|total)[\W_]+)*$", re.IGNORECASE
)
"""What may stand before a lead that is about the whole output, and not about a part, as `Tone verdict` is."""
_CLOSING = re.compile(r"""[\s*_`"'\]).!]*$|[*_`"'\])]*(?:[.!,;:]\s|\s*[(\u2013\u2014]|\s+(?:-|because\b|since\b))""")
"""What may follow a label. Other words may make it a part of their sentence, as in `Verdict: no errors`."""
NEARBY = 300
"""How many characters on each side of a lead are looked at."""


class Statement(NamedTuple):
    """A place in a plain reply that may give the verdict."""

    label: str | None
    """None if it is hedged or off the scale."""
    quoted: bool
    """Whether the graded text has it too."""
    counts: bool
    """Whether it can be the verdict. Otherwise it can only contradict one."""
    sums_up: bool = False
    """Whether it is surely about the whole output, so that those before it which do not count were steps to it."""


class VerdictReader:
    def __init__(self, labels: Sequence[str], highest: int | None = None) -> None:
        """On a scale, the labels are its numbers, and `highest` lets a reply say `4/5`."""
        self._labels = {label.casefold(): label for label in labels}
        self._allowed = ", ".join(labels) if highest is None else f"the integers from {labels[0]} to {highest}"
        label = "|".join(map(re.escape, sorted(labels, key=len, reverse=True)))
        out_of = "" if highest is None else rf"(?:\.0)?(?:{_MARKUP}(?:/|out of) ?{highest})?"
        mention = rf"(?<![^\W_])(?:{label})(?![^\W_])" if highest is None else r"-?\d+"
        self._value = re.compile(rf"{_MARKUP}(?P<label>{label}){out_of}", re.IGNORECASE)
        self._bare = re.compile(rf"[#>\s*_`\"'\[(]*(?P<label>{label}){out_of}[\s*_`\"'\]).!]*", re.IGNORECASE)
        self._hedged = re.compile(rf"{_MARKUP}(?:\w+ )??(?:{mention})", re.IGNORECASE)
        self._mention = re.compile(mention)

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
        statements = list(self._statements(prose, graded))
        copied = copied or any(each.quoted for each in statements)
        own = [each for each in statements if not each.quoted]
        summary = next((place for place, each in enumerate(own) if each.sums_up), 0)
        own = [each for place, each in enumerate(own) if each.counts or place >= summary]
        if verdicts or any(each.counts for each in own):
            stated = [{"verdict": each.label, "explanation": storable(prose.strip())} for each in own]
            return agreed(stated + verdicts, lambda verdict: verdict["verdict"])
        raise only_copied() if copied else invalid(f"it had no clear 'Verdict:' with one of {self._allowed}")

    def _label(self, value: Any) -> str:
        text = f"{value:g}" if type(value) is float else str(value)
        if text.strip().casefold() not in self._labels:
            raise invalid(f"its verdict was not one of {self._allowed}")
        return self._labels[text.strip().casefold()]

    def _statements(self, prose: str, graded: str) -> Iterator[Statement]:
        lines = [line.strip() for line in prose.splitlines() if line.strip(" \t`")]
        for number, line in enumerate(lines):
            is_last = number == len(lines) - 1
            if (number == 0 or is_last) and (found := self._bare.fullmatch(line)) and "[[" not in line:
                quoted = len(lines) > 1 and letters(line) in map(letters, graded.splitlines())
                if not (number and _announces_an_answer(lines[number - 1])):
                    yield Statement(self._label(found["label"]), quoted, counts=True)
            for lead in _LEAD.finditer(line):
                if statement := self._statement(lead, graded, lines[:-1] if is_last else None):
                    yield statement

    def _statement(self, lead: re.Match[str], graded: str, above: list[str] | None) -> Statement | None:
        """What a lead says, if anything. `above` is the rest of the reply, if the lead is on its last line."""
        after = lead.string[lead.end() : lead.end() + NEARBY]
        is_whole = bool(lead["brackets"]) or _opens_a_sentence(lead)
        if lead["weak"] and not is_whole:
            return None
        label = self._clear_label(after)
        if label is None:
            hedged = self._hedged.match(after)
            return hedged and Statement(None, letters(lead[0] + hedged[0]) in letters(graded), counts=False)
        quoted = _has_statement(graded, lead[0], label)
        if is_whole and not lead["weak"]:
            return Statement(label, quoted, counts=True, sums_up=True)
        if above is None or lead["prose"]:
            return Statement(label, quoted, counts=False)
        rest = "\n".join([*above, lead.string[: lead.start()]])
        return Statement(label, quoted, counts=is_whole or not self._names_another(rest, label))

    def _clear_label(self, text: str) -> str | None:
        """The label that a text opens with, unless the words after it leave a doubt."""
        found = self._value.match(text)
        if not found or not _CLOSING.match(text, found.end()):
            return None
        label = self._label(found["label"])
        return None if self._names_another(text[found.end() :], label) else label

    def _names_another(self, text: str, label: str) -> bool:
        return any(mention != label for mention in self._mention.findall(text))


def _opens_a_sentence(lead: re.Match[str]) -> bool:
    return _OPENING.search(lead.string[max(lead.start() - NEARBY, 0) : lead.start()]) is not None


def _announces_an_answer(line: str) -> bool:
    """Whether a line ends as `The correct answer is:` does, so that the next one is no verdict."""
    ends = (lead for lead in _LEAD.finditer(line) if not line[lead.end() :].strip("*_ "))
    return any(lead["weak"] and (lead["prose"] or not _opens_a_sentence(lead)) for lead in ends)


def _has_statement(graded: str, lead: str, label: str) -> bool:
    """Whether the text says the same, whatever its case, spacing, punctuation and markup."""
    words = re.findall(r"[^\W_]+", lead)
    start = r"[\W_]*".join(words) + r"[\W_]*" if words else r"\[\[\s*"
    spaced = re.sub(r"\\+[nrt]", " ", graded)
    return re.search(rf"{start}{re.escape(label)}(?![^\W_])", spaced, re.IGNORECASE) is not None
