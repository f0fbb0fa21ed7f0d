"""Where the marks of each chart go, in percent of its width and height. The template draws them."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from judge_pipeline.datasets.cases import Kind
from judge_pipeline.reports.sections.blocks import Plot
from judge_pipeline.store.records import JudgedRun

BINS = 10
STEPS = (0.01, 0.02, 0.05, 0.1, 0.2, 0.25, 0.5)


@dataclass(frozen=True)
class Axis:
    low: float
    high: float
    ticks: Sequence[float] = ()

    def at(self, value: float) -> str:
        return f"{100 * min(max((value - self.low) / (self.high - self.low), 0), 1):.2f}%"

    def down(self, value: float) -> str:
        """From the top, as SVG counts."""
        return self.at(self.high + self.low - value)


@dataclass(frozen=True)
class Histogram:
    title: str
    shares: dict[str, list[float]]
    """For each series, the share of its rows in each tenth of the scale."""
    axis: Axis


def plot_axis(plot: Plot) -> Axis:
    if plot.span:
        return Axis(*plot.span)
    origin = plot.origin or 0
    ends = [end for mark in plot.marks if mark for end in (mark.value, *(mark.ci or ()))]
    reach = max((abs(end - origin) for end in ends), default=0) or 0.1
    unit = 10 ** np.floor(np.log10(reach)) / 2
    reach = float(np.ceil(reach / unit) * unit)
    return Axis(origin - reach, origin + reach)


def histograms(baseline: JudgedRun | None, candidate: JudgedRun) -> list[Histogram]:
    """All on one axis. Pairwise runs get one each, since a system need not stay on the same side."""
    found: dict[str, dict[str, list[float]]] = {}
    for name, judged in {"baseline": baseline, "this run": candidate}.items():
        if not judged or not judged.rows["ok"].any():
            continue
        if judged.run.kind is Kind.PAIRWISE:
            found[f"Scores: {name}"] = {"side A": _shares(judged, "_a"), "side B": _shares(judged, "_b")}
        else:
            found.setdefault("Overall scores", {})[name] = _shares(judged, "")
    highest = max((max(shares) for series in found.values() for shares in series.values()), default=1)
    return [Histogram(title, series, value_axis(0, highest)) for title, series in found.items()]


def _shares(judged: JudgedRun, side: str) -> list[float]:
    scores = judged.rows[f"overall_score{side}"].dropna().to_numpy(float)
    bins = (scores * BINS + 1e-9).astype(int).clip(0, BINS - 1)
    return list((np.bincount(bins, minlength=BINS) / max(len(scores), 1)).tolist())


def value_axis(low: float, high: float) -> Axis:
    step = next(step for step in STEPS if high - low <= 4 * step)
    ticks = [index * step for index in range(int(low / step + 1e-9), int(np.ceil(high / step - 1e-9)) + 1)]
    return Axis(ticks[0], ticks[-1], ticks)
