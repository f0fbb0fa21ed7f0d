"""The gates that need no baseline: a minimum score for each model, and rows that must pass."""

from collections.abc import Iterator

import numpy as np
import pandas as pd

from judge_pipeline.analysis.comparison.wording import first_few
from judge_pipeline.analysis.gate.verdict import Check, Result
from judge_pipeline.analysis.sample import as_drawn
from judge_pipeline.analysis.stats.intervals import Floats
from judge_pipeline.analysis.stats.paired import EPSILON, Mask
from judge_pipeline.analysis.summary.entrants import entrants
from judge_pipeline.datasets.cases import Kind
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


def minimum_checks(judged: JudgedRun, options: GateOptions) -> Iterator[Check]:
    for metric, minimum in minimums(judged.run, options):
        held = held_outputs(judged.rows, judged.run.kind, options.subject)
        sample = as_drawn(judged)
        held = held[:, judged.rows["position"].isin(sample.rows["position"])]
        yield _minimum_check(sample, held, metric, minimum, options.min_coverage)


def _minimum_check(judged: JudgedRun, held: Mask, metric: Metric, minimum: float, min_coverage: float) -> Check:
    """With too few rows scored, a model fails only if full marks on the rest could not save it."""
    field, values = entrants(judged), metric.merit(_by_side(judged, metric.key))
    unjudged = np.broadcast_to(~judged.rows["ok"].to_numpy(bool), values.shape)
    codes = np.unique(field.codes[held]).tolist()
    below, unknown, lowest, model = [], [] if codes else ["0 of the sampled rows"], 1.0, ""
    for code in codes:
        own = held & (field.codes == code)
        scores, lacking = values[own & ~np.isnan(values)], int((own & unjudged).sum())
        model = f" of {field.names[code]}" if len(field.names) > 1 else ""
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
    inapplicable = int((held & np.isnan(values) & ~unjudged).sum())
    basis = f" It does not apply to {inapplicable:,} of the {int(held.sum()):,} outputs." if inapplicable else ""
    if below:
        found = Result.FAILED, "below the minimum score", f"{mean} is below {floor}: {first_few(below)}."
    elif unknown:
        found = (
            Result.UNKNOWN,
            "insufficient data",
            f"{mean} cannot be held to {floor}: only {first_few(unknown)} have one.",
        )
    else:
        figure = _beside(lowest, minimum) + (" or more for each model" if len(codes) > 1 else model)
        found = Result.PASSED, "passed", f"{mean} is {figure}, and meets {floor}."
    result, label, reason = found
    return _check(f"minimum {metric.name}", result, label, reason + basis)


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
    if not judged.rows["must_pass"].any():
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
    elif not marked.any():
        found = Result.UNKNOWN, "insufficient data", f"The subject, {options.subject}, is in no must_pass row."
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
