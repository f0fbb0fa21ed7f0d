"""The gates that need no baseline: a minimum score for each model, and rows that must pass."""

from collections.abc import Iterator

import numpy as np

from judge_pipeline.analysis.comparison.wording import first_few
from judge_pipeline.analysis.gate.verdict import Check, Result
from judge_pipeline.analysis.stats.intervals import Floats
from judge_pipeline.analysis.stats.paired import EPSILON, Mask
from judge_pipeline.analysis.summary.entrants import entrants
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


def minimum_checks(judged: JudgedRun, options: GateOptions) -> Iterator[Check]:
    for metric, minimum in minimums(judged.run, options):
        yield _minimum_check(judged, metric, minimum, options.min_coverage)


def _minimum_check(judged: JudgedRun, metric: Metric, minimum: float, min_coverage: float) -> Check:
    """With too few rows scored, a model fails only if full marks on the rest could not save it."""
    field, values = entrants(judged), metric.merit(_by_side(judged, metric.key))
    unjudged = np.broadcast_to(~judged.rows["ok"].to_numpy(bool), values.shape)
    below, unknown, lowest = [], [], 1.0
    for code, name in enumerate(field.names):
        own = field.codes == code
        scores, lacking = values[own & ~np.isnan(values)], int((own & unjudged).sum())
        model = f" of {name}" if len(field.names) > 1 else ""
        needed = max(1, min_coverage * (len(scores) + lacking), min(min_coverage, MOST) * own.sum())
        covered = len(scores) >= needed - EPSILON
        if len(scores) and _mean(scores if covered else np.append(scores, [1] * lacking)) < minimum - EPSILON:
            below.append(f"{_beside(_mean(scores), minimum)}{model}")
        elif not covered:
            unknown.append(f"{len(scores):,} of the {int(own.sum()):,} rows{model}")
        else:
            lowest = min(lowest, _mean(scores))
    turned = ", turned so that 1 is the best," if metric.lower_is_better else ""
    mean, floor = f"The mean {metric.name}{turned}", f"the minimum of {minimum:g}"
    inapplicable = int((np.isnan(values) & ~unjudged).sum())
    basis = f" It does not apply to {inapplicable:,} of the {values.size:,} outputs." if inapplicable else ""
    if below:
        found = Result.FAILED, "below the minimum score", f"{mean} is below {floor}: {first_few(below)}."
    elif unknown:
        found = (
            Result.UNKNOWN,
            "insufficient data",
            f"{mean} cannot be held to {floor}: only {first_few(unknown)} have one.",
        )
    else:
        figure = _beside(lowest, minimum) + (" or more for each model" if len(field.names) > 1 else "")
        found = Result.PASSED, "passed", f"{mean} is {figure}, and meets {floor}."
    result, label, reason = found
    return _check(f"minimum {metric.name}", result, label, reason + basis)


def missed_must_pass(judged: JudgedRun, options: GateOptions) -> Mask:
    """The marked rows that have a score below the pass mark."""
    marked: Mask = judged.rows["must_pass"].to_numpy(bool)
    return marked & (_deciding_scores(judged, options) < options.pass_mark - EPSILON)


def _deciding_scores(judged: JudgedRun, options: GateOptions) -> Floats:
    """In a pair, the subject must pass if one is named, and else both outputs."""
    sides, scores = judged.run.kind.sides, _by_side(judged, OVERALL_SCORE.key)
    if len(sides) == 2 and (subject := options.subject):
        plays = [(judged.rows[f"model{side}"] == subject) | (side == f"_{subject.lower()}") for side in sides]
        scores = np.where(plays, scores, 1) if np.any(plays) else scores
    return np.asarray(scores.min(axis=0))


def must_pass_checks(judged: JudgedRun, options: GateOptions) -> Iterator[Check]:
    if not judged.rows["must_pass"].any():
        return
    rows, worst = judged.rows, _deciding_scores(judged, options)
    marked = rows["must_pass"].to_numpy()
    missed = np.flatnonzero(missed_must_pass(judged, options))
    named = [
        f"{rows['id'][row]} ({_beside(worst[row], options.pass_mark)})" for row in missed[np.argsort(worst[missed])]
    ]
    unscored = rows["id"][marked & np.isnan(worst)].tolist()
    of_all, mark = f"of {int(marked.sum()):,} must_pass rows", f"the pass mark of {options.pass_mark:g}"
    if named:
        found = Result.FAILED, "missed a must-pass row", f"{len(named):,} {of_all} missed {mark}: {first_few(named)}."
    elif unscored:
        found = Result.UNKNOWN, "insufficient data", f"No score for {len(unscored):,} {of_all}: {first_few(unscored)}."
    else:
        found = Result.PASSED, "passed", f"{int(marked.sum()):,} {of_all} reached {mark}."
    yield _check("must_pass rows", *found)


def _mean(merits: Floats) -> float:
    return max(float(merits.mean()), 0)


def _by_side(judged: JudgedRun, key: str) -> Floats:
    return np.stack([judged.rows[key + side].to_numpy(float) for side in judged.run.kind.sides])


def _beside(value: float, mark: float) -> str:
    """Three decimals, or as many more as it takes not to be rounded across the mark."""
    reaches = value >= mark - EPSILON
    digits = next((digits for digits in range(3, 10) if (round(value, digits) >= mark - EPSILON) == reaches), 10)
    return f"{value:.{digits}f}"


def _check(name: str, result: Result, label: str, reason: str) -> Check:
    return Check(name=name, kind="hard", result=result, label=label, reason=reason)
