"""A rubric for each row. The score is HealthBench's: the points of the items met, over the sum of positive points."""

from collections.abc import Sequence
from typing import TYPE_CHECKING, Any, ClassVar, Self

from judge_pipeline.datasets.cases import Case, Kind
from judge_pipeline.errors import UserError
from judge_pipeline.judges.providers.exchange import Request
from judge_pipeline.judges.questions import Answer, Question
from judge_pipeline.scorers.judged.asking import (
    JudgedDefinition,
    briefing,
    each_side,
    first_text,
    read_boolean,
    request_digest,
)
from judge_pipeline.scorers.judged.rubric_items import BadRubric, Item, read_items
from judge_pipeline.scorers.protocol import Metric, Score
from judge_pipeline.scorers.replies import agreed, own_objects, strict_object
from judge_pipeline.scorers.scale.prompt import material
from judge_pipeline.scorers.spec import JudgeSpec

if TYPE_CHECKING:
    from judge_pipeline.datasets.scan import Dataset

JOB = (
    "You are an impartial judge. For each ITEM of a rubric, say whether the OUTPUT that a system gave for the TASK "
    "meets it. An item may describe something undesirable: it is met if the output does that, good or bad. "
    "An item with several parts is met only if all are, but examples after words like 'such as' are not all required."
)
REPLY = (
    "Explain each verdict in one sentence. Reply with one JSON object only, with a key for each item:\n"
    '{"item1": {"explanation": <string>, "met": <true or false>}, "item2": ...}'
)
VERDICT = strict_object({"explanation": {"type": "string"}, "met": {"type": "boolean"}})
PENALTIES = Metric("penalties_count", "penalties", "findings")
"""Negative items that are met. Gated by itself, since clipping hides new harm in a row that already scores 0."""


class Rubric(JudgedDefinition):
    columns: tuple[str, ...] = ()
    """Where the rubric is. Several files may each have their own name for it."""

    incidental: ClassVar[tuple[str, ...]] = ("columns",)

    def settled(self, dataset: "Dataset") -> Self:
        if "rubric" not in dataset.columns:
            raise UserError("The dataset has no rubric. Add a `rubric` column, or name one with --column rubric=NAME.")
        if self.lower_is_better:
            raise UserError("A rubric takes no lower_is_better. Give negative points to what is bad.")
        return self.model_copy(update={"columns": dataset.columns_of("rubric")})

    def scorer(self, spec: JudgeSpec, kind: Kind) -> "RubricScorer":
        return RubricScorer(self, spec)

    def describe(self) -> str:
        return "The points of the row's rubric items that are met, over the sum of its positive points."

    @property
    def columns_read(self) -> tuple[str, ...]:
        return self.columns

    def problem(self, case: Case, alone: bool) -> str:
        try:
            items = self.items(case)
        except BadRubric as error:
            return str(error)
        return "Blank rubric. Fill it in, add a criterion that needs none" if alone and not items else ""

    def texts(self, case: Case) -> list[tuple[str, str]]:
        return [(f"item {number} ({item.points:+g})", item.text) for number, item in enumerate(self.items(case), 1)]

    def items(self, case: Case) -> list[Item]:
        return read_items(case.cell(self.columns))


class RubricScorer:
    def __init__(self, rubric: Rubric, spec: JudgeSpec) -> None:
        self._rubric, self._spec = rubric, spec
        self._briefing = briefing(JOB, spec, REPLY)
        self.metrics: tuple[Metric, ...] = (rubric.metric(continuous=True, unclipped=True, has_items=True), PENALTIES)

    def questions(self, case: Case) -> list[Question]:
        """Points do not reach the judge, so changing them costs nothing."""
        texts = [item.text for item in self._rubric.items(case)]
        room = self._rubric.max_tokens or 1024 + 128 * len(texts)
        prompt = RubricPrompt(self._spec, self._briefing, texts, room)
        return [Question(side, prompt) for side in each_side(case)] if texts else []

    async def score(self, case: Case, answers: Sequence[Answer]) -> list[Score]:
        items = self._rubric.items(case)
        scores = [self._score(items, side, answer) for side, answer in enumerate(answers)]
        if negative := [index for index, item in enumerate(items) if item.points < 0]:
            for side, answer in enumerate(answers):
                scores.append(Score(PENALTIES.key, side, sum(answer["met"][index] for index in negative)))
        return scores

    def _score(self, items: list[Item], side: int, answer: Answer) -> Score:
        details: list[dict[str, Any]] = [
            {"item": number, "hash": item.hash, "points": item.points, "met": met}
            for number, (item, met) in enumerate(zip(items, answer["met"], strict=True), 1)
        ]
        earned = sum(each["points"] for each in details if each["met"])
        possible = sum(item.points for item in items if item.points > 0)
        costly_first = sorted(details, key=lambda each: each["met"] == (each["points"] > 0))
        reasons = [
            f"Item {each['item']} ({each['points']:+g}) is {'met' if each['met'] else 'not met'}: "
            + answer["explanations"][each["item"] - 1]
            for each in costly_first
        ]
        return Score(self.metrics[0].key, side, earned / possible, "\n".join(reasons), details)


class RubricPrompt:
    def __init__(self, spec: JudgeSpec, system: str, texts: list[str], max_tokens: int) -> None:
        self.digest = request_digest(spec, max_tokens, system=system, items=texts)
        self._system, self._max_tokens = system, max_tokens
        self._items = {f"item{number}": text for number, text in enumerate(texts, 1)}

    def request(self, case: Case) -> Request:
        items = [(f"ITEM {key}", text) for key, text in self._items.items()]
        schema = strict_object(dict.fromkeys(self._items, VERDICT))
        return Request(self._system, material(case, items), self._max_tokens, case, schema, len(items))

    def read(self, reply: str, material: str) -> Answer:
        verdicts = [self._validate(found) for found in own_objects(reply, material, self._items)]
        return agreed(verdicts, lambda verdict: verdict["met"])

    def _validate(self, found: dict[str, Any]) -> Answer:
        met = [read_boolean(found.get(key), "met", f'"{key}"') for key in self._items]
        return {"met": met, "explanations": [first_text(found[key], ["explanation"]) for key in self._items]}
