"""What JSON and YAML share: finding the rows in a document without holding it in memory."""

from collections.abc import Callable, Iterator
from typing import Any, Protocol

from judge_pipeline.datasets.formats.data_file import Record, Unreadable
from judge_pipeline.datasets.names import listed, names_a_task, role_of
from judge_pipeline.datasets.text import MAX_DEPTH

Keys = tuple[str, ...]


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


def tree_records(start: Callable[[], Cursor]) -> Iterator[Record]:
    """Rows are the items of a list, one document each, or the items of a list under a key of the only document."""
    path = _path_to_rows(start())
    cursor = start()
    if path:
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
                _survey(cursor, (key,), {})
        return
    for _ in cursor.items():
        line = cursor.line()
        if value := cursor.value():
            yield _record(line, value)


def _path_to_rows(cursor: Cursor) -> Keys:
    if cursor.peek() != "{":
        return ()
    lists: dict[Keys, Keys] = {}
    try:
        own_keys = _survey(cursor, (), lists)
    except Malformed as error:
        cursor.recover(error)
        if cursor.peek() != "{" or any(map(names_a_task, lists.values())):
            raise
        return ()
    if cursor.peek():
        return ()
    paths = [path for path, columns in lists.items() if names_a_task(columns)]
    if not paths and not names_a_task(own_keys):
        paths = list(lists)
    if paths and names_a_task(own_keys) and "output" in map(role_of, own_keys):
        raise Unreadable("Its one object could be a row or could hold the rows. Save the rows as a list: [{...}].")
    if len(paths) > 1:
        raise Unreadable(f"Several keys hold rows: {listed(map('.'.join, paths))}. Save one of them as its own file.")
    return paths[0] if paths else ()


def _survey(cursor: Cursor, path: Keys, lists: dict[Keys, Keys]) -> Keys:
    """Pass over one value and return its keys, noting each list of objects with the keys of its first."""
    if len(path) > MAX_DEPTH:
        raise RecursionError
    keys = []
    if cursor.peek() == "{":
        for key in cursor.keys():  # noqa: SIM118
            keys.append(key)
            _survey(cursor, (*path, key), lists)
    elif cursor.peek() == "[":
        for _ in cursor.items():
            if isinstance(item := cursor.value(), dict) and item and path not in lists:
                lists[path] = tuple(item)
    else:
        cursor.value()
    return tuple(keys)
