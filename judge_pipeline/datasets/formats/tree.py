"""What JSON and YAML share: finding the rows in a document without holding it in memory."""

from collections.abc import Callable, Iterator
from dataclasses import dataclass, field
from typing import Any, Protocol

from judge_pipeline.datasets.columns.names import TASK, listed, names_a_task, role_of, spare_role_of
from judge_pipeline.datasets.formats.data_file import Record, Unreadable
from judge_pipeline.datasets.text import MAX_DEPTH

Keys = tuple[str, ...]

ROW_HOLDERS = ("rows", "data", "items", "records", "results", "samples", "tests")


class Malformed(Unreadable):
    """A syntax error."""


class Cursor(Protocol):
    """A place in a stream of documents. After `items` or `keys` yields, the caller must read one value."""

    def peek(self) -> str:
        """`[` or `{` where a list or object starts, nothing at the end of the file, and else any other character."""

    def line(self) -> int: ...

    def value(self) -> Any: ...

    def items(self) -> Iterator[None]: ...

    def keys(self) -> Iterator[str]: ...

    def recover(self, error: Malformed) -> str:
        """Move past a malformed document and say what was wrong, or raise the error."""


@dataclass
class Survey:
    """The places in a document that could hold rows, each with the keys of its first object."""

    lists: dict[Keys, Keys] = field(default_factory=dict)
    keyed: dict[Keys, Keys] = field(default_factory=dict)
    """Objects whose keys could be ids, since the values are all objects, and alike."""


def tree_records(start: Callable[[], Cursor], by_lines: bool = False) -> Iterator[Record]:
    """Rows are the items of a list, or one document each. The only document may also hold them, listed or by id.

    `by_lines` says that the file is named as JSON Lines, so that its only document is a row unless it clearly is not.
    """
    path = _path_to_rows(start(), by_lines)
    cursor = start()
    if path is not None:
        yield from _records_under(cursor, path)
        return
    while opening := cursor.peek():
        if opening == "[":
            yield from _records_under(cursor, ())
            continue
        line = cursor.line()
        try:
            value = cursor.value()
        except Malformed as error:
            yield Record(line, {}, cursor.recover(error))
        else:
            if value:
                yield _record(line, value)


def _record(line: int, value: Any) -> Record:
    if isinstance(value, dict):
        return Record(line, value)
    return Record(line, {}, "Not an object. Write each row as an object of column names and values")


def _records_under(cursor: Cursor, path: Keys) -> Iterator[Record]:
    if path:
        for key in cursor.keys():  # noqa: SIM118
            if key == path[0]:
                yield from _records_under(cursor, path[1:])
            else:
                _survey(cursor, (key,), Survey())
        return
    if cursor.peek() == "{":
        for key in cursor.keys():  # noqa: SIM118
            line, row = cursor.line(), cursor.value()
            yield Record(line, row if "id" in map(role_of, row) else {"id": key} | row)
        return
    for _ in cursor.items():
        line = cursor.line()
        if value := cursor.value():
            yield _record(line, value)


def _path_to_rows(cursor: Cursor, by_lines: bool) -> Keys | None:
    """Where the only document holds its rows. None if each document is a row, or a list of rows."""
    if cursor.peek() != "{":
        return None
    survey = Survey()
    try:
        own_keys = _survey(cursor, (), survey) or ()
    except Malformed as error:
        cursor.recover(error)
        if cursor.peek() != "{" or _lists_of_tasks(survey, ()):
            raise
        return None
    if cursor.peek():
        return None
    paths = _lists_of_tasks(survey, own_keys)
    if names_a_task(own_keys) and "output" in map(role_of, own_keys):
        if any(path[-1] in ROW_HOLDERS for path in paths):
            raise Unreadable("Its one object could be a row or could hold the rows. Save the rows as a list: [{...}].")
        paths = []
    if names_a_task(own_keys) and _is_by_column(survey):
        raise Unreadable("It holds a column under each key. Save it by rows, in pandas with orient='records'.")
    if not paths and not names_a_task(own_keys):
        paths = _likely_rows(survey, own_keys, by_lines)
    if len(paths) > 1:
        raise Unreadable(f"Several keys hold rows: {listed(map('.'.join, paths))}. Save one of them as its own file.")
    return paths[0] if paths else None


def _likely_rows(survey: Survey, own_keys: Keys, by_lines: bool) -> list[Keys]:
    """Where no list has a task: objects by id that have known columns, or else any list or objects by id."""
    if any(spare_role_of(key) in (TASK, "output", "output_a", "chat") for key in own_keys):
        return []
    named = [path for path, keys in survey.keyed.items() if any(role_of(key) or spare_role_of(key) for key in keys)]
    if named:
        depth = min(map(len, named))
        return [path for path in named if len(path) == depth]
    if by_lines:
        return [path for path in survey.lists if path[0] in ROW_HOLDERS]
    lists = [path for path in survey.lists if not spare_role_of(path[-1])]
    return lists or ([()] if () in survey.keyed and len(own_keys) > 1 else [])


def _lists_of_tasks(survey: Survey, own_keys: Keys) -> list[Keys]:
    """The lists of objects that have a task, save a row's own history."""
    paths = [path for path, columns in survey.lists.items() if names_a_task(columns)]
    in_a_row = [path for path in paths if len(path) > 1 or names_a_task(own_keys)]
    histories = {path for path in in_a_row if spare_role_of(path[-1]) == "history"}
    return [path for path in paths if path not in histories]


def _is_by_column(survey: Survey) -> bool:
    """Whether each key holds its values by row number, as pandas writes JSON by default."""
    numbers = survey.keyed.get((), ())
    return bool(numbers) and all(number.isdigit() for number in numbers)


def _survey(cursor: Cursor, path: Keys, survey: Survey) -> Keys | None:
    """Pass over one value, noting the places that could hold rows. Returns its keys, if it is an object."""
    if len(path) > MAX_DEPTH:
        raise RecursionError
    if cursor.peek() == "{":
        members = {key: _survey(cursor, (*path, key), survey) for key in cursor.keys()}  # noqa: SIM118
        first = next(iter(members.values()), None)
        if first and all(keys and not set(keys).isdisjoint(first) for keys in members.values()):
            survey.keyed[path] = first
        return tuple(members)
    if cursor.peek() == "[":
        for _ in cursor.items():
            if isinstance(item := cursor.value(), dict) and item and path not in survey.lists:
                survey.lists[path] = tuple(item)
    else:
        cursor.value()
    return None
