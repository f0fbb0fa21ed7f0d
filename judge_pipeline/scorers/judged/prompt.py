"""A user's own prompt, sent as written, whose reply is one of its choices or a number on its scale."""

from collections.abc import Sequence
from dataclasses import replace
from typing import TYPE_CHECKING, Any, ClassVar, Self

from pydantic import Field, field_validator, model_validator

from judge_pipeline.datasets.cases import Case, Kind
from judge_pipeline.errors import UserError
from judge_pipeline.judges.providers.exchange import Request
from judge_pipeline.judges.questions import Answer, Question
from judge_pipeline.scorers.criteria import check_scale
from judge_pipeline.scorers.definition import read_text
from judge_pipeline.scorers.judged.asking import JudgedDefinition, each_side, request_digest
from judge_pipeline.scorers.judged.template import (
    fill,
    find_sources,
    names_in,
    opening_of,
    require_something_to_grade,
    values_of,
)
from judge_pipeline.scorers.judged.verdicts import VerdictReader
from judge_pipeline.scorers.protocol import Metric, Score
from judge_pipeline.scorers.replies import strict_object
from judge_pipeline.scorers.spec import JudgeSpec

if TYPE_CHECKING:
    from judge_pipeline.datasets.scan import Dataset

ROOM = 1280


class OwnPrompt(JudgedDefinition):
    prompt: str = ""
    prompt_file: str | None = None
    choices: dict[str, float] | None = None
    """The score of each label. Where the prompt shows both outputs of a pair, it is the first one's."""
    scale: tuple[int, int] | None = None
    sources: dict[str, str | tuple[str, ...]] = Field({})
    """Where the value of each name in the prompt is."""

    incidental: ClassVar[tuple[str, ...]] = ("sources",)

    @field_validator("choices", mode="before")
    @classmethod
    def _check_labels(cls, choices: Any) -> Any:
        if not isinstance(choices, dict):
            raise ValueError("give each label its score, such as {PASS: 1, FAIL: 0}")
        if any(isinstance(label, bool) for label in choices):
            raise ValueError("put labels such as YES and NO in quotes, since Dagster reads them as true and false")
        labels = {str(label).strip().casefold() for label in choices}
        if "" in labels or len(labels) < len(choices):
            raise ValueError("give labels that differ by more than their case")
        return {str(label).strip(): score for label, score in choices.items()}

    @model_validator(mode="after")
    def _check_replies(self) -> Self:
        if (self.choices is None) == (self.scale is None):
            raise ValueError("Give either choices, such as {PASS: 1, FAIL: 0}, or a scale, such as [1, 5]")
        if self.choices is not None and len(set(self.choices.values())) < 2:
            raise ValueError("Give at least two choices with different scores")
        return self

    def settled(self, dataset: "Dataset") -> Self:
        if self.scale:
            check_scale(self.name, *self.scale)
        prompt = read_text(self.prompt_file) if self.prompt_file else self.prompt
        if not names_in(prompt):
            raise UserError("The prompt shows the judge nothing of a row. Add {{output}}, with double braces.")
        settled = self.model_copy(
            update={"prompt": prompt, "prompt_file": None, "sources": find_sources(prompt, dataset)}
        )
        shown = settled.roles & {"output", "output_a", "output_b"}
        if dataset.kind is Kind.PAIRWISE and shown not in ({"output"}, {"output_a", "output_b"}):
            raise UserError(
                "For pairs, use {{output}} to grade each side, or {{output_a}} and {{output_b}} to compare."
            )
        if not shown:
            require_something_to_grade(prompt, settled.sources, dataset)
        return settled

    def scorer(self, spec: JudgeSpec, kind: Kind) -> "PromptScorer":
        return PromptScorer(self, spec)

    def describe(self) -> str:
        return self.prompt

    @property
    def columns_read(self) -> tuple[str, ...]:
        return tuple(column for source in self.sources.values() if isinstance(source, tuple) for column in source)

    @property
    def roles(self) -> set[str]:
        """The texts of a case that the prompt shows."""
        return {source for name in names_in(self.prompt) if isinstance(source := self.sources[name], str)}

    @property
    def scores(self) -> dict[str, float]:
        """By label. A scale's labels are its numbers."""
        low, high = self.scale or (0, 0)
        return self.choices or {str(number): number for number in range(low, high + 1)}


class PromptScorer:
    def __init__(self, own: OwnPrompt, spec: JudgeSpec) -> None:
        self.spec, self.max_tokens, self.scores = spec, own.max_tokens or ROOM, own.scores
        self._own, self._names, roles = own, names_in(own.prompt), own.roles
        self.opening = opening_of(own.prompt)
        self._needs_reference = "reference" in roles
        self.compares = "output_a" in roles

        low, high = min(self.scores.values()), max(self.scores.values())
        if own.choices and low >= 0 and high <= 1:
            low, high = 0, 1
        self.metrics: tuple[Metric, ...] = (own.metric(low=low, high=high, choices=tuple(own.choices or ())),)

        replies = {label: label if own.choices else int(label) for label in self.scores}
        verdict = {"type": "string" if own.choices else "integer", "enum": list(replies.values())}
        self.schema = strict_object({"explanation": {"type": "string"}, "verdict": verdict})
        ranked = sorted(replies, key=lambda label: self.metrics[0].goodness(self.scores[label]))
        self.worst_to_best = {"verdict": [replies[label] for label in ranked]}
        self.reader = VerdictReader(list(self.scores), own.scale[1] if own.scale else None)

    def questions(self, case: Case) -> list[Question]:
        if self._needs_reference and not case.references:
            return []
        orders = 2 if self.spec.mitigate_bias else 1
        questions = []
        for number, about in enumerate([case] * orders if self.compares else each_side(case)):
            swapped = number == 1  # B comes first, or is the only one shown
            values = values_of(self.shown(about, swapped), self._names, self._own.sources, swapped)
            questions.append(Question(about, FilledPrompt(self, self._own.prompt, values, swapped)))
        return questions

    def shown(self, case: Case, swapped: bool) -> Case:
        """With the outputs in the question's order."""
        return replace(case, outputs=case.outputs[::-1]) if swapped else case

    async def score(self, case: Case, answers: Sequence[Answer]) -> list[Score]:
        if self.compares and answers:
            return self._compared(answers)
        key = self.metrics[0].key
        return [
            Score(key, side, self.scores[answer["verdict"]], answer["explanation"], self._choice(answer))
            for side, answer in enumerate(answers)
        ]

    def _compared(self, answers: Sequence[Answer]) -> list[Score]:
        """A verdict scores the output that was shown first, and the other gets its mirror image."""
        [metric] = self.metrics
        both = metric.low + metric.high
        of_a = [self.scores[answers[0]["verdict"]], *(both - self.scores[each["verdict"]] for each in answers[1:])]
        reason = answers[0]["explanation"]
        if len(set(of_a)) > 1:
            reason += f" With A and B swapped: {answers[1]['explanation']}"
        leads = [2 * metric.goodness(value) - 1 for value in of_a] if len(answers) == 2 else []
        mean = sum(of_a) / len(of_a)
        a, b = (min(max(value, metric.low), metric.high) for value in (mean, both - mean))  # against rounding
        return [Score(metric.key, 0, a, reason, self._choice(answers[0]), leads), Score(metric.key, 1, b)]

    def _choice(self, answer: Answer) -> list[str]:
        return [answer["verdict"]] if self._own.choices else []


class FilledPrompt:
    def __init__(self, scorer: PromptScorer, prompt: str, values: dict[str, str], swapped: bool) -> None:
        self._scorer, self._values, self._swapped = scorer, values, swapped
        self._text = fill(prompt, values)
        self.digest = request_digest(scorer.spec, scorer.max_tokens, prompt=self._text, schema=scorer.schema)

    def request(self, case: Case) -> Request:
        scorer = self._scorer
        shown = scorer.shown(case, self._swapped)
        return Request(
            "",
            self._text,
            scorer.max_tokens,
            shown,
            scorer.schema,
            worst_to_best=scorer.worst_to_best,
            opening=scorer.opening,
        )

    def read(self, reply: str, material: str) -> Answer:
        """The prompt's own text may well spell out each verdict, so only what was filled in can be quoted."""
        return self._scorer.reader.read(reply, "\n".join(self._values.values()))
