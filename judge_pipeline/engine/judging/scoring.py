"""From a case to its questions, and from their judgments to its outcome."""

from collections.abc import Sequence
from dataclasses import dataclass, field

from judge_pipeline.datasets.cases import Case
from judge_pipeline.judges.failures import JudgeFailure
from judge_pipeline.judges.questions import Judgment, Question, Usage
from judge_pipeline.scorers.overall import order_winners, overall, winner
from judge_pipeline.scorers.protocol import Score
from judge_pipeline.scorers.registry import scorers_for
from judge_pipeline.store.records import Outcome, Run


@dataclass(slots=True)
class OpenCase:
    """A case on its way to its scores."""

    case: Case
    questions: dict[str, Question]
    """By key."""
    keys_by_scorer: list[list[str]]
    judgments: dict[str, Judgment] = field(default_factory=dict)

    @property
    def unanswered(self) -> list[str]:
        return [key for key in self.questions if key not in self.judgments]


class Scoring:
    def __init__(self, run: Run) -> None:
        self._scorers = scorers_for(run.judge, run.kind)
        self._metrics = {metric.key: metric for metric in run.metrics}
        self.may_wait = any(not each.needs_judge for each in run.judge.others)
        """Whether scoring may take a while even though the answers are there."""

    def open(self, case: Case) -> OpenCase:
        opened = OpenCase(case, {}, [])
        for scorer in self._scorers:
            keys = []
            for question in scorer.questions(case):
                keys.append(key := question.key)
                opened.questions[key] = question
            opened.keys_by_scorer.append(keys)
        return opened

    async def outcome(self, opened: OpenCase, earlier: Usage) -> Outcome:
        """For a case with all its judgments. If any failed, it gets no score. `earlier` is from other launches."""
        case, usage = opened.case, earlier
        judgments = [opened.judgments[key] for key in opened.questions]
        for judgment in judgments:
            usage = usage.plus(judgment.usage)
        for judgment in judgments:
            if judgment.cause:
                return Outcome(case.position, judgment.cause, judgment.error, usage=usage)
        scores: list[Score] = []
        try:
            for scorer, keys in zip(self._scorers, opened.keys_by_scorer, strict=True):
                scores += await scorer.score(case, [opened.judgments[key].answer for key in keys])
        except JudgeFailure as failure:
            return Outcome(case.position, failure.cause.value, str(failure), usage=usage)
        return self._scored(case, judgments, scores, usage)

    def _scored(self, case: Case, judgments: Sequence[Judgment], scores: list[Score], usage: Usage) -> Outcome:
        warnings = [] if all(map(str.strip, case.outputs)) else ["empty output"]
        warnings += [judgment.warnings for judgment in judgments if judgment.warnings]
        score_a, score_b, final, original, swapped = overall(scores, self._metrics, 0), None, "", "", ""
        if len(case.outputs) == 2:
            score_b = overall(scores, self._metrics, 1)
            final = original = "" if score_a is None or score_b is None else winner(score_a - score_b)
            if any(score.leads for score in scores):
                original, swapped = self._order_winners(scores)
                warnings += ["the verdict depends on the order"] if original != swapped else []
        return Outcome(
            position=case.position,
            warnings="; ".join(dict.fromkeys(warnings)),
            answered_by=", ".join(sorted({judgment.answered_by for judgment in judgments} - {""})),
            reused=bool(judgments) and not usage.calls,
            score_a=score_a,
            score_b=score_b,
            winner=final,
            winner_original=original,
            winner_swapped=swapped,
            side_hashes="".join(sorted({each.key[:32] for each in judgments} - {case.content_hash})),
            usage=usage,
            scores=scores,
        )

    def _order_winners(self, scores: list[Score]) -> list[str]:
        """A criterion that grades each side by itself has the same lead in both orders."""
        of_b = {score.criterion: score.value for score in scores if score.side}
        leads, weights = [], []
        for score in scores:
            metric = self._metrics[score.criterion]
            if metric.weight and not score.side and score.criterion in of_b:
                lead = metric.goodness(score.value) - metric.goodness(of_b[score.criterion])
                leads.append(score.leads or (lead, lead))
                weights.append(metric.weight)
        return order_winners(leads, weights)
