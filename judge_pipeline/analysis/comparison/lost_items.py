"""The rubric items that the baseline earned and the candidate did not."""

from typing import Any

import numpy as np
import orjson

from judge_pipeline.analysis.comparison.pairing import Pairing
from judge_pipeline.analysis.comparison.records import LostItem


def lost_items(pairing: Pairing) -> list[LostItem]:
    """Costliest first. An item is known by the hash of its text, so one that was edited is not compared."""
    lost = []
    for metric, (old, new) in pairing.items.items():
        rows = np.flatnonzero(pairing.changed & ((old != new) & (old != "") & (new != "")).to_numpy())
        columns = (each.take(rows).tolist() for each in (pairing.new["id"], pairing.new_model, old, new))
        for row_id, model, before, after in zip(*columns, strict=True):
            for item in _lost(orjson.loads(before), orjson.loads(after)):
                lost.append(LostItem(row_id, model, metric.name, item["item"], item["points"]))
    return sorted(lost, key=lambda each: -abs(each.points))


def _lost(before: list[dict[str, Any]], after: list[dict[str, Any]]) -> list[dict[str, Any]]:
    """An item with negative points is lost by being met."""
    was_met = {item["hash"]: item["met"] for item in before}
    flipped = [item for item in after if was_met.get(item["hash"], item["met"]) != item["met"]]
    return [item for item in flipped if item["points"] and item["met"] == (item["points"] < 0)]
