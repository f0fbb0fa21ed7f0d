"""Which tasks each model was set and did not answer. They have no row, and the gate must still know of them."""

from collections import defaultdict
from collections.abc import Hashable, Iterable
from typing import NamedTuple

from judge_pipeline.datasets.text import some_of


class Unanswered(NamedTuple):
    """One model's gaps, in the whole dataset whatever the sample. A run stores them."""

    model: str
    asked: int
    missing: int
    names: str
    """The first few of the missing."""
    must_pass: int
    """How many of the missing must pass."""
    must_pass_names: str


class Roll:
    """Every model that answers anything is expected to answer every task that was asked."""

    def __init__(self) -> None:
        self._names: dict[Hashable, str] = {}
        self._must_pass: set[Hashable] = set()
        self._answered: dict[str, set[Hashable]] = defaultdict(set)

    def ask(self, task: Hashable, name: str, must_pass: bool) -> None:
        self._names.setdefault(task, name)
        self.answer(task, (), must_pass)

    def answer(self, task: Hashable, models: Iterable[str], must_pass: bool) -> None:
        for model in models:
            self._answered[model].add(task)
        if must_pass:
            self._must_pass.add(task)

    def unanswered(self) -> tuple[Unanswered, ...]:
        """Beside named models, rows without a name are no model of their own: a broken line has none."""
        found = []
        for model in sorted(filter(None, self._answered)) or [""]:
            missing = {task: name for task, name in self._names.items() if task not in self._answered[model]}
            marked = [name for task, name in missing.items() if task in self._must_pass]
            if missing:
                names = some_of(list(missing.values()))
                found.append(Unanswered(model, len(self._names), len(missing), names, len(marked), some_of(marked)))
        return tuple(found)
