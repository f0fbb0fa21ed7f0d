"""The scorer for a run's criteria on a scale. Beside references, the same call lists the unsupported claims."""

from collections.abc import Iterator, Sequence
from dataclasses import replace

from judge_pipeline.datasets.cases import Case, Kind
from judge_pipeline.judges.providers.exchange import Request
from judge_pipeline.judges.questions import Answer, Question, digest_of
from judge_pipeline.scorers.criteria import metric_of
from judge_pipeline.scorers.overall import order_winners
from judge_pipeline.scorers.protocol import Metric, Score
from judge_pipeline.scorers.scale import prompt
from judge_pipeline.scorers.scale.reply import ReplyParser
from judge_pipeline.scorers.spec import JudgeSpec

UNSUPPORTED = Metric("unsupported_count", "unsupported claims", "findings", "unsupported_claims")


def scale_scorers(spec: JudgeSpec, kind: Kind) -> Iterator["ScaleScorer"]:
    if spec.criteria:
        yield ScaleScorer(spec, kind)


class ScalePrompt:
    def __init__(self, spec: JudgeSpec, kind: Kind, order: str) -> None:
        """`order` is `original` or `swapped` where a pair is judged both ways, and else empty."""
        criteria = [each.model_dump(mode="json", exclude={"weight"}, exclude_defaults=True) for each in spec.criteria]
        self.digest = digest_of(
            spec, prompt_version=spec.prompt_version, criteria=criteria, instructions=spec.instructions, order=order
        )
        self._rubric, self._schema = prompt.rubric(spec, kind), prompt.reply_schema(spec, kind)
        self._parser = ReplyParser(spec.criteria, kind)
        self._max_tokens, self._explanations = spec.max_tokens, len(spec.criteria)
        self._swapped = order == "swapped"
        self._worst_to_best = {
            each.key: range(each.high, each.low - 1, -1) for each in spec.criteria if each.lower_is_better
        }

    def request(self, case: Case) -> Request:
        shown = replace(case, outputs=case.outputs[::-1]) if self._swapped else case
        material = prompt.material(shown)
        return Request(
            self._rubric, material, self._max_tokens, shown, self._schema, self._explanations, self._worst_to_best
        )

    def read(self, reply: str, material: str) -> Answer:
        """The scores are in the dataset's order of sides, whichever was shown."""
        answer = self._parser.parse(reply, material)
        return answer | {"scores": answer["scores"][::-1]} if self._swapped else answer


class ScaleScorer:
    def __init__(self, spec: JudgeSpec, kind: Kind) -> None:
        orders = ("original", "swapped") if spec.mitigate_bias else ("",)
        self._prompts = [ScalePrompt(spec, kind, order) for order in orders]
        self._unreferenced = self._prompts
        if kind is Kind.REFERENCE:  # a row without a reference is judged as a pointwise row is
            self._unreferenced = [ScalePrompt(spec, Kind.POINTWISE, "")]
        self._criteria = [
            metric_of(each.name, each.weight, low=each.low, high=each.high, lower_is_better=each.lower_is_better)
            for each in spec.criteria
        ]
        self._lists_claims = kind is Kind.REFERENCE
        self.metrics = (*self._criteria, UNSUPPORTED) if self._lists_claims else tuple(self._criteria)

    def questions(self, case: Case) -> list[Question]:
        return [Question(case, each) for each in (self._prompts if case.references else self._unreferenced)]

    async def score(self, case: Case, answers: Sequence[Answer]) -> list[Score]:
        if len(answers) == 2:
            return self._averaged(*answers)
        [answer] = answers
        scores = [
            Score(criterion.key, side, value, "" if side else reason)
            for side, values in enumerate(answer["scores"])
            for criterion, value, reason in zip(self._criteria, values, answer["explanations"], strict=True)
        ]
        if self._lists_claims and case.references:
            scores.append(Score(UNSUPPORTED.key, 0, len(answer["claims"]), details=answer["claims"]))
        return scores

    def _averaged(self, original: Answer, swapped: Answer) -> list[Score]:
        """The mean of both orders. Where they disagree about the winner, the reasons of both are given."""
        leads = list(zip(self._leads(original), self._leads(swapped), strict=True))
        disagree = len(set(order_winners(leads, [criterion.weight for criterion in self._criteria]))) > 1
        scores = []
        for index, criterion in enumerate(self._criteria):
            a, b = ((original["scores"][side][index] + swapped["scores"][side][index]) / 2 for side in (0, 1))
            reason = original["explanations"][index]
            if disagree:
                reason += f" With A and B swapped: {swapped['explanations'][index]}"
            scores += [Score(criterion.key, 0, a, reason, leads=leads[index]), Score(criterion.key, 1, b)]
        return scores

    def _leads(self, answer: Answer) -> list[float]:
        """Database 0001 kept only the mean of both orders and each order's winner, so its answers state the lead."""
        pairs = zip(self._criteria, *answer["scores"], strict=True)
        return [answer.get("lead", criterion.goodness(a) - criterion.goodness(b)) for criterion, a, b in pairs]
