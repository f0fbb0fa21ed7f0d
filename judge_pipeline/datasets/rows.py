"""What one row of a dataset is, whatever file it came from."""

from dataclasses import dataclass
from enum import StrEnum


class Kind(StrEnum):
    PAIRWISE = "pairwise"
    POINTWISE = "pointwise"
    REFERENCE = "reference"

    @property
    def sides(self) -> tuple[str, ...]:
        """The suffix of each output's columns, as in `model_a` or plain `model`."""
        return ("_a", "_b") if self is Kind.PAIRWISE else ("",)


@dataclass(slots=True)
class Row:
    """A row with its text. It lives in memory only."""

    position: int
    id: str
    task: str
    outputs: tuple[str, ...]
    references: tuple[str, ...]
    context: str
    content_hash: str
    """128 bits, in hex, over all that the judge sees: task, context, outputs and references."""
