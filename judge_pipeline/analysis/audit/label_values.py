"""What each label means. A convention that differs between sources is asked for, never guessed."""

import math
import re
from collections.abc import Collection
from enum import StrEnum

from judge_pipeline.analysis.stats.kappa_and_ranks import PASS_FAIL
from judge_pipeline.datasets.cases import Kind
from judge_pipeline.errors import UserError
from judge_pipeline.scorers.overall import POINTS


class LabelType(StrEnum):
    WINNER = "winner"
    PASS_FAIL = "pass_fail"
    NUMERIC = "numeric"


WINNERS = {
    **dict.fromkeys(("a", "model_a", "output_a"), POINTS["A"]),
    **dict.fromkeys(("b", "model_b", "output_b"), POINTS["B"]),
    **dict.fromkeys(("tie", "draw", "tie (bothbad)"), POINTS["tie"]),
}
NUMBERED_WINNERS = {"1": POINTS["A"], "2": POINTS["B"]}
VERDICTS = {
    **dict.fromkeys(("pass", "yes", "true", "correct"), PASS_FAIL["pass"]),
    **dict.fromkeys(("fail", "no", "false", "incorrect"), PASS_FAIL["fail"]),
}
NOT_LABELLED = frozenset({"", "n/a", "#n/a", "na", "nan", "<na>", "null", "-"})
SKIP = "skip"
LARGEST = 1e12
SHOWN = 8


def meanings(typed: Collection[str], kind: Kind, label_values: str | None) -> tuple[LabelType, dict[str, float]]:
    """The type of these labels, and each one's value: NaN for a blank."""
    words = {label: _word(label) for label in typed}
    used = set(words.values()) - NOT_LABELLED
    pairwise = kind is Kind.PAIRWISE
    example = "1=A,2=B,0=tie" if pairwise else "good=pass,bad=fail (or numbers: good=3,fair=2,bad=1)"
    if label_values is None:
        found = _convention(used, pairwise, WINNERS | NUMBERED_WINNERS)
        if found is None:
            raise UserError(
                f"Cannot tell what the labels mean ({_listed(used)}). Say it with --label-values, such as {example}, "
                "or name another column with --label-column."
            )
        label_type, values = found
    else:
        asked = _parse(label_values, example)
        if missing := used - asked.keys():
            raise UserError(
                f"--label-values does not cover every label ({_listed(missing)}). Add each, with the meaning "
                f"'{SKIP}' to leave its rows unlabelled."
            )
        found = _convention(set(asked.values()) - {SKIP}, pairwise, WINNERS)
        if found is None:
            allowed = "A, B or tie" if pairwise else "pass or fail, or else all must be numbers"
            raise UserError(f"Each meaning in --label-values must be {allowed}, such as {example}.")
        label_type, values = found[0], {word: found[1].get(meaning, math.nan) for word, meaning in asked.items()}
    return label_type, {label: values.get(word, math.nan) for label, word in words.items()}


def _convention(
    words: set[str], pairwise: bool, winners: dict[str, float]
) -> tuple[LabelType, dict[str, float]] | None:
    if pairwise:
        return (LabelType.WINNER, winners) if words <= winners.keys() else None
    if words <= VERDICTS.keys():
        return LabelType.PASS_FAIL, VERDICTS
    if any(_number(word) is None for word in words):
        return None
    return LabelType.NUMERIC, {word: float(word) for word in words}


def _parse(label_values: str, example: str) -> dict[str, str]:
    asked: dict[str, str] = {}
    for pair in label_values.split(","):
        label, _, meaning = map(_word, pair.rpartition("="))
        if not label or not meaning or asked.setdefault(label, meaning) != meaning:
            raise UserError(f"Write --label-values as LABEL=MEANING pairs, one for each label, such as {example}.")
    return asked


def _word(label: str) -> str:
    """One spelling for `Yes` and `yes`, and for `1` and the `1.0` that a column with blanks is often saved as."""
    number = _number(label)
    return label.strip().casefold() if number is None else repr(number).removesuffix(".0")


def _number(word: str) -> float | None:
    """A decimal comma is read too, unless it could separate thousands, as in `1,250`."""
    try:
        number = float(re.sub(r"^(\s*-?\d+),(?!\d{3}\s*$)(\d+\s*)$", r"\1.\2", word))
    except ValueError:
        return None
    return number if abs(number) < LARGEST else None


def _listed(words: set[str]) -> str:
    """The column may be the wrong one and hold graded text, so only numbers and known label words are quoted."""
    safe = sorted(word for word in words if word in WINNERS or word in VERDICTS or _number(word) is not None)[:SHOWN]
    others = len(words) - len(safe)
    return ", ".join(safe + ([f"{others:,} {'other ' if safe else ''}distinct values"] if others else []))
