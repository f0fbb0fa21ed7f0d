"""How a comparison's figures and lists are written, in its own reasons and in reports."""

from collections.abc import Sequence

from judge_pipeline.analysis.stats.paired import EPSILON

UNNAMED = "(none)"
_NAMED = 3
_DIGITS = range(3, 10)


def format_change(change: float, ci: tuple[float, float] | None, min_effect: float = 0) -> tuple[str, str | None]:
    """Write a change and its interval, such as `-0.315` and `[-0.556, -0.093]`.

    They get three decimals, or as many more as it takes for no figure to be rounded to zero, and for the change not
    to be rounded across `min_effect`.
    """

    def standing(figures: list[float]) -> list[bool]:
        return [abs(figures[0]) >= min_effect - EPSILON, *(abs(each) > EPSILON for each in figures)]

    exact = [change, *(ci or ())]
    faithful = (digits for digits in _DIGITS if standing([round(x, digits) for x in exact]) == standing(exact))
    form = f"+z.{next(faithful, _DIGITS[-1])}f"
    return format(change, form), f"[{ci[0]:{form}}, {ci[1]:{form}}]" if ci else None


def first_few(names: Sequence[str]) -> str:
    """List the first names, and count the rest."""
    return ", ".join(names[:_NAMED]) + (f" and {len(names) - _NAMED:,} more" if len(names) > _NAMED else "")
