"""Telling when a Python function has changed."""

import contextlib
import dataclasses
import datetime
import dis
import hashlib
import inspect
import numbers
import operator
import re
from collections import defaultdict, deque
from collections.abc import Callable, Collection, Iterator
from enum import Enum
from functools import cached_property, partial, partialmethod
from pathlib import PurePath
from types import BuiltinMethodType, CodeType, FunctionType, MappingProxyType, MethodType, SimpleNamespace
from typing import Any

import numpy as np
import pandas as pd

from judge_pipeline.environment import secrets
from judge_pipeline.marking import MARK

CONSTANTS = (str, bytes, int, float, type(None))
PRINTED = (
    *(numbers.Number, np.generic, range, slice, PurePath, datetime.date, datetime.timedelta),
    *(operator.itemgetter, operator.attrgetter),
)
"""Values that `repr` gives in full."""
FIXED_PARTS: dict[type, tuple[str, ...]] = {
    re.Pattern: ("pattern", "flags"),
    Enum: ("name", "value"),
    partial: ("func", "args", "keywords"),
    partialmethod: ("func", "args", "keywords"),
    MethodType: ("__func__", "__self__"),
    BuiltinMethodType: ("__name__", "__self__"),
    staticmethod: ("__func__",),
    classmethod: ("__func__",),
    property: ("fget",),
    cached_property: ("func",),
}
"""Objects that never change, and the attributes that they consist of."""
DEEPEST = 20

Definition = FunctionType | type


def digests_of(function: Callable[..., Any]) -> tuple[str, str]:
    """Two hashes of a function, of the functions and classes of its module that it reaches, and of their values.

    The first covers source and the values that cannot change, and is the same on every machine. The second also covers
    what may differ between processes: the code as it was loaded, and the contents of lists, tables and other objects.
    """
    own = inspect.unwrap(function)
    module, counters = own.__globals__.get("__name__"), _names(own, "STORE_ATTR")
    everything, constants = _Speller(module, only_fixed=False, counters=counters), _Speller(module, only_fixed=True)
    state, assigned = [everything.spell(function)], set()
    for each in everything.definitions:  # it grows as they are spelled
        known = len(everything.definitions)
        state += [_instructions(each), *map(everything.spell, [*_values_used(each), *_attributes(each, counters)])]
        everything.sort_from(known)
        assigned |= _names(each, "STORE_ATTR")
    source = set()
    for each in everything.definitions:
        values = _values_used(each) + _attributes(each, assigned)
        source.add(_hash([_source_of(each) or _instructions(each), *filter(None, map(constants.spell_named, values))]))
    return _hash(sorted(source)), _hash(state)


class _Speller:
    """Spells values as text that is the same in every process, and notes the module's own code that they hold."""

    def __init__(self, module: str | None, only_fixed: bool, counters: Collection[str] = ()) -> None:
        """With `only_fixed`, whatever could change while a process runs, or belongs to a library, is an empty text.

        `counters` are the attributes that the function assigns itself, which are left out.
        """
        self._counters = counters
        self.definitions: list[Definition] = []
        self._module, self._only_fixed, self._secrets = module, only_fixed, secrets()
        self._spelled: dict[int, tuple[Any, str]] = {}
        """By id, with the value, so that its id is not given to another."""

    def spell(self, value: Any, depth: int = 0) -> str:
        if isinstance(value, CONSTANTS):
            return "" if isinstance(value, str) and value in self._secrets else repr(value)
        if id(value) not in self._spelled:
            self._spelled[id(value)] = value, ""  # for where it holds itself
            self._spelled[id(value)] = value, self._spell_object(value, depth)
        return self._spelled[id(value)][1]

    def spell_named(self, named: tuple[str, Any]) -> str:
        text = self.spell(named[1])
        return text and f"{named[0]}={text}"

    def sort_from(self, start: int) -> None:
        """A set gives up its functions in an order that differs between processes."""
        self.definitions[start:] = sorted(self.definitions[start:], key=_name_and_code)

    def _spell_object(self, value: Any, depth: int) -> str:
        if self._is_own(value):
            self.definitions.append(value)
            return value.__qualname__ if self._only_fixed else _name_and_code(value)
        parts = _fixed_parts(value)
        if parts is None and self._only_fixed:
            return ""
        if parts is None:
            parts = self._other_parts(value)
        texts = [self.spell(part, depth + 1) for part in parts] if depth < DEEPEST else []
        kind = self.spell(type(value)) if self._is_own(type(value)) else ""
        return _hash([kind, *(sorted(texts) if isinstance(value, set | frozenset) else texts)])

    def _is_own(self, value: Any) -> bool:
        if isinstance(value, FunctionType):  # a decorator's wrapper has the `__module__` of what it wraps
            return value.__globals__.get("__name__") == self._module
        return isinstance(value, type) and value.__module__ == self._module

    def _other_parts(self, value: Any) -> list[Any]:
        """A library's own objects, such as a client, are not looked into: much in them differs between processes."""
        parts = _contents(value)
        if self._is_own(type(value)) or dataclasses.is_dataclass(type(value)) or isinstance(value, SimpleNamespace):
            state = object.__getstate__(value) or {}  # with slots, a pair: the other attributes, and those
            groups = state if isinstance(state, tuple) else (state,)
            return parts + [item for each in groups for item in (each or {}).items() if item[0] not in self._counters]
        if callable(value) and getattr(value, "__module__", None) == self._module:
            return [getattr(value, "__wrapped__", None)]
        return [(value if isinstance(value, Definition) else type(value)).__qualname__, *parts]


def _fixed_parts(value: Any) -> list[Any] | None:
    """What an object that never changes consists of. None for any other."""
    if isinstance(value, tuple | frozenset):
        return list(value)
    if dataclasses.is_dataclass(type(value)) and value.__dataclass_params__.frozen:
        return [getattr(value, field.name, None) for field in dataclasses.fields(value)]
    for kind, names in FIXED_PARTS.items():
        if isinstance(value, kind):
            return [
                tuple(getattr(value, name).items()) if name == "keywords" else getattr(value, name) for name in names
            ]
    return None


def _contents(value: Any) -> list[Any]:
    if isinstance(value, dict | MappingProxyType):
        return [*value.items(), value.default_factory if isinstance(value, defaultdict) else None]
    if isinstance(value, list | set | deque):
        return list(value)
    if isinstance(value, pd.Series | pd.DataFrame | pd.Index):
        return [value.to_numpy(), *(() if isinstance(value, pd.Index) else value.axes)]
    if isinstance(value, np.ndarray):
        data = value.tolist() if value.dtype.hasobject else hashlib.sha256(value.tobytes()).digest()
        return [value.shape, str(value.dtype), data]
    return [repr(value)] if isinstance(value, PRINTED) else []


def _source_of(definition: Definition) -> str:
    """Empty for what was typed at a prompt, and for a class in a notebook."""
    with contextlib.suppress(OSError, SyntaxError, TypeError):
        return inspect.getsource(definition if isinstance(definition, type) else definition.__code__)
    return ""


def _nested(code: CodeType) -> Iterator[CodeType]:
    yield code
    for constant in code.co_consts:
        if isinstance(constant, CodeType):
            yield from _nested(constant)


def _code_of(definition: Definition) -> list[CodeType]:
    return [] if isinstance(definition, type) else list(_nested(definition.__code__))


def _instructions(definition: Definition) -> str:
    spell = _Speller("", only_fixed=True).spell
    return repr([(code.co_code, code.co_names, spell(code.co_consts)) for code in _code_of(definition)])


def _name_and_code(definition: Definition) -> str:
    return definition.__qualname__ + _instructions(definition)


def _names(definition: Definition, *operations: str) -> set[str]:
    steps = (step for code in _code_of(definition) for step in dis.get_instructions(code))
    return {step.argval for step in steps if step.opname in operations}


def _values_used(definition: Definition) -> list[tuple[str, Any]]:
    """A function's defaults, and the globals and enclosing variables that it reads. One it assigns is a counter."""
    if isinstance(definition, type):
        return [("bases", definition.__bases__)]
    read = _names(definition, "LOAD_GLOBAL", "LOAD_NAME")
    values = {name: definition.__globals__[name] for name in read if name in definition.__globals__}
    for name, cell in zip(definition.__code__.co_freevars, definition.__closure__ or (), strict=True):
        with contextlib.suppress(ValueError):  # it has no value yet
            values[name] = cell.cell_contents
    values |= {f"default {number}": value for number, value in enumerate(definition.__defaults__ or ())}
    values |= definition.__kwdefaults__ or {}
    return [(name, values[name]) for name in sorted(values.keys() - _names(definition, "STORE_GLOBAL", "STORE_DEREF"))]


def _attributes(definition: Definition, without: Collection[str]) -> list[tuple[str, Any]]:
    """Without the data that Python and libraries keep under names such as `__doc__`."""
    items = sorted(item for item in vars(definition).items() if item[0] not in without)
    return [(name, value) for name, value in items if name != MARK and (callable(value) or not name.startswith("__"))]


def _hash(parts: list[str]) -> str:
    return hashlib.sha256(ascii(parts).encode()).hexdigest()[:16]
