"""Telling when a Python function has changed."""

import contextlib
import dis
import hashlib
import inspect
import re
from collections.abc import Callable, Iterator
from types import CodeType, FunctionType
from typing import Any

from judge_pipeline.environment import secrets

CONSTANTS = (str, bytes, int, float, type(None), re.Pattern)
DEEPEST = 20


def digests_of(function: Callable[..., Any]) -> tuple[str, str]:
    """Two hashes of a function and of all that it uses from its own module.

    The first covers source and constants, and is the same on every machine. The second covers what may differ between
    processes: the code as it was loaded, and the contents of lists, sets and dicts.
    """
    source, state = [], []
    seen: set[int] = set()
    waiting, private = [function], secrets()
    while waiting:
        current = inspect.unwrap(waiting.pop())
        if id(current) in seen:
            continue
        seen.add(id(current))
        if inspect.isclass(current):
            waiting += [each for each in vars(current).values() if isinstance(each, FunctionType)]
            continue
        if not isinstance(current, FunctionType):
            continue
        loaded = _instructions(current.__code__)
        state.append(loaded)
        source.append(_source_of(current) or loaded)
        for name, value in _values_used(current):
            if callable(value):
                waiting += [value] if getattr(value, "__module__", None) == function.__module__ else []
            elif not (isinstance(value, str) and value in private):
                is_constant = isinstance(value, (*CONSTANTS, tuple, frozenset))
                (source if is_constant else state).append(f"{name}={_spelled(value)}")
    return _hash(source), _hash(state)


def _source_of(function: FunctionType) -> str:
    """Empty for a function that was typed at a prompt."""
    with contextlib.suppress(OSError, SyntaxError):
        return inspect.getsource(function)
    return ""


def _nested(code: CodeType) -> Iterator[CodeType]:
    yield code
    for constant in code.co_consts:
        if isinstance(constant, CodeType):
            yield from _nested(constant)


def _instructions(code: CodeType) -> str:
    return repr([(each.co_code, each.co_names, _spelled(each.co_consts)) for each in _nested(code)])


def _values_used(function: FunctionType) -> list[tuple[str, Any]]:
    """Its defaults, and the globals and enclosing variables that it reads. One that it assigns to is a counter."""
    steps = [step for code in _nested(function.__code__) for step in dis.get_instructions(code)]
    read = {step.argval for step in steps if step.opname == "LOAD_GLOBAL"}
    assigned = {step.argval for step in steps if step.opname in ("STORE_GLOBAL", "STORE_DEREF")}
    values = {name: function.__globals__[name] for name in read if name in function.__globals__}
    for name, cell in zip(function.__code__.co_freevars, function.__closure__ or (), strict=True):
        with contextlib.suppress(ValueError):  # it has no value yet
            values[name] = cell.cell_contents
    values |= {f"default {number}": value for number, value in enumerate(function.__defaults__ or ())}
    values |= function.__kwdefaults__ or {}
    return [(name, values[name]) for name in sorted(values.keys() - assigned)]


def _spelled(value: Any, depth: int = 0) -> str:
    """Plain data as text that is the same in every process. Of any other object, only the type."""
    if isinstance(value, re.Pattern):
        return repr((value.pattern, value.flags))
    if isinstance(value, CONSTANTS):
        return repr(value)
    if depth < DEEPEST and isinstance(value, list | tuple | dict | set | frozenset):
        items = [_spelled(item, depth + 1) for item in (value.items() if isinstance(value, dict) else value)]
        return f"[{', '.join(sorted(items) if isinstance(value, set | frozenset) else items)}]"
    return type(value).__name__


def _hash(parts: list[str]) -> str:
    return hashlib.sha256(ascii(parts).encode()).hexdigest()[:16]
