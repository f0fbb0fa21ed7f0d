"""What one row of a dataset is, whatever file it came from."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field, replace
from enum import StrEnum
from typing import Any

from judge_pipeline.datasets.text import as_text


class Kind(StrEnum):
    PAIRWISE = "pairwise"
    POINTWISE = "pointwise"
    REFERENCE = "reference"

    @property
    def sides(self) -> tuple[str, ...]:
        """The suffix of each output's columns, as in `model_a` or plain `model`."""
        return ("_a", "_b") if self is Kind.PAIRWISE else ("",)


def image_marker(name: str) -> str:
    """What stands for an image in a case's text."""
    return f"[image {name}]"


@dataclass(slots=True)
class Case:
    """One row of a dataset, with its text. It lives in memory only."""

    position: int
    id: str
    task: str
    outputs: tuple[str, ...]
    references: tuple[str, ...]
    context: str
    content_hash: str
    """128 bits, in hex, over all that the judge sees: task, context, outputs and references."""
    columns: Mapping[str, Any] = field(default_factory=dict)
    """The whole row as it was read, so that a scorer can use any column."""
    images: Mapping[str, str] = field(default_factory=dict)
    """The URL of each image, by the name in its `image_marker`."""
    last_words: tuple[str, ...] = ()
    """For each output that is a trace, the last thing that the assistant said."""
    read_conduct: tuple[Callable[[], str], ...] = field(default=(), compare=False)
    """For each output that is a trace, what gives its `conduct`. Few runs need that, so it is not made in advance."""
    speakers: tuple[tuple[str, ...], ...] = ()
    """For the task and then each output, the name in front of each turn. Empty for a row of plain text."""
    as_seen_by: "Callable[[int], Case] | None" = None
    """For a pair whose sides were set up differently: the pair with one side's system prompt, context and columns."""
    read_column: Callable[[str], str | None] | None = None
    """Gives a column of messages or images as the judge reads it, and None for any other column."""

    @property
    def answers(self) -> tuple[str, ...]:
        """The outputs without their tool calls and earlier turns, for matching with a reference."""
        return self.last_words or self.outputs

    def conduct(self, side: int) -> str:
        """All that the assistant did in one output, tool calls and results included, as it was written."""
        return self.read_conduct[side]() if self.read_conduct else self.outputs[side]

    def side(self, side: int) -> "Case":
        """The case with only one of its outputs, for a criterion that grades each by itself."""
        if len(self.outputs) == 1:
            return self
        own, only = self.as_seen_by(side) if self.as_seen_by else self, slice(side, side + 1)
        return replace(
            own,
            outputs=own.outputs[only],
            last_words=own.last_words[only],
            read_conduct=own.read_conduct[only],
            speakers=own.speakers[:1] + own.speakers[1:][only],
        )

    def cell(self, names: Sequence[str]) -> Any:
        """The value in the first of these columns or dotted paths that has one, or None."""
        from judge_pipeline.datasets.columns.paths import follow  # it brings the readers, which few commands need

        for name in names:
            value = self.columns[name] if name in self.columns else follow(name, self.columns)
            if value is not None:
                return value
        return None

    def text_of(self, names: Sequence[str]) -> str:
        """The same cell as text for the judge: messages as turns, without thinking that was left out."""
        name = next((name for name in names if self.cell([name]) is not None), names[0])
        text = self.read_column(name) if self.read_column else None
        return as_text(self.cell([name])) if text is None else text

    def shown(self) -> list[tuple[str, str]]:
        """Each text that the judge is shown, under its name, in order."""
        names = ("OUTPUT A", "OUTPUT B") if len(self.outputs) == 2 else ("OUTPUT",)
        parts = [("TASK", self.task)]
        if self.context:
            parts.append(("CONTEXT", self.context))
        parts += zip(names, self.outputs, strict=True)
        return parts + [("REFERENCE", reference) for reference in self.references]
