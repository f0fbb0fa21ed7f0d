"""The gates that need no baseline: a minimum score for each model, and rows that must pass."""

from collections import defaultdict
from collections.abc import Iterator
from typing import NamedTuple

import numpy as np
import pandas as pd

from judge_pipeline.analysis.comparison.wording import first_few
from judge_pipeline.analysis.gate.verdict import Check, Result
from judge_pipeline.analysis.sample import as_drawn
from judge_pipeline.analysis.stats.intervals import Floats
from judge_pipeline.analysis.stats.paired import EPSILON, Mask
from judge_pipeline.analysis.summary.entrants import entrants
from judge_pipeline.datasets.cases import Kind
from judge_pipeline.datasets.joins.roll import Unanswered
from judge_pipeline.datasets.text import some_of
from judge_pipeline.errors import UserError
from judge_pipeline.scorers.criteria import slug
from judge_pipeline.scorers.protocol import Metric
from judge_pipeline.settings import OVERALL, GateOptions
from judge_pipeline.store.records import JudgedRun, Run

OVERALL_SCORE = Metric("overall_score", "overall score", "criterion")
MOST = 0.5
"""A mean must rest on this share of the outputs, or a system that seldom answers could meet a minimum."""


def minimums(run: Run, options: GateOptions) -> list[tuple[Metric, float]]:
    """Each metric that `min_score` names, with its minimum. Raises `UserError` for a name that the run lacks."""
    by_name = {slug(metric.name): metric for metric in reversed(run.metrics)} | {OVERALL: OVERALL_SCORE}
    for name in options.min_score:
        if slug(name) not in by_name:
            names = ", ".join(metric.name for metric in run.metrics)
            raise UserError(f"--min-score names '{name}', which this run does not score. It scores {names}.")
    return [(by_name[slug(name)], minimum) for name, minimum in options.min_score.items()]


def held_outputs(rows: pd.DataFrame, kind: Kind, subject: str | None) -> Mask:
    """By side and row, the outputs that are held to a floor: in pairs the subject's, if one is named, and else all.

    Raises `UserError` for a subject that is in no row.
    """
    if kind is not Kind.PAIRWISE or not subject:
        return np.ones((len(kind.sides), len(rows)), bool)
    by_model = np.stack([(rows[f"model{side}"] == subject).to_numpy(bool) for side in kind.sides])
    if by_model.any():
        return by_model
    if subject.upper() in ("A", "B"):
        return np.stack([np.full(len(rows), side == subject.upper()) for side in "AB"])
    names = ["A", "B", *filter(None, pd.concat([rows["model_a"], rows["model_b"]]).unique())]
    raise UserError(f"The subject '{subject}' is in no row. Pass --subject with one of: {some_of(names, 8)}.")


def _gaps(judged: JudgedRun, subject: str | None) -> list[Unanswered]:
    """Those of the models that are held to a floor."""
    run, rows = judged.run, judged.rows
    if not (run.unanswered and run.kind is Kind.PAIRWISE and subject):
        return list(run.unanswered)
    held = set(_models(judged)[held_outputs(rows, run.kind, subject)])
    return [gap for gap in run.unanswered if gap.model in held]


def minimum_checks(judged: JudgedRun, options: GateOptions) -> Iterator[Check]:
    for metric, minimum in minimums(judged.run, options):
        sample, held = as_drawn(judged), held_outputs(judged.rows, judged.run.kind, options.subject)
        held = held[:, judged.rows["position"].isin(sample.rows["position"])]
        yield _minimum_check(sample, held, _gaps(judged, options.subject), metric, minimum, options.min_coverage)


class Standing(NamedTuple):
    """One model's scores on one metric."""

    label: str
    """Such as ` of gpt-4o`. Empty where there is one model."""
    scores: Floats
    lacking: float
    """Rows that failed, or that it did not answer."""
    rows: float
    """With those to which the metric does not apply."""

    def covered(self, min_coverage: float) -> bool:
        needed = max(1, min_coverage * (len(self.scores) + self.lacking), min(min_coverage, MOST) * self.rows)
        return len(self.scores) >= needed - EPSILON

    def below(self, minimum: float, min_coverage: float) -> bool:
        """With too few rows scored, a model fails only if full marks on the rest could not save it."""
        full_marks = 0 if self.covered(min_coverage) else self.lacking
        return bool(len(self.scores)) and _mean(self.scores, full_marks) < minimum - EPSILON


def _standings(judged: JudgedRun, held: Mask, gaps: list[Unanswered], merits: Floats) -> Iterator[Standing]:
    field, unjudged = entrants(judged), ~judged.rows["ok"].to_numpy(bool)
    # Unanswered tasks count in proportion, since the rows may be a sample, or several for each task.
    absent_per_row = {gap.model: gap.missing / max(gap.asked - gap.missing, 1) for gap in gaps}
    models = _models(judged) if gaps else None
    for code in np.unique(field.codes[held]).tolist():
        own = held & (field.codes == code)
        absent = 0 if models is None else own.sum() * absent_per_row.get(models[own][0], 0)
        label = f" of {field.names[code]}" if len(field.names) > 1 else ""
        yield Standing(label, merits[own & ~np.isnan(merits)], (own & unjudged).sum() + absent, own.sum() + absent)


def _minimum_check(
    judged: JudgedRun, held: Mask, gaps: list[Unanswered], metric: Metric, minimum: float, min_coverage: float
) -> Check:
    merits = metric.merit(_by_side(judged, metric.key))
    standings = list(_standings(judged, held, gaps, merits))
    below = [each for each in standings if each.below(minimum, min_coverage)]
    thin = [each for each in standings if not each.covered(min_coverage)]
    # A sample may have no row at all of a model that answered little.
    unseen = not standings or any(1 - gap.missing / gap.asked < min_coverage - EPSILON for gap in gaps)
    turned = ", turned so that 1 is the best," if metric.lower_is_better else ""
    mean, floor = f"The mean {metric.name}{turned}", f"the minimum of {minimum:g}"
    if below:
        figures = first_few([_beside(_mean(each.scores), minimum) + each.label for each in below])
        result, label, reason = Result.FAILED, "below the minimum score", f"{mean} is below {floor}: {figures}."
    elif thin or unseen:
        counts = [f"{len(each.scores):,} of the {round(each.rows):,} rows{each.label}" for each in thin]
        few = f": only {first_few(counts or ['0 of the sampled rows'])} have one" if thin or not standings else ""
        result, label, reason = Result.UNKNOWN, "insufficient data", f"{mean} cannot be held to {floor}{few}."
    else:
        figure = _beside(min(_mean(each.scores) for each in standings), minimum)
        whose = " or more for each model" if len(standings) > 1 else standings[0].label
        result, label, reason = Result.PASSED, "passed", f"{mean} is {figure}{whose}, and meets {floor}."
    if inapplicable := int((held & np.isnan(merits) & judged.rows["ok"].to_numpy(bool)).sum()):
        reason += f" It does not apply to {inapplicable:,} of the {int(held.sum()):,} outputs."
    missing = [(gap.model, f"{gap.missing:,} of {gap.asked:,} tasks", gap.names) for gap in gaps]
    return _check(f"minimum {metric.name}", result, label, reason + _no_answer(judged.run.kind, missing))


def missed_must_pass(judged: JudgedRun, options: GateOptions) -> Mask:
    """The marked rows that have a score below the pass mark."""
    marked, worst = _must_pass_scores(judged, options)
    return marked & (worst < options.pass_mark - EPSILON)


def _must_pass_scores(judged: JudgedRun, options: GateOptions) -> tuple[Mask, Floats]:
    """The marked rows that have an output to hold to the pass mark, and each row's lowest score of those."""
    marked = judged.rows["must_pass"].to_numpy(bool)
    held = held_outputs(judged.rows, judged.run.kind, options.subject if marked.any() else None)
    return marked & held.any(axis=0), np.where(held, _by_side(judged, OVERALL_SCORE.key), 1).min(axis=0)


def must_pass_checks(judged: JudgedRun, options: GateOptions) -> Iterator[Check]:
    gaps = [gap for gap in _gaps(judged, options.subject) if gap.must_pass]
    if not (gaps or judged.rows["must_pass"].any()):
        return
    ids, (marked, worst) = judged.rows["id"], _must_pass_scores(judged, options)
    missed = np.flatnonzero(missed_must_pass(judged, options))
    named = [f"{ids[row]} ({_beside(worst[row], options.pass_mark)})" for row in missed[np.argsort(worst[missed])]]
    unscored = ids[marked & np.isnan(worst)].tolist()
    of_all, mark = f"of {int(marked.sum()):,} must_pass rows", f"the pass mark of {options.pass_mark:g}"
    if named:
        found = Result.FAILED, "missed a must-pass row", f"{len(named):,} {of_all} missed {mark}: {first_few(named)}."
    elif unscored:
        found = Result.UNKNOWN, "insufficient data", f"No score for {len(unscored):,} {of_all}: {first_few(unscored)}."
    elif gaps:
        found = Result.UNKNOWN, "insufficient data", ""
    elif not marked.any():
        found = Result.UNKNOWN, "insufficient data", f"The subject, {options.subject}, is in no must_pass row."
    else:
        found = Result.PASSED, "passed", f"{int(marked.sum()):,} {of_all} reached {mark}."
    result, label, reason = found
    reason += _no_answer(
        judged.run.kind,
        [
            (gap.model, f"{gap.must_pass:,} must_pass task{'s' * (gap.must_pass > 1)}", gap.must_pass_names)
            for gap in gaps
        ],
    )
    yield _check("must_pass rows", result, label, reason.strip())


def _no_answer(kind: Kind, gaps: list[tuple[str, str, str]]) -> str:
    """A sentence to append, from each model with the count and the names of its tasks. Models alike are named once."""
    models = defaultdict[str, list[str]](list)
    for model, count, names in gaps:
        models[f"{count} ({names})"] += [model] if model else []
    what, of, to = ("pair", "with", "for") if kind is Kind.PAIRWISE else ("answer", "from", "to")
    parts = [f"{of} {first_few(names)} " * bool(names) + f"{to} {tasks}" for tasks, names in models.items()]
    return f" No {what} {first_few(parts)}." if parts else ""


def _mean(merits: Floats, full_marks: float = 0) -> float:
    return max(float((merits.sum() + full_marks) / (len(merits) + full_marks)), 0)


def _models(judged: JudgedRun) -> np.ndarray:
    """The model's name, by side and row."""
    return judged.rows[[f"model{side}" for side in judged.run.kind.sides]].to_numpy(object).T


def _by_side(judged: JudgedRun, key: str) -> Floats:
    return np.stack([judged.rows[key + side].to_numpy(float) for side in judged.run.kind.sides])


def _beside(value: float, mark: float) -> str:
    """Three decimals, or as many more as it takes not to be rounded across the mark."""
    reaches = value >= mark - EPSILON
    digits = next((digits for digits in range(3, 10) if (round(value, digits) >= mark - EPSILON) == reaches), 10)
    return f"{value:.{digits}f}"


def _check(name: str, result: Result, label: str, reason: str) -> Check:
    return Check(name=name, kind="hard", result=result, label=label, reason=reason)
