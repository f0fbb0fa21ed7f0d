"""Every row of a run, and those that only its baseline has, with the filters that select among them."""

from collections import defaultdict
from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
import pandas as pd

from judge_pipeline.analysis.comparison.leads import Lead
from judge_pipeline.analysis.comparison.pairing import Pairing
from judge_pipeline.analysis.comparison.slices import cuts
from judge_pipeline.analysis.comparison.wording import UNNAMED
from judge_pipeline.analysis.gate.hard_gates import missed_must_pass
from judge_pipeline.analysis.stats.paired import Ints
from judge_pipeline.analysis.summary.entrants import entrants
from judge_pipeline.analysis.tags import tag_columns
from judge_pipeline.reports.contents import Report
from judge_pipeline.reports.paired import Paired
from judge_pipeline.reports.sections.filters import BETTER_ON, DISAGREES, LEAD, MODEL, SHOW, WORSE_ON
from judge_pipeline.store.records import PENDING, SKIPPED, JudgedRun

NOWHERE = -1
Filters = dict[str, dict[str, Ints]]
"""By name and then by value, the rows that it selects."""


@dataclass(frozen=True)
class Rows:
    """The run's rows in the file's order, and then the removed ones. Each array has one entry a row."""

    columns: pd.DataFrame
    """What the table shows, under its headings."""
    position: Ints
    """In the run's file, or `NOWHERE`."""
    baseline_position: Ints
    order: Ints
    """The rows' numbers, worst first."""
    filters: Filters


def gather_rows(report: Report, paired: Paired, leads: Sequence[Lead]) -> Rows:
    judged, pairing, own = paired.judged, paired.pairing, len(paired.judged.rows)
    every = pd.concat([judged.rows, pairing.removed], ignore_index=True) if pairing else judged.rows
    position, baseline_position = np.full((2, len(every)), NOWHERE)
    position[:own] = judged.rows["position"]
    sides = judged.run.kind.sides
    labels = {"id": "id", **{f"model{side}": _sided("model", side) for side in sides}, "category": "category"}
    columns = pd.DataFrame(
        {title: every[name] for name, title in labels.items() if (every[name] != "").any() or name == "id"}
    )

    filters: Filters = defaultdict(dict, {SHOW: {}})
    _add_groupings(filters, every, judged)
    if pairing:
        places = _places(judged, pairing.new["position"])
        baseline_position[places], baseline_position[own:] = pairing.old["position"], pairing.removed["position"]
        columns = columns.join(_changes(judged, pairing, places))
        _add_comparison(filters, judged, pairing, places)
        filters[LEAD] |= {lead.name: places[pairing.usable][lead.members] for lead in leads}
        worst = columns["change"]
    else:
        scores = pd.DataFrame({_sided("score", side): every[f"overall_score{side}"] for side in sides})
        columns, worst = columns.join(scores), scores.min(axis=1)
    _add_faults(filters, report, judged)
    order = np.argsort(worst.round(9).to_numpy(float), kind="stable")
    return Rows(columns, position, baseline_position, order, filters)


def _sided(name: str, side: str) -> str:
    return name + side.replace("_", " ").upper()


def _places(judged: JudgedRun, positions: "Sequence[int] | pd.Series[int]") -> Ints:
    return np.asarray(np.searchsorted(judged.rows["position"], np.asarray(positions, int)))


def _changes(judged: JudgedRun, pairing: Pairing, places: Ints) -> pd.DataFrame:
    """The measure of the paired, added and removed rows."""
    measure = pairing.overall
    change = np.where(measure.known, measure.change, np.nan)
    parts = [
        pd.DataFrame({"before": measure.before, "after": measure.after, "change": change}, index=places),
        pd.DataFrame({"after": pairing.added["measure"].to_numpy()}, _places(judged, pairing.added["position"])),
    ]
    if pairing.is_a is None:
        removed = len(judged.rows) + np.arange(len(pairing.removed))
        parts.append(pd.DataFrame({"before": pairing.removed["overall_score"].to_numpy()}, removed))
        parts.append(pd.DataFrame({"after": judged.rows["overall_score"]}))  # those outside the baseline's sample
    found = pd.concat(parts)
    return found[~found.index.duplicated()]


def _add_groupings(filters: Filters, every: pd.DataFrame, judged: JudgedRun) -> None:
    field = entrants(judged)
    filters[MODEL] |= {name: np.flatnonzero((field.codes == code).any(axis=0)) for code, name in enumerate(field.names)}
    for name, values in ({"category": every["category"]} | tag_columns(every)).items():
        filters[name] |= _members(values.to_numpy())


def _members(values: np.ndarray) -> dict[str, Ints]:
    """The indexes at which each value stands."""
    return {
        str(value) or UNNAMED: np.asarray(rows) for value, rows in pd.Series(values).groupby(values).indices.items()
    }


def _add_comparison(filters: Filters, judged: JudgedRun, pairing: Pairing, places: Ints) -> None:
    """Each slice gets a filter that holds all the rows that it was measured on."""
    filters[SHOW] |= {
        "worse": places[pairing.overall.change < 0],
        "better": places[pairing.overall.change > 0],
        "added": _places(judged, pairing.added["position"]),
        "removed": len(judged.rows) + np.arange(len(pairing.removed)),
    }
    for cut in cuts(pairing):
        if cut.measure is pairing.overall:
            values = filters[cut.dimension]
            for name, rows in _members(np.array(cut.names, object)[cut.group]).items():
                values[name] = np.union1d(values.get(name, places[:0]), places[rows])
        else:
            filters[WORSE_ON][cut.names[0]] = places[cut.measure.change < 0]
            filters[BETTER_ON][cut.names[0]] = places[cut.measure.change > 0]


def _add_faults(filters: Filters, report: Report, judged: JudgedRun) -> None:
    rows, show = judged.rows, filters[SHOW]
    show["failed"] = np.flatnonzero(~rows["ok"] & ~rows["cause"].isin([SKIPPED, PENDING]))
    show["skipped"] = np.flatnonzero(rows["cause"] == SKIPPED)
    show["not yet judged"] = np.flatnonzero(rows["cause"] == PENDING)
    show["missed must_pass"] = np.flatnonzero(missed_must_pass(judged, report.options))
    if "winner_swapped" in rows:
        both = (rows["winner_original"] != "") & (rows["winner_swapped"] != "")
        show["order-dependent"] = np.flatnonzero(both & (rows["winner_original"] != rows["winner_swapped"]))
    if report.audit:
        show[DISAGREES] = _places(judged, [each.position for each in report.audit.disagreements])
