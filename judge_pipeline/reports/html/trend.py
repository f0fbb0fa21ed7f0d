"""A run's score beside those of the runs before it."""

import math
from collections.abc import Sequence
from dataclasses import dataclass, replace
from itertools import takewhile

import numpy as np

from judge_pipeline.analysis.comparison.records import Conclusion
from judge_pipeline.analysis.summary.entrants import entrants
from judge_pipeline.datasets.cases import Kind
from judge_pipeline.reports.contents import Report
from judge_pipeline.reports.html.charts import Axis, value_axis
from judge_pipeline.reports.paired import Paired
from judge_pipeline.reports.sections.wording import counted
from judge_pipeline.store import tables
from judge_pipeline.store.records import Run
from judge_pipeline.store.store import Store

MOST_RUNS = 30
MOST_LABELS = 5
LABEL_ROOM = 50
"""Characters, for all the labels under a chart on a phone."""


@dataclass(frozen=True)
class Trend:
    title: str
    runs: list[Run]
    """Each with the score that is drawn."""
    labels: list[str]
    """Empty where there is no room for one."""
    axis: Axis
    note: str


def trend(report: Report, paired: Paired, store: Store) -> Trend | None:
    """Up to this run. Scores from another judge would pass for a change in the outputs, so they stay out."""
    run = report.run
    if report.comparison:
        run = replace(run, regressed=report.verdict.conclusion == Conclusion.REGRESSION)
    earlier = [
        each for each in store.runs.all(run.experiment) if each.id != run.id and each.created_at <= run.created_at
    ]
    scored = [each for each in (*earlier, run) if each.score is not None]
    alike = [
        each for each in scored if each.kind is run.kind and not each.judge.differences(run.judge).keys() - {"endpoint"}
    ]
    runs, measure = alike[-MOST_RUNS:], "Mean score"
    left_out = {"judged another way": len(scored) - len(alike)}
    if run.kind is Kind.PAIRWISE:
        model = _followed(report, paired)
        rates = [replace(each, score=_win_rate(model, each, report, store)) for each in runs]
        runs, measure = [each for each in rates if each.score is not None], f"Win rate of {model}"
        left_out[f"without a win rate of {model}"] = len(rates) - len(runs)
    if len(runs) < 2:
        return None
    scores = [each.score for each in runs if each.score is not None]
    note = " and ".join(f"{counted(count, 'run')} {why}" for why, count in left_out.items() if count)
    return Trend(
        title=f"{measure} over the experiment",
        runs=runs,
        labels=_labels([each.name for each in runs]),
        axis=value_axis(max(min(scores) - 0.02, 0), min(max(scores) + 0.02, 1)),
        note=note and f"Left out: {note}.",
    )


def _followed(report: Report, paired: Paired) -> str:
    """The model under test. Where nothing says which that is, the one that is most often on side A."""
    field, subject = entrants(paired.judged), report.options.subject or ""
    if paired.pairing and paired.pairing.is_a is not None and len(paired.pairing.is_a):
        codes = field.codes[:, np.searchsorted(paired.judged.rows["position"], paired.pairing.new["position"])]
        playing = np.where(paired.pairing.is_a, codes[0], codes[1])
    elif subject in field.names:
        return subject
    else:
        playing = field.codes[1 if subject.upper() == "B" else 0]
    return field.names[np.bincount(playing).argmax()]


def _win_rate(model: str, run: Run, report: Report, store: Store) -> float | None:
    """Where the model had another name, it is known by its one opponent."""
    if run.id == report.run.id:
        own = report.summary.models[model].win_rate if model in report.summary.models else None
        return own.value if own else None
    figures = store.frames.load(tables.summaries, run.id)
    rates = figures[figures["metric"] == "win_rate"].set_index("model")["value"].dropna().to_dict()
    if model in rates:
        return float(rates[model])
    opponents = report.summary.models.keys() - {model}
    if len(rates) == 2 and len(opponents) == 1 and opponents <= rates.keys():
        return 1 - float(rates[opponents.pop()])
    return None


def _labels(names: Sequence[str]) -> list[str]:
    """The last run's, and every so many before it. Long names lose first what they all start with."""
    every = math.ceil(len(names) / MOST_LABELS)
    width = LABEL_ROOM // math.ceil(len(names) / every)
    shared = len(list(takewhile(lambda letters: len(set(letters)) == 1, zip(*names, strict=False))))
    labels = []
    for index, name in enumerate(names):
        if len(name) > width:
            start = min(shared, len(name) - width + 1)
            name = f"…{name[start:]}" if start else name
        if len(name) > width:
            name = f"{name[: width // 3]}…{name[width // 3 - width + 1 :]}"
        labels.append("" if (len(names) - 1 - index) % every else name)
    return labels
