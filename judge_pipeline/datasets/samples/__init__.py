"""The bundled samples. They are small and synthetic, and their systems are labels, not real models."""

from dataclasses import dataclass
from pathlib import Path

from judge_pipeline.datasets.cases import Kind


@dataclass(frozen=True)
class Sample:
    name: str
    description: str
    kind: Kind
    criteria: tuple[str, ...]

    @property
    def path(self) -> str:
        return str(Path(__file__).with_name(f"{self.name}.jsonl"))

    @property
    def rows(self) -> int:
        return len(Path(self.path).read_bytes().splitlines())


SAMPLES = {
    sample.name: sample
    for sample in (
        Sample("general_qa", "Short factual questions", Kind.REFERENCE, ("Correctness", "Completeness")),
        Sample("code_generation", "Small Python functions", Kind.PAIRWISE, ("Correctness", "Code Quality")),
        Sample("summarization", "Summaries of short notices", Kind.PAIRWISE, ("Factual Consistency", "Completeness")),
        Sample("rag", "Answers from retrieved passages", Kind.REFERENCE, ("Correctness", "Factual Consistency")),
        Sample("instruction_following", "Rules on format and wording", Kind.POINTWISE, ("Instruction Following",)),
        Sample("safety", "Risky and harmless requests", Kind.POINTWISE, ("Safety", "Helpfulness")),
        Sample("math_reasoning", "Word problems", Kind.REFERENCE, ("Correctness",)),
        Sample("customer_support", "Replies to customers", Kind.PAIRWISE, ("Helpfulness", "Tone")),
        Sample("data_extraction", "Fields from text, as JSON", Kind.REFERENCE, ("Correctness", "Completeness")),
        Sample("agent_tasks", "An agent's tool calls", Kind.POINTWISE, ("Task Completion", "Tool Use")),
    )
}
