"""How figures and quotations are written, so that they read the same everywhere."""

from typing import TYPE_CHECKING

if TYPE_CHECKING:
    from judge_pipeline.analysis.stats.intervals import Estimate

MISSING = "-"
SCORE, CHANGE, SHARE = "z.3f", "+z.3f", "z.1%"
TABLE_ROWS = 25
EXCERPT = 400


def number(value: float | None, form: str = SCORE) -> str:
    return MISSING if value is None else format(value, form)


def interval(ci: tuple[float, float] | None, form: str = SCORE) -> str:
    return f"[{ci[0]:{form}}, {ci[1]:{form}}]" if ci else MISSING


def estimate(found: "Estimate | None", form: str = SCORE) -> str | None:
    return f"{found.value:{form}} (95% CI {interval(found.ci, form)})" if found else None


def estimate_cell(found: "Estimate | None", form: str = SCORE) -> str:
    return f"{found.value:{form}} {interval(found.ci, form)}" if found else MISSING


def dollars(cost: float | None) -> str:
    """Money that was spent never reads as none."""
    if cost is None:
        return "unknown"
    if 0 < cost < 0.0001:
        return "under $0.0001"
    return f"${cost:.4f}" if 0 < cost < 0.1 else f"${cost:,.2f}"


def counted(count: int, noun: str) -> str:
    return f"{count:,} {noun}{'' if count == 1 else 's'}"


def tally(counts: dict[str, int]) -> str:
    """Such as `3 failed, 1 skipped`, without the zeros."""
    return ", ".join(f"{count:,} {what}" for what, count in counts.items() if count)


def row_name(row_id: str, *models: str) -> str:
    return f"{row_id} ({' vs '.join(models)})" if all(models) and models else row_id


def clipped(text: str, width: int) -> str:
    return text if len(text) <= width else text[: width - 3] + "..."


def excerpt(text: str) -> str:
    """The start of a long text, on one line."""
    return clipped(" ".join(text.split()), EXCERPT)
