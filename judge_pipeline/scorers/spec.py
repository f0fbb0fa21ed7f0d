"""Everything about how a run is scored. Runs are comparable where this is the same."""

import hashlib

from judge_pipeline.datasets.cases import Kind
from judge_pipeline.judges.model import JudgeModel
from judge_pipeline.judges.selection import choose_model, endpoint
from judge_pipeline.scorers.criteria import Criterion, resolve_criteria
from judge_pipeline.settings import JudgeOptions

PROMPT_VERSION = "1"
"""Raise this with any change to a prompt's wording or schema: stored judgments are then no longer reused."""


class JudgeSpec(JudgeModel):
    prompt_version: str
    criteria: tuple[Criterion, ...]
    instructions: str
    mitigate_bias: bool

    @property
    def digest(self) -> str:
        """Part of a run's id."""
        return hashlib.sha256(self.model_dump_json().encode()).hexdigest()[:32]

    def unweighted(self) -> "JudgeSpec":
        """Without the weights, which never reach the judge."""
        criteria = tuple(criterion.model_copy(update={"weight": 1}) for criterion in self.criteria)
        return self.model_copy(update={"criteria": criteria})

    def differences(self, other: "JudgeSpec") -> dict[str, str]:
        """For each field that differs, a phrase such as `model (gpt-4o -> gpt-5)`."""
        found = {}
        for name in type(self).model_fields:
            before, after = getattr(self, name), getattr(other, name)
            if before == after:
                continue
            if name == "criteria":
                before, after = (", ".join(criterion.name for criterion in each) for each in (before, after))
            title = "bias setting" if name == "mitigate_bias" else name.replace("_", " ")
            found[name] = title if name == "instructions" or before == after else f"{title} ({before} -> {after})"
        return found


def choose_judge(options: JudgeOptions, kind: Kind) -> JudgeSpec:
    provider, model = choose_model(options)
    criteria = resolve_criteria(options.criteria, kind)
    return JudgeSpec(
        provider=provider,
        model=model,
        endpoint=endpoint(provider),
        temperature=options.temperature,
        max_tokens=options.max_tokens or 1024 + 256 * len(criteria),
        prompt_version=PROMPT_VERSION,
        criteria=criteria,
        instructions=options.instructions.strip(),
        mitigate_bias=options.mitigate_bias and kind is Kind.PAIRWISE,
    )
