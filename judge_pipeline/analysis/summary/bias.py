"""Signs that the judge rewards something other than quality: position, length, or its own kin."""

import re
from collections.abc import Sequence

import numpy as np
from pydantic import computed_field

from judge_pipeline.analysis.record import Record
from judge_pipeline.analysis.stats.intervals import Estimate, mean
from judge_pipeline.analysis.summary.entrants import outcomes, points
from judge_pipeline.datasets.cases import Kind
from judge_pipeline.judges.model import MOCK
from judge_pipeline.store.records import JudgedRun, Run

FAMILIES = {
    "gpt": r"(?:chat)?gpt(?![-_ ]?(?:j|neox?)\b)|^o[134](?![a-z0-9])|davinci",
    "claude": r"claude|sonnet|opus|haiku",
    "gemini": r"gemini|gemma|palm",
    "llama": r"(?:code|tiny)?llama|vicuna|alpaca",
    "mistral": r"mistral|mixtral|ministral|magistral|codestral|devstral|pixtral",
    "qwen": r"qwen|qwq",
    "command": r"command[-_ ][ar]",
    "nova": r"nova[-_ ](?:micro|lite|pro|premier)",
} | {name: name for name in ("deepseek", "phi", "grok", "glm", "kimi", "granite", "falcon", "olmo", "smollm")}
_FAMILY = "|".join(f"(?<![a-z])(?P<{name}>{pattern})(?![a-z])" for name, pattern in FAMILIES.items())


class Bias(Record):
    order_consistency: Estimate | None = None
    """How often the verdict survives swapping the order."""
    order_dependent: int | None = None
    """The rows whose verdict does not."""
    first_position_wins: Estimate | None = None
    """Ties aside. Unless `both_orders`, the first position is always side A, so its merit is in this figure too."""
    longer_wins: Estimate | None = None
    """Ties and equal lengths aside. The longer output may also be the better one."""
    shared_family: tuple[str, ...] = ()
    """The candidates of the judge's own model family, going by their names."""

    @computed_field  # type: ignore[prop-decorator]
    @property
    def both_orders(self) -> bool:
        return self.order_consistency is not None


def measure_bias(judged: JudgedRun, models: Sequence[str]) -> Bias | None:
    """None if there is nothing to show."""
    kin = _kin(judged.run, models)
    rows = judged.rows
    if judged.run.kind is not Kind.PAIRWISE or not rows["ok"].any():
        return Bias(shared_family=kin) if kin else None
    tasks, verdicts = rows["task_hash"].to_numpy(), outcomes(judged)
    original, swapped = points(rows["winner_original"]), points(rows["winner_swapped"])
    both = ~np.isnan(original + swapped)
    same = (original == swapped)[both]
    first = np.concatenate([original[both], 1 - swapped[both]]) if both.any() else verdicts
    first_tasks = np.tile(tasks[both], 2) if both.any() else tasks
    gap = rows["length_a"].to_numpy(float) - rows["length_b"].to_numpy(float)
    uneven = _decisive(verdicts) & (gap != 0)
    return Bias(
        order_consistency=mean(same, tasks[both]),
        order_dependent=int((~same).sum()) if both.any() else None,
        first_position_wins=mean(first[_decisive(first)], first_tasks[_decisive(first)]),
        longer_wins=mean(((verdicts == 1) == (gap > 0))[uneven], tasks[uneven]),
        shared_family=kin,
    )


def _decisive(shares: np.ndarray) -> np.ndarray:
    return np.asarray(np.abs(shares - 0.5) == 0.5)


def _kin(run: Run, models: Sequence[str]) -> tuple[str, ...]:
    if run.judge.provider == MOCK:
        return ()
    own = set().union(*map(_families, (run.judge.model, *run.reported_models)))
    return tuple(model for model in models if own & _families(model))


def _families(model: str) -> set[str | None]:
    """The name without its route (`openai/` also serves Llama), and each family that it mentions."""
    name = model.casefold().rsplit("/", 1)[-1]
    return {name, *(match.lastgroup for match in re.finditer(_FAMILY, name))}
