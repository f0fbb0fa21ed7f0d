"""What a run came to: counts, spending, and each model's results with their intervals."""

from dataclasses import asdict, dataclass, fields
from typing import Any

import numpy as np
import pandas as pd

from judge_pipeline.analysis.stats.intervals import Clusters, Estimate, Floats, as_json, mean
from judge_pipeline.analysis.summary.bias import Bias, measure_bias
from judge_pipeline.analysis.summary.entrants import Entrants, entrants, outcomes
from judge_pipeline.analysis.summary.leaderboard import Leaderboard, leaderboard
from judge_pipeline.datasets.cases import Kind
from judge_pipeline.scorers.overall import POINTS
from judge_pipeline.store.records import PENDING, SKIPPED, JudgedRun

EXAMPLE_IDS = 5


@dataclass(frozen=True)
class ModelSummary:
    """Each estimate is None if no row was scored, or if this kind of run has no such figure."""

    scored: int
    total: int
    mean_score: Estimate | None
    criteria: dict[str, Estimate]
    """By criterion name, on 0 to 1 like the overall score. `Estimate.rescaled` gives the criterion's own scale."""
    win_rate: Estimate | None = None
    wins: int | None = None
    ties: int | None = None
    losses: int | None = None
    token_f1: Estimate | None = None
    exact_match: Estimate | None = None
    unsupported_rows: int | None = None

    @property
    def headline(self) -> Estimate | None:
        """The win rate for pairs, else the mean score."""
        return self.win_rate or self.mean_score

    def to_json(self) -> dict[str, Any]:
        if self.wins is None:
            figures = as_json("mean_score", self.mean_score, "ci")
        else:
            figures = as_json("win_rate", self.win_rate, "ci") | as_json("mean_score", self.mean_score)
            figures |= {"wins": self.wins, "ties": self.ties, "losses": self.losses}
        if self.unsupported_rows is not None:
            figures |= as_json("token_f1", self.token_f1) | as_json("exact_match", self.exact_match)
            figures["unsupported_rows"] = self.unsupported_rows
        criteria = {name: as_json("mean_score", each, "ci") for name, each in self.criteria.items()}
        return figures | {"scored": self.scored, "total": self.total, "criteria": criteria}


@dataclass(frozen=True)
class FailureGroup:
    cause: str
    count: int
    example: str
    """The error of the first of `ids`."""
    ids: tuple[str, ...]


@dataclass(frozen=True)
class Summary:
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
    calls: int
    input_tokens: int
    output_tokens: int
    cost: float | None
    """In US dollars; None if that of any paid row is unknown."""
    models: dict[str, ModelSummary]
    """Best first."""
    failures: tuple[FailureGroup, ...]
    """Commonest first."""
    bias: Bias | None
    winners: dict[str, int] | None = None
    """Pairwise: the rows that went to `A`, `B` and `tie`."""
    leaderboard: Leaderboard | None = None
    token_f1: Estimate | None = None
    exact_match: Estimate | None = None
    unsupported_rows: int | None = None

    def to_json(self) -> dict[str, Any]:
        return {field.name: getattr(self, field.name) for field in fields(self)} | {
            "kind": self.kind.value,
            "models": {name: model.to_json() for name, model in self.models.items()},
            "failures": [asdict(group) | {"ids": list(group.ids)} for group in self.failures],
            "bias": self.bias and self.bias.to_json(),
            "leaderboard": self.leaderboard and self.leaderboard.to_json(),
            **as_json("token_f1", self.token_f1),
            **as_json("exact_match", self.exact_match),
        }


def summarise(judged: JudgedRun) -> Summary:
    run, rows = judged.run, judged.rows
    ok, tasks = rows["ok"].to_numpy(bool), rows["task_hash"].to_numpy()
    results, field = outcomes(judged), entrants(judged)
    skipped, pending = ((rows["cause"] == cause).to_numpy(bool) for cause in (SKIPPED, PENDING))
    failed = ~(ok | skipped | pending)
    costs = rows["cost"].to_numpy(float)[rows["calls"].to_numpy() > 0]
    extras: dict[str, Any] = {}
    if run.kind is Kind.PAIRWISE:
        games = ok & field.counted
        extras["winners"] = {name: int((results == share).sum()) for name, share in POINTS.items()}
        extras["leaderboard"] = leaderboard(field.names, field.codes[:, games], results[games], tasks[games])
    if run.kind is Kind.REFERENCE:
        extras = {name: mean(rows[name].to_numpy(float)[ok], tasks[ok]) for name in ("token_f1", "exact_match")}
        extras["unsupported_rows"] = int((rows["unsupported_count"].to_numpy(float)[ok] > 0).sum())
    return Summary(
        run_id=run.id,
        kind=run.kind,
        judge=run.judge.label,
        rows=len(rows),
        ok=int(ok.sum()),
        failed=int(failed.sum()),
        skipped=int(skipped.sum()),
        pending=int(pending.sum()),
        reused=int(rows["reused"].sum()),
        calls=int(rows["calls"].sum()),
        input_tokens=int(rows["input_tokens"].sum()),
        output_tokens=int(rows["output_tokens"].sum()),
        cost=None if np.isnan(costs).any() else float(costs.sum()),
        models=_models(judged, field, results),
        failures=_failures(rows.loc[failed, ["id", "cause", "error"]]) if failed.any() else (),
        bias=measure_bias(judged, field.names),
        **extras,
    )


def _models(judged: JudgedRun, field: Entrants, results: Floats) -> dict[str, ModelSummary]:
    run, rows, size = judged.run, judged.rows, len(field.names)
    scored = rows["ok"].to_numpy(bool) & field.counted
    codes = field.codes[:, scored].ravel()
    clusters = Clusters(np.tile(rows["task_hash"].to_numpy()[scored], len(field.codes)), codes, size)

    def column(name: str) -> Floats:
        return np.concatenate([rows[name + side].to_numpy(float)[scored] for side in run.kind.sides])

    def count(flags: np.ndarray) -> list[int]:
        return list(np.bincount(codes[flags], minlength=size).tolist())

    criteria = {
        each.name: clusters.means((column(f"{each.key}_score") - each.low) / (each.high - each.low))
        for each in run.judge.criteria
    }
    figures: dict[str, list[Any]] = {
        "scored": clusters.counts.tolist(),
        "total": np.bincount(field.codes[:, field.counted].ravel(), minlength=size).tolist(),
        "mean_score": clusters.means(column("overall_score")),
        "criteria": [{name: means[code] for name, means in criteria.items() if means[code]} for code in range(size)],
    }
    if run.kind is Kind.PAIRWISE:
        shares = field.shares(results[scored]).ravel()
        figures["win_rate"] = clusters.means(shares)
        figures |= {"wins": count(shares == 1), "ties": count(shares == 0.5), "losses": count(shares == 0)}
    if run.kind is Kind.REFERENCE:
        figures |= {name: clusters.means(column(name)) for name in ("token_f1", "exact_match")}
        figures["unsupported_rows"] = count(column("unsupported_count") > 0)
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
