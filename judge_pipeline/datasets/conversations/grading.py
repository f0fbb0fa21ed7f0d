"""Which turns of a conversation are the task, and which are graded."""

from collections.abc import Sequence
from itertools import takewhile
from typing import NamedTuple

from judge_pipeline.datasets.conversations.model import InvalidRow, PartKind, Speaker, Turn, transcript

NO_ANSWER = "No assistant turn. End the messages with the reply to judge"
NOTHING_SHARED = "The two sides do not open with the same turn. Give both one task (--column task=NAME)"
AFTERWARDS = "After the output, the conversation went on without a reply:\n"

_ACTORS = (Speaker.ASSISTANT, Speaker.TOOL)


class Side(NamedTuple):
    """One system's whole conversation."""

    turns: list[Turn]
    given: int = 0
    """How many of the first turns came from the task's columns, and so were not made by the system."""

    def after(self, earlier: Sequence[Turn]) -> "Side":
        return Side([*earlier, *self.turns], self.given + len(earlier))

    @property
    def prompts(self) -> list[Turn]:
        """The system prompts that it opens with."""
        return list(takewhile(lambda turn: turn.speaker is Speaker.SYSTEM, self.turns))

    def with_prompts(self, prompts: Sequence[Turn]) -> "Side":
        """The conversation with these system prompts in place of its own."""
        count = len(self.prompts)
        return Side(self.turns[count:], max(self.given - count, 0)).after(prompts)


class Division(NamedTuple):
    task: list[Turn]
    outputs: list[list[Turn]]
    context: list[str]


def conversations(task: list[Turn], outputs: list[list[Turn]], borrowed: bool) -> list[Side]:
    """The task with each output. A `borrowed` task is the first output's own opening, for an output that has none."""
    if borrowed:
        first, *others = outputs
        return [Side(first), *(Side(turns) if _has_user(turns) else _continued(task, turns) for turns in others)]
    logged = [_ends_with(task, turns) for turns in outputs]
    asked = before_reply(task) if any(logged) else task
    return [Side(task) if whole else _continued(asked, turns) for turns, whole in zip(outputs, logged, strict=True)]


def _has_user(turns: list[Turn]) -> bool:
    return any(turn.speaker is Speaker.USER for turn in turns)


def _continued(task: list[Turn], output: list[Turn]) -> Side:
    """A task and its output as one conversation. Turns that the output repeats are said once."""
    asked, answered = _gist(task), _gist(output)
    if answered[: len(asked)] == asked and len(answered) > len(asked):
        return Side(task + output[len(task) :], len(task))
    if _has_user(output) and set(asked) <= set(answered):
        return Side(output)
    return Side(task + output, len(task))


def _ends_with(task: list[Turn], output: list[Turn]) -> bool:
    """Whether the task's messages already end with this output, as in a log of the whole chat."""
    if len(output) != 1 or not task or task[-1].speaker is not Speaker.ASSISTANT:
        return False
    return task[-1].said.strip() == output[0].text.strip() != ""


def before_reply(turns: list[Turn]) -> list[Turn]:
    """The turns up to the last one that the assistant answered."""
    return turns[: _last_reply(Side(turns))[0]]


def divide(sides: Sequence[Side], whole_conversation: bool) -> Division:
    if len(sides) == 2:
        return _divide_pair(*sides)
    turns = sides[0].turns
    if whole_conversation:
        # A greeting that opens the conversation has no task before it, so it serves as part of one.
        start = next((index for index, turn in enumerate(turns) if index and turn.speaker in _ACTORS), 0)
        end = len(turns)
    else:
        start, end = _last_reply(sides[0])
    output, context = turns[start:end], []
    if len(output) == 1:
        parts = output[0].parts
        context = [part.text for part in parts if part.kind is PartKind.CONTEXT]
        output = [output[0]._replace(parts=tuple(part for part in parts if part.kind is not PartKind.CONTEXT))]
    if turns[end:]:
        context.append(AFTERWARDS + transcript(turns[end:]))
    return Division(turns[:start], [output], context)


def last_words(output: Sequence[Turn]) -> str:
    """The last thing that the assistant said, which is what a reference is matched with."""
    said = (turn.said for turn in reversed(output) if turn.speaker is Speaker.ASSISTANT)
    return next(filter(None, said), "")


def conduct(output: Sequence[Turn]) -> str:
    """What the assistant wrote, sent and got back, each on a new line. It has none of a transcript's labels."""
    own = (turn for turn in output if turn.speaker not in (Speaker.USER, Speaker.SYSTEM))
    parts = (part for turn in own for part in turn.parts if part.kind is not PartKind.CONTEXT)
    return "\n".join(text for part in parts for text in part.originals())


def _last_reply(side: Side) -> tuple[int, int]:
    """Where all that the assistant did, since the last turn that it answered, starts and ends."""
    speakers = [turn.speaker for turn in side.turns]
    if Speaker.ASSISTANT not in speakers:
        raise InvalidRow(NO_ANSWER)
    asker = Speaker.USER if Speaker.USER in speakers else Speaker.OTHER
    last = max(index for index, speaker in enumerate(speakers) if speaker is Speaker.ASSISTANT)
    asked = max((index for index in range(last) if speakers[index] is asker), default=-1)
    # In the output's own column, a turn of an unknown role is the system's too.
    actors = (*_ACTORS, Speaker.OTHER) if side.given > max(asked, 0) else _ACTORS
    start = next(index for index in range(max(asked + 1, side.given), last + 1) if speakers[index] in actors)
    end = next((index for index in range(last, len(speakers)) if speakers[index] is asker), len(speakers))
    return start, end


def _divide_pair(*sides: Side) -> Division:
    """The turns that both sides share are the task. System prompts that differ stay with their sides."""
    first, second = (side.prompts for side in sides)
    prompts = len(first), len(second)
    shared_prompts = [turn for turn in first if turn in second]
    openings = [_gist(side.turns[count : _last_reply(side)[0]]) for side, count in zip(sides, prompts, strict=True)]
    shared = 0
    for one, other in zip(*openings, strict=False):
        if one != other:
            break
        shared += 1
    if not shared and any(openings):
        raise InvalidRow(NOTHING_SHARED)
    outputs = [
        [turn for turn in side.turns[:count] if turn not in shared_prompts] + side.turns[count + shared :]
        for side, count in zip(sides, prompts, strict=True)
    ]
    return Division(shared_prompts + sides[0].turns[prompts[0] :][:shared], outputs, [])


def _gist(turns: Sequence[Turn]) -> list[tuple[str, str, str]]:
    """Turns as they are compared: `human` is `user`, and space at either end does not count."""
    return [
        (turn.role if turn.speaker is Speaker.OTHER else turn.speaker, turn.name, turn.text.strip()) for turn in turns
    ]
