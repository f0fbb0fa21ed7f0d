"""Turns a file's records into entries. What depends on the mapping alone is worked out once."""

import re
from functools import partial
from typing import Any

from judge_pipeline.datasets.cases import Case
from judge_pipeline.datasets.columns.names import TASK, normalise, role_of, spare_role_of
from judge_pipeline.datasets.conversations import cells
from judge_pipeline.datasets.conversations.grading import NO_ANSWER, Side, before_reply, conversations
from judge_pipeline.datasets.conversations.messages import is_conversation
from judge_pipeline.datasets.conversations.model import InvalidRow, Speaker, Turn, as_lines, transcript
from judge_pipeline.datasets.conversations.parts import PartReader
from judge_pipeline.datasets.formats.cells import as_list, decoded, is_empty, is_list_of_texts, unquoted
from judge_pipeline.datasets.formats.data_file import Record
from judge_pipeline.datasets.rows.entry import Entry, make_case
from judge_pipeline.datasets.rows.labels import LabelReader
from judge_pipeline.datasets.rows.mapped import MappedRecords
from judge_pipeline.datasets.rows.material import Material
from judge_pipeline.datasets.text import as_text, is_blank
from judge_pipeline.settings import DatasetOptions

Fields = dict[str, Any]

_EXTRAS = ("system", "history", "tools", "tool_calls", "images")
_OPENINGS = frozenset("[{< \t\r\n")
"""A text that starts with any other character holds no JSON and no <think> block."""
_OBJECT_KEY = re.compile(r"""["'](?:role|from|type|parts|output|text|turns|modelIdentifier)["']\s*:""")
"""Each message and wrapper has one of these keys."""


class EntryBuilder:
    def __init__(self, records: MappedRecords, options: DatasetOptions, default_model: str = "") -> None:
        mapping = records.mapping
        sources = mapping.sources
        self.labels = LabelReader(mapping, default_model)
        self.ignored_fields: set[str] = set()
        """The bookkeeping that was left out of messages and wrappers."""
        self._options = options
        self._kind = mapping.kind
        self._kind_bytes = mapping.kind.encode()
        self._tasks = sources[TASK]
        self._outputs = [sources[f"output{side}"][0] for side in mapping.kind.sides]
        self._references = sources.get("reference", ())
        self._contexts = sources.get("context", ())
        self._extras = {role: sources[role][0] for role in _EXTRAS if role in sources}
        self._texts = (*self._tasks, *self._outputs)
        self._chats = set(filter(_is_chat, self._texts)) | (set(self._tasks) & set(self._outputs))
        self._encoded = {*self._chats, *self._tasks, *filter(spare_role_of, self._outputs)}
        self._asks_in_turns = len(self._tasks) == 1 and normalise(self._tasks[0]).rpartition(".")[2] == "turns"
        self._lists = {name for name in (*self._references, *self._contexts) if _holds_lists(name, records.head)}
        self._plain_columns = (*self._texts, *self._references)
        self._may_be_plain = not (self._chats or self._asks_in_turns)

    def __call__(self, position: int, record: Record) -> Entry:
        labels, problem = self.labels(position, record)
        fields = record.fields
        if self._may_be_plain and (plain := self._plain_case(position, labels.id, record)):
            return Entry(plain[0], labels, record.line, problem, plain[1])
        try:
            material = self.material(record)
            whole = self._options.grade == "conversation"
            case, digests = material.as_case(self._kind, position, labels.id, fields, whole)
        except InvalidRow as error:
            outputs = ("",) * len(self._outputs)
            case, digests = make_case(self._kind_bytes, position, labels.id, "", outputs, (), "", fields)
            return Entry(case, labels, record.line, problem or str(error), digests)
        return Entry(case, labels, record.line, problem, digests, thinking_left_out=material.thinking_left_out)

    def material(self, record: Record) -> Material:
        """Read any row, a plain one too, as conversations. Raises `InvalidRow`."""
        reader = PartReader(self._options.keep_thinking)
        fields = self._opened(record)
        extras = {role: fields.get(name) for role, name in self._extras.items()}
        questions = decoded(fields.get(self._tasks[0])) if self._asks_in_turns else None
        references = self._read_references(fields, reader)
        passages = list(self._items(self._contexts, fields))
        if isinstance(questions, list) and questions and not is_conversation(questions):
            replies = [decoded(fields.get(name)) for name in self._outputs]
            sides = [Side(cells.interleaved(questions, each, reader)) for each in replies]
            by_turn = decoded(fields.get(self._references[0])) if self._references else None
            if isinstance(by_turn, list) and len(by_turn) == len(questions) > 1:
                references, earlier = self._references_by_turn(by_turn)
                passages += earlier
        else:
            sides = self._sides(fields, reader)
        history = cells.read_history(extras.get("history"), reader)
        sides = [cells.with_columns(side, extras.get("images"), extras.get("tool_calls"), reader) for side in sides]
        sides = [side.after(history) for side in sides]
        setup = cells.read_setup(extras.get("system"), extras.get("tools"), reader)
        setup = [turn for turn in setup if not all(turn in side.turns for side in sides)]
        self.ignored_fields |= reader.ignored
        context, read_column = "\n\n".join(passages), partial(self._read_column, fields)
        return Material(sides, setup, references, context, reader.images, reader.thoughts_left_out > 0, read_column)

    def _read_column(self, fields: Fields, name: str) -> str | None:
        """One column of the task, the history or the images, for a prompt that names it. A task has its images."""
        reader, value = PartReader(self._options.keep_thinking), fields.get(name)
        if name == self._extras.get("history"):
            return transcript(cells.read_history(value, reader), Speaker.SYSTEM)
        if name == self._extras.get("images"):
            return as_lines(map(reader.image, as_list(decoded(value))))
        if name not in self._tasks or (name != self._tasks[0] and not cells.is_structured(value)):
            return None
        side = Side(cells.read_turns(value, Speaker.ASSISTANT if name in self._outputs else Speaker.USER, reader))
        images = fields.get(self._extras["images"]) if "images" in self._extras else None
        return transcript(cells.with_columns(side, images, None, reader).turns, Speaker.USER)

    def _plain_case(self, position: int, row_id: str, record: Record) -> tuple[Case, list[bytes]] | None:
        """The case of a row that holds only text, as most do. `material` gives the same, several times slower."""
        fields, texts = record.fields, []
        for name in self._plain_columns:
            value = fields.get(name)
            if type(value) is not str:
                if isinstance(value, list | dict):
                    if name not in self._references or not is_list_of_texts(value):
                        return None
                    continue
                value = as_text(value)
            elif value[:1] in _OPENINGS and self._may_hold_more(name, value, record):
                return None
            texts.append(value if value.isascii() else as_text(value))
        if self._extras and any(map(fields.get, self._extras.values())):
            return None
        tasks, end = len(self._tasks), len(self._texts)
        task = texts[0] if tasks == 1 else _joined(texts[:tasks])
        if len(texts) > end and not self._lists:
            references: tuple[str, ...] = (texts[end],) if texts[end].strip() else ()
        else:
            references = self._items(self._references, fields) if self._references else ()
        context = "\n\n".join(self._items(self._contexts, fields)) if self._contexts else ""
        return make_case(self._kind_bytes, position, row_id, task, tuple(texts[tasks:end]), references, context, fields)

    def _may_hold_more(self, name: str, text: str, record: Record) -> bool:
        start = text.lstrip()
        if not start.startswith(("[", "{")):
            return start.startswith("<think>")
        if name in self._outputs and self._lists.intersection(self._references):
            return True
        return self._may_be_written_out(name, record) and _OBJECT_KEY.search(text) is not None

    def _may_be_written_out(self, name: str, record: Record) -> bool:
        """Outside a table, an output that is JSON text is what the model wrote."""
        return record.from_table or name in self._encoded

    def _opened(self, record: Record) -> Fields:
        """The fields, with messages and wrappers that are written out as text made into objects again."""
        fields, written_out = dict(record.fields), False
        for name in dict.fromkeys((*self._texts, *self._references)):
            if type(text := fields.get(name)) is not str:
                continue
            if written_out or self._may_be_written_out(name, record):
                value = decoded(text)
                if value is not text and cells.is_structured(value):
                    fields[name], written_out = value, True
        if written_out:
            fields |= {name: unquoted(fields.get(name)) for name in (*self._texts, *self._references)}
        return fields

    def _sides(self, fields: Fields, reader: PartReader) -> list[Side]:
        outputs = {name: self._output(name, fields.get(name), reader) for name in self._outputs}
        asked: list[list[Turn]] = []
        for name in self._tasks:
            if name in outputs:
                asked.append(before_reply(outputs[name]))
            elif not is_empty(fields.get(name)):
                asked.append(cells.read_turns(fields[name], Speaker.USER, reader))
        if len(self._tasks) == 1 and asked:
            task = asked[0]
        else:
            task = [Turn.of(Speaker.USER, _joined([transcript(turns, Speaker.USER) for turns in asked]))]
        borrowed = len(self._tasks) == 1 and self._tasks[0] in outputs
        return conversations(task, [outputs[name] for name in self._outputs], borrowed)

    def _output(self, name: str, value: Any, reader: PartReader) -> list[Turn]:
        if name in self._chats and not cells.is_structured(value):
            raise InvalidRow(NO_ANSWER)
        turns = cells.read_turns(value, Speaker.ASSISTANT, reader)
        if not any(turn.speaker is Speaker.ASSISTANT for turn in turns):
            raise InvalidRow(NO_ANSWER)
        return turns

    def _read_references(self, fields: Fields, reader: PartReader) -> tuple[str, ...]:
        if not self._references:
            return ()
        value = fields.get(self._references[0])
        if cells.is_structured(value):
            text = transcript(cells.read_turns(value, Speaker.ASSISTANT, reader), Speaker.ASSISTANT)
            return () if is_blank(text) else (text,)
        references = self._items(self._references, fields)
        if references and self._is_a_list(fields.get(self._outputs[0])):
            return (as_text(value),)
        return references

    def _is_a_list(self, output: Any) -> bool:
        """Where the output is itself a list, a list beside it is the one right answer and not a choice of several."""
        if not normalise(self._references[0]).endswith("s"):
            output = decoded(output) if self._references[0] in self._lists else output
        return type(output) is list and not cells.is_structured(output)

    def _references_by_turn(self, answers: list[Any]) -> tuple[tuple[str, ...], list[str]]:
        """The reference for what is graded, and as context, those for the turns that are not."""
        texts = [as_text(answer) for answer in answers]
        named = [f"Reference answer for turn {n}: {text}" for n, text in enumerate(texts, 1) if not is_blank(text)]
        if self._options.grade == "conversation" or self._options.against or len(self._outputs) == 2:
            return (("\n\n".join(named),) if named else ()), []
        return ((), named) if is_blank(texts[-1]) else ((texts[-1],), named[:-1])

    def _items(self, names: tuple[str, ...], fields: Fields) -> tuple[str, ...]:
        """The references or passages that are not blank."""
        values: list[Any] = []
        for name in names:
            value = fields.get(name)
            if name in self._lists and is_list_of_texts(items := decoded(value)):
                value = items
            values += value if type(value) is list else [value]
        return tuple([text for value in values if not is_blank(text := as_text(value))])


def _is_chat(name: str) -> bool:
    return "chat" in (role_of(name), spare_role_of(name))


def _joined(texts: list[str]) -> str:
    return "\n\n".join(text for text in texts if not is_blank(text))


def _holds_lists(name: str, head: list[Record]) -> bool:
    """Whether text in this column spells out lists: it has a plural name, or pandas wrote a list in each cell."""
    if normalise(name).endswith("s"):
        return True
    values = [record.fields[name] for record in head if record.from_table and record.fields.get(name)]
    return any(value.startswith("['") for value in values) and all(is_list_of_texts(decoded(each)) for each in values)
