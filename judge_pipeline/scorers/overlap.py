"""Token F1 and exact match: checks against the references that need no judge."""

import unicodedata
from collections import Counter
from collections.abc import Iterator, Sequence

import regex

from judge_pipeline.datasets.cases import Case, Kind
from judge_pipeline.judges.questions import Answer, Question
from judge_pipeline.scorers.protocol import Metric, Score
from judge_pipeline.scorers.spec import JudgeSpec

_UNSPACED = r"\p{Han}\p{Hiragana}\p{Katakana}\p{Thai}\p{Lao}\p{Khmer}\p{Myanmar}"
TOKEN = regex.compile(
    r"[a-z]++(?![\w'])"  # most words, found quickly
    r"|(?:(?<![\w.])-)?(?:\d+|(?<![\w.])(?=\.\d))(?:[.,:/]\d+)*"  # a number keeps its sign and separators
    rf"|[{_UNSPACED}]\p{{M}}*"  # scripts without spaces count by character
    rf"|[\p{{L}}\p{{M}}\d--[{_UNSPACED}]]+(?:'\p{{L}}+)?",
    regex.V1,
)
THOUSANDS = regex.compile(r"(?<![\d.,])[1-9]\d{0,2}(?:,\d{3})+(?![\d,]\d|\d)")
NEGATIVE_MONEY = regex.compile(r"-\p{Sc}")
ARTICLES = frozenset({"a", "an", "the"})


def overlap_scorers(spec: JudgeSpec, kind: Kind) -> Iterator["OverlapScorer"]:
    if kind is Kind.REFERENCE:
        yield OverlapScorer()


class OverlapScorer:
    metrics: tuple[Metric, ...] = (
        Metric("token_f1", "token F1", "mean", gated=False),
        Metric("exact_match", "exact match", "share", gated=False, marks_reference=True),
    )

    def questions(self, case: Case) -> list[Question]:
        return []

    async def score(self, case: Case, answers: Sequence[Answer]) -> list[Score]:
        if not case.references:
            return []
        token_f1, exact = overlap(case.answers[0], case.references)
        return [Score("token_f1", 0, token_f1), Score("exact_match", 0, float(exact))]


def tokens(text: str) -> list[str]:
    """Words and numbers, without case, punctuation or English articles, unless nothing else is there."""
    text = unicodedata.normalize("NFKC", text).casefold().replace("\u2212", "-").replace("\u2019", "'")
    text = NEGATIVE_MONEY.sub("-", text)
    found = TOKEN.findall(THOUSANDS.sub(lambda number: number[0].replace(",", ""), text) if "," in text else text)
    return [token for token in found if token not in ARTICLES] or found or text.split()


def overlap(output: str, references: Sequence[str]) -> tuple[float, bool]:
    """Token F1 and exact match, each against the reference that suits it best."""
    given = tokens(output)
    counts = Counter(given)
    best, exact = 0.0, False
    for wanted in map(tokens, references):
        if shared := (Counter(wanted) & counts).total():
            best = max(best, 2 * shared / (len(given) + len(wanted)))
            exact = exact or given == wanted
    return best, exact
