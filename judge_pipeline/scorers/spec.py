"""Everything about how a run is scored. Runs are comparable where this is the same."""

import hashlib
from typing import Any

from pydantic import BaseModel, ConfigDict, Field

from judge_pipeline.judges.model import JudgeModel
from judge_pipeline.scorers.criteria import Criterion

PROMPT_VERSION = "1"
"""Raise this with any change to a prompt's wording or schema: stored judgments are then no longer reused."""


class OtherCriterion(BaseModel):
    """A `Definition` as a run stores it, which can be read and compared without importing its kind."""

    model_config = ConfigDict(frozen=True, defer_build=True)

    kind: str
    name: str
    weight: float
    needs_judge: bool
    settings: dict[str, Any]
    incidental: dict[str, Any]
    """The settings in which comparable runs may differ."""

    @property
    def fields(self) -> dict[str, Any]:
        return {"name": self.name, "weight": self.weight, **self.settings, **self.incidental}


class JudgeSpec(JudgeModel):
    prompt_version: str
    criteria: tuple[Criterion, ...]
    """Those on a scale, which share one call."""
    instructions: str
    mitigate_bias: bool
    others: tuple[OtherCriterion, ...] = Field((), exclude_if=lambda others: not others)

    @property
    def digest(self) -> str:
        """Part of a run's id."""
        return hashlib.sha256(self.model_dump_json().encode()).hexdigest()[:32]

    @property
    def states(self) -> list[Any]:
        """For each function, a hash of the lists and dicts that it uses."""
        return [each.incidental.get("state") for each in self.others]

    def as_asked(self) -> "JudgeSpec":
        """Without what never reaches the judge: the weights, and the criteria in code."""
        criteria = tuple(each.model_copy(update={"weight": 1}) for each in self.criteria)
        others = tuple(each.model_copy(update={"weight": 1}) for each in self.others if each.needs_judge)
        return self.model_copy(update={"criteria": criteria, "others": others})

    def differences(self, other: "JudgeSpec") -> dict[str, str]:
        """For each field that differs, a phrase such as `model (gpt-4o -> gpt-5)`."""
        found: dict[str, str] = {}
        for name in type(self).model_fields:
            before, after = getattr(self, name), getattr(other, name)
            if name == "criteria":
                found |= _criteria_differences(self._compared(), other._compared())
            elif before != after and name != "others":
                title = "bias setting" if name == "mitigate_bias" else name.replace("_", " ")
                before, after = ("unset" if each is None else each for each in (before, after))
                found[name] = title if name == "instructions" else f"{title} ({before} -> {after})"
        return found

    def _compared(self) -> dict[str, BaseModel]:
        others = [each.model_copy(update={"incidental": {}}) for each in self.others]
        return {each.name: each for each in self.criteria} | {each.name: each for each in others}


def _criteria_differences(before: dict[str, BaseModel], after: dict[str, BaseModel]) -> dict[str, str]:
    if before.keys() != after.keys():
        return {"criteria": f"criteria ({', '.join(before)} -> {', '.join(after)})"}
    changed = [name for name in before if before[name] != after[name]]
    return {"criteria": f"criteria (a change in {', '.join(changed)})"} if changed else {}
