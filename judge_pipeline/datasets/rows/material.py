"""All that a row gives the judge, while its conversations are still turns."""

from collections.abc import Callable
from dataclasses import dataclass, field, replace
from functools import partial
from hashlib import sha256
from typing import Any

from judge_pipeline.datasets.cases import Case, Kind
from judge_pipeline.datasets.conversations.grading import Side, conduct, divide, last_words
from judge_pipeline.datasets.conversations.model import Speaker, Turn, transcript
from judge_pipeline.datasets.rows.entry import make_case


@dataclass
class Material:
    sides: list[Side]
    setup: list[Turn]
    """The system prompt and tool definitions that have columns of their own."""
    references: tuple[str, ...]
    context: str
    images: dict[str, str] = field(default_factory=dict)
    thinking_left_out: bool = False
    read_column: Callable[[str], str | None] | None = None

    def set_up_as(self, other: "Material", side: int = 0) -> "Material":
        """These conversations under the system prompts, context and columns that one side of `other` had."""
        sides = [each.with_prompts(other.sides[side].prompts) for each in self.sides]
        return replace(self, sides=sides, setup=other.setup, context=other.context, read_column=other.read_column)

    def paired_with(self, other: "Material") -> "Material":
        """Two models' rows as one pair. A system prompt or a context that differs stays with its side."""
        setup = [turn for turn in self.setup if turn in other.setup]
        context = self.context if self.context == other.context else ""
        sides = []
        for each in (self, other):
            own = [turn for turn in each.setup if turn not in setup]
            if each.context != context:
                own.append(Turn.of(Speaker.SYSTEM, each.context, "context"))
            sides.append(each.sides[0].after(own))
        references = tuple(dict.fromkeys(self.references + other.references))
        thinking = self.thinking_left_out or other.thinking_left_out
        return replace(
            self,
            sides=sides,
            setup=setup,
            references=references,
            context=context,
            images=self.images | other.images,
            thinking_left_out=thinking,
        )

    def as_case(
        self, kind: Kind, position: int, row_id: str, columns: dict[str, Any], whole_conversation: bool
    ) -> tuple[Case, list[bytes]]:
        """The case and its digests. A task is the same task under another system prompt or other tools."""
        division = divide(self.sides, whole_conversation)
        asked = transcript(division.task, Speaker.USER)
        task = transcript(self.setup + division.task) if self.setup and asked.strip() else asked
        outputs = tuple(transcript(turns, Speaker.ASSISTANT) for turns in division.outputs)
        context = "\n\n".join(dict.fromkeys(filter(None, [self.context, *division.context])))
        case, digests = make_case(kind.encode(), position, row_id, task, outputs, self.references, context, columns)
        if self.setup:
            digests[0] = sha256(asked.encode()).digest()
        case.images, case.read_column = self.images, self.read_column
        if self.sides[0].prompts != self.sides[-1].prompts:
            case.as_seen_by = lambda side: self.set_up_as(self, side).as_case(kind, position, row_id, columns, False)[0]
        case.last_words = tuple(map(last_words, division.outputs))
        case.read_conduct = tuple(partial(conduct, turns) for turns in division.outputs)
        case.speakers = tuple(
            tuple(turn.who for turn in turns) for turns in (self.setup + division.task, *division.outputs)
        )
        return case, digests
