"""What a run came to: counts, spending, and each model's results with their intervals."""

from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np
import pandas as pd
from pydantic import ConfigDict, Field, computed_field

from judge_pipeline.analysis.record import Record
from judge_pipeline.analysis.sample import as_drawn
from judge_pipeline.analysis.stats.intervals import Clusters, Codes, Estimate, Floats
from judge_pipeline.analysis.summary.bias import Bias, measure_bias
from judge_pipeline.analysis.summary.breakdown import Breakdown, breakdowns
from judge_pipeline.analysis.summary.differences import Difference, paired_differences
from judge_pipeline.analysis.summary.entrants import Entrants, entrants, outcomes
from judge_pipeline.analysis.summary.leaderboard import Leaderboard, leaderboard
from judge_pipeline.analysis.summary.length_control import length_controlled_win_rates
from judge_pipeline.datasets.cases import Kind
from judge_pipeline.scorers.overall import POINTS
from judge_pipeline.scorers.protocol import Metric
from judge_pipeline.store.records import PENDING, SKIPPED, JudgedRun, Spending

EXAMPLE_IDS = 5


class WithMetrics(Record):
    """A record with a further field for each metric that is no criterion, named by `field_of`.

    Findings count the rows that have any. Every other metric has its mean, or None if no row was scored.
    Beside each, `{key}_scored` counts the outputs that it applies to, such as those that have a reference.
    """

    model_config = ConfigDict(extra="allow")

    def figure(self, metric: Metric) -> Any:
        return getattr(self, field_of(metric))

    def outputs_with(self, metric: Metric) -> int:
        return int(getattr(self, f"{metric.key}_scored"))


def field_of(metric: Metric) -> str:
    return f"{metric.key.removesuffix('_count')}_rows" if metric.form == "findings" else metric.key


class CriterionSummary(Record):
    mean_score: Estimate
    """On 0 to 1 with 1 the best, like the overall score. `Estimate.rescaled` gives the criterion's own scale."""
    ci: tuple[float, float]
    scored: int
    """The outputs that it applies to."""
    choices: dict[str, int] | None = Field(None, exclude_if=lambda counts: counts is None)
    """In graded runs, how many of this model's outputs got each label."""


class ModelSummary(WithMetrics):
    """Each estimate is None if no row was scored, or if this kind of run has no such figure."""

    scored: int
    total: int
    mean_score: Estimate | None
    criteria: dict[str, CriterionSummary]
    """By name."""
    win_rate: Estimate | None = None
    length_controlled_win_rate: Estimate | None = None
    """The win rate to expect if its outputs were as long as its opponents'. It never gates."""
    wins: int | None = None
    ties: int | None = None
    losses: int | None = None

    @property
    def headline(self) -> Estimate | None:
        """The win rate for pairs, else the mean score."""
        return self.win_rate or self.mean_score

    @computed_field  # type: ignore[prop-decorator]
    @property
    def ci(self) -> tuple[float, float] | None:
        return self.headline.ci if self.headline else None


@dataclass(frozen=True)
class FailureGroup:
    cause: str
    count: int
    example: str
    """The error of the first of `ids`."""
    ids: tuple[str, ...]


class Summary(WithMetrics):
    run_id: str
    kind: Kind
    judge: str
    rows: int
    ok: int
    failed: int
    """Asked and failed: neither skipped as invalid nor still pending."""
    skipped: int
    pending: int
    reused: int
    undrawn: int = Field(0, exclude_if=lambda count: not count)
    """The rows that a sample has only because they must pass. They are in the counts above, and in no result."""
    calls: int
    input_tokens: int
    output_tokens: int
    cost: float | None
    """In US dollars, over all launches. None if that of any reply is unknown."""
    cost_at_most: float
    """What counts against `max_cost`: a request that brought no bill is in it at the most that it could have cost."""
    models: dict[str, ModelSummary]
    """Best first."""
    failures: tuple[FailureGroup, ...]
    """Commonest first."""
    bias: Bias | None
    winners: dict[str, int] | None = None
    """Pairwise: the rows that went to `A`, `B` and `tie`."""
    leaderboard: Leaderboard | None = None
    differences: tuple[Difference, ...] = ()
    """Graded runs: between the models, on the tasks that they share."""
    breakdowns: tuple[Breakdown, ...] = ()
    choices: dict[str, dict[str, int]] = Field({}, exclude_if=lambda counts: not counts)
    """For each criterion that has labels, how often each was given."""


def summarise(every: JudgedRun, spending: Spending) -> Summary:
    run, rows, judged = every.run, every.rows, as_drawn(every)
    ok, tasks = judged.rows["ok"].to_numpy(bool), judged.rows["task_hash"].to_numpy()
    results, field = outcomes(judged), entrants(judged)
    skipped, pending = ((rows["cause"] == cause).to_numpy(bool) for cause in (SKIPPED, PENDING))
    failed = ~(rows["ok"].to_numpy(bool) | skipped | pending)
    outputs, extras = _Outputs(judged, ok, np.zeros_like(field.codes), 1), {}
    for metric in run.metrics:
        if metric.form != "criterion":
            [extras[field_of(metric)]] = outputs.figures(metric)
            [extras[f"{metric.key}_scored"]] = outputs.known(metric)
    models = _models(judged, field, results)
    if run.kind is Kind.PAIRWISE:
        games = ok & field.counted
        extras["winners"] = {name: int((results == share).sum()) for name, share in POINTS.items()}
        extras["leaderboard"] = leaderboard(field.names, field.codes[:, games], results[games], tasks[games])
    else:
        extras["differences"] = paired_differences(judged, field, results, list(models))
    return Summary(
        run_id=run.id,
        kind=run.kind,
        judge=run.judge.label,
        rows=len(rows),
        ok=int(rows["ok"].sum()),
        failed=int(failed.sum()),
        skipped=int(skipped.sum()),
        pending=int(pending.sum()),
        reused=int(rows["reused"].sum()),
        undrawn=len(rows) - len(judged.rows),
        **spending.usage._asdict(),
        cost_at_most=spending.at_most,
        models=models,
        choices={metric.name: outputs.choices(metric)[0] for metric in run.metrics if metric.choices},
        breakdowns=breakdowns(judged, field, results),
        failures=_failures(rows.loc[failed, ["id", "cause", "error"]]) if failed.any() else (),
        bias=measure_bias(judged, field.names),
        **extras,
    )


class _Outputs:
    """The outputs of some rows, side after side, in groups. Each method gives one figure for each group."""

    def __init__(self, judged: JudgedRun, rows: np.ndarray, groups: Codes, size: int) -> None:
        self._judged, self._rows, self._size = judged, rows, size
        self._groups = groups[:, rows].ravel()
        self._tasks = np.tile(judged.rows["task_hash"].to_numpy()[rows], len(groups))

    @cached_property
    def _clusters(self) -> Clusters:
        return Clusters(self._tasks, self._groups, self._size)

    def column(self, name: str) -> Floats:
        sides = self._judged.run.kind.sides
        return np.concatenate([self._judged.rows[name + side].to_numpy(float)[self._rows] for side in sides])

    def count(self, flags: np.ndarray) -> list[int]:
        return list(np.bincount(self._groups[flags], minlength=self._size).tolist())

    def known(self, metric: Metric) -> list[int]:
        return self.count(~np.isnan(self.column(metric.key)))

    def choices(self, metric: Metric) -> list[dict[str, int]]:
        columns = [f"{metric.details_column}{side}" for side in self._judged.run.kind.sides]
        given = self._judged.rows[columns].to_numpy(object)[self._rows].ravel("F")
        counts = {label: self.count(given == label) for label in metric.choices}
        return [{label: counts[label][group] for label in counts} for group in range(self._size)]

    def length_controlled(self, shares: Floats) -> list[Estimate | None]:
        lengths = self.column("length")
        opponents = np.roll(lengths, len(lengths) // 2)
        won = ~np.isnan(shares)  # a pair with an unscored side has no winner
        games = self._groups[won], shares[won], lengths[won], opponents[won], self._tasks[won]
        return length_controlled_win_rates(*games, self._size)

    def means(self, values: Floats) -> list[Estimate | None]:
        """A metric need not apply to every output. Those that have no value are left out."""
        known = ~np.isnan(values)
        clusters = self._clusters if known.all() else Clusters(self._tasks[known], self._groups[known], self._size)
        return clusters.means(values[known])

    def figures(self, metric: Metric) -> list[Any]:
        values = self.column(metric.key)
        if metric.form == "findings":
            return self.count(values > 0)
        merits = metric.merit(values)
        if not metric.unclipped:
            return self.means(merits)
        lowest = float(np.nanmin(merits, initial=0))
        return [mean and mean.rescaled(lowest, 1).at_least(0) for mean in self.means((merits - lowest) / (1 - lowest))]


def _models(judged: JudgedRun, field: Entrants, results: Floats) -> dict[str, ModelSummary]:
    run, size = judged.run, len(field.names)
    scored = judged.rows["ok"].to_numpy(bool) & field.counted
    outputs = _Outputs(judged, scored, field.codes, size)
    figures: dict[str, list[Any]] = {
        "scored": np.bincount(field.codes[:, scored].ravel(), minlength=size).tolist(),
        "total": np.bincount(field.codes[:, field.counted].ravel(), minlength=size).tolist(),
        "mean_score": outputs.means(outputs.column("overall_score")),
        "criteria": [{} for _ in field.names],
    }
    for metric in run.metrics:
        if metric.form != "criterion":
            figures[field_of(metric)] = outputs.figures(metric)
            figures[f"{metric.key}_scored"] = outputs.known(metric)
            continue
        counts = outputs.choices(metric) if metric.choices and run.kind is not Kind.PAIRWISE else [None] * size
        for criteria, mean, choices in zip(figures["criteria"], outputs.figures(metric), counts, strict=True):
            if mean:
                criteria[metric.name] = CriterionSummary(
                    mean_score=mean, ci=mean.ci, scored=mean.count, choices=choices
                )
    if run.kind is Kind.PAIRWISE:
        shares = field.shares(results[scored]).ravel()
        figures["win_rate"] = outputs.means(shares)
        figures["length_controlled_win_rate"] = outputs.length_controlled(shares)
        figures |= {name: outputs.count(shares == share) for name, share in (("wins", 1), ("ties", 0.5), ("losses", 0))}
    models = {
        name: ModelSummary(**{figure: values[code] for figure, values in figures.items()})
        for code, name in enumerate(field.names)
        if figures["total"][code]
    }
    return dict(sorted(models.items(), key=lambda item: -best.value if (best := item[1].headline) else 1))


def _failures(failed: pd.DataFrame) -> tuple[FailureGroup, ...]:
    groups = [
        FailureGroup(str(cause), len(rows), rows["error"].iloc[0], tuple(rows["id"].iloc[:EXAMPLE_IDS]))
        for cause, rows in failed.groupby("cause")
    ]
    return tuple(sorted(groups, key=lambda group: -group.count))
