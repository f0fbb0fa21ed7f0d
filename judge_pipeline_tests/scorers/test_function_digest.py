import json
import linecache
import sys
from pathlib import Path
from types import ModuleType

import pytest

from judge_pipeline.scorers.code.function_digest import digests_of
from judge_pipeline_tests.support.commands import run

IMPORTS = """
import collections, dataclasses, decimal, enum, functools, logging, random, re, threading, types
import numpy as np, pandas as pd, pydantic
def under(text, limit): return len(text) < limit
"""
CONSTANTS = [
    "def short(text): return len(text) < LIMIT\nUSED = [short]",
    "USED = {'a': (lambda text: len(text) < LIMIT,)}",
    "USED = {under, lambda text: LIMIT, lambda text: 0, functools.partial(under, limit=0)}",
    "USED = collections.defaultdict(lambda: LIMIT)",
    "class USED:\n    CHARS = LIMIT",
    "class Base:\n    CHARS = LIMIT\nclass USED(Base): pass",
    "class USED:\n    @staticmethod\n    def short(text): return len(text) < LIMIT",
    "class USED:\n    @classmethod\n    def short(cls, text): return len(text) < LIMIT",
    "class Limits:\n    @property\n    def chars(self): return LIMIT\nUSED = Limits()",
    "class Short:\n    def __call__(self, text): return len(text) < LIMIT\nUSED = Short()",
    "@dataclasses.dataclass(frozen=True)\nclass Limits:\n    chars: int\nUSED = Limits(LIMIT)",
    "class Limits(enum.Enum):\n    CHARS = LIMIT\nUSED = Limits.CHARS",
    "USED = functools.partial(under, limit=LIMIT)",
    "USED = re.compile('.{LIMIT}').match",
    "@functools.cache\ndef USED(text): return len(text) < LIMIT",
    "def capped(f):\n    return functools.wraps(f)(lambda text: f(text[:LIMIT]))\n@capped\ndef USED(text): return text",
]
DATA = [
    "USED = pd.Series({'chars': LIMIT})",
    "USED = pd.Series(['a'], index=['LIMIT'])",
    "USED = pd.DataFrame({'name': ['chars'], 'limit': [LIMIT]})",
    "USED = np.array([0] * 2000 + [LIMIT] + [0] * 2000)",
    "USED = decimal.Decimal(LIMIT)",
    "USED = types.SimpleNamespace(chars=LIMIT, words={'a', 'b', 'c'})",
    "class Limits: pass\nUSED = Limits()\nUSED.chars, USED.itself = LIMIT, USED",
    "class Limits:\n    __slots__ = ('chars',)\nUSED = Limits()\nUSED.chars = LIMIT",
    "class Limits(pydantic.BaseModel):\n    chars: int\nUSED = Limits(chars=LIMIT)",
    "USED = [LIMIT, random.Random(), np.random.default_rng(), threading.Lock(), logging.getLogger(), object()]",
]


def module_text(definitions, limit=100):
    return f"{IMPORTS}{definitions.replace('LIMIT', str(limit))}\ndef ok(row): return USED\n"


@pytest.fixture(params=["file", "notebook"])
def define(request, monkeypatch):
    """A notebook's module has no file, and each cell's source is kept under a new name."""

    def define(text):
        module, name = ModuleType("mine"), str(Path(f"cell{len(list(Path().iterdir()))}.py").absolute())
        Path(name).write_text(text)
        linecache.checkcache(name)
        if request.param == "file":
            module.__file__ = name
        monkeypatch.setitem(sys.modules, "mine", module)
        exec(compile(text, name, "exec"), vars(module))
        return module.ok

    return define


@pytest.mark.parametrize("definitions", CONSTANTS + DATA)
def test_an_edit_is_noticed_wherever_the_value_is_kept(define, definitions):
    first, again, edited = (digests_of(define(module_text(definitions, limit))) for limit in (100, 100, 3))
    assert first == again != edited
    assert (first[0] != edited[0]) == (definitions in CONSTANTS)


def test_what_a_function_gathers_as_it_runs_does_not_make_it_another_criterion(define):
    ok = define(
        "class Seen:\n    count = 0\nCACHE = {}\ndef ok(row):\n    Seen.count += 1\n    CACHE[row] = Seen()\n",
    )
    before = digests_of(ok)
    ok("a")
    assert digests_of(ok)[0] == before[0]


def test_a_counter_that_the_function_keeps_in_an_attribute_is_no_change(define):
    ok = define("class Seen:\n    count = 0\nSEEN = Seen()\ndef ok(row):\n    Seen.count += 1\n    SEEN.count += 1\n")
    before = digests_of(ok)
    ok("a")
    assert digests_of(ok) == before


def test_a_new_key_is_no_change(define, monkeypatch):
    found = set()
    for key in ("first-key", "second-key"):
        monkeypatch.setenv("MY_API_KEY", key)
        found.add(digests_of(define(module_text("import os\nUSED = ('url', os.environ['MY_API_KEY'])"))))
    assert len(found) == 1


def test_every_process_finds_the_same_digests(monkeypatch):
    names = [f"mine{number}" for number in range(len(CONSTANTS + DATA))]
    for name, definitions in zip(names, CONSTANTS + DATA, strict=True):
        Path(f"{name}.py").write_text(module_text(definitions))
    script = (
        "import json; from judge_pipeline.scorers.code.function_digest import digests_of; "
        f"print(json.dumps([digests_of(__import__(name).ok) for name in {names}]))"
    )
    found = []
    for seed in "12":
        monkeypatch.setenv("PYTHONHASHSEED", seed)
        found.append(json.loads(run("python", "-c", script)))
    assert found[0] == found[1]
