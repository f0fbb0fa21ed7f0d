"""Reading the rows of database 0001 and checkpoint 1, which held one record for a whole row of a run.

Nothing here may follow later changes to the scorers: it says what those files meant when they were written.
"""

import hashlib
import json
from collections.abc import Mapping
from typing import Any

from judge_pipeline.judges.questions import Judgment, Usage

SWAPPED = " With A and B swapped: "
LEADS = {"A": 1, "tie": 0, "B": -1}
DERIVED_WARNINGS = ("empty output", "the verdict depends on the order")


def digests(judge: Mapping[str, Any]) -> list[str]:
    """The digest of each question that this judge was asked about a row."""
    defaults = [("low", 1), ("high", 10), ("anchors", {})]
    criteria = [
        {name: value for name, value in criterion.items() if name != "weight" and (name, value) not in defaults}
        for criterion in judge["criteria"]
    ]
    same = ("provider", "model", "endpoint", "temperature", "max_tokens", "prompt_version")
    asked = {name: judge[name] for name in same} | {"criteria": criteria}
    if judge["instructions"]:
        asked["instructions"] = judge["instructions"]
    orders = [{"order": "original"}, {"order": "swapped"}] if judge["mitigate_bias"] else [{}]
    return [hashlib.sha256(json.dumps(asked | order, sort_keys=True).encode()).hexdigest()[:16] for order in orders]


def judgments_in(row: Mapping[Any, Any], asked: list[str]) -> list[Judgment]:
    """A row's judgments or its failure, given the `digests` of its judge. The first bears what the row took."""
    key, usage = row["content_hash"] + asked[0], Usage(*(row[name] for name in Usage._fields))
    if row["cause"]:
        return [Judgment(key, {}, cause=row["cause"], error=row["error"], usage=usage)]
    model = row.get("answered_by", "")
    *explanations, claims = json.loads(row["explanations"])
    answer = {"scores": json.loads(row["scores"]), "explanations": explanations, "claims": claims}
    warnings = "; ".join(each for each in row["warnings"].split("; ") if each not in DERIVED_WARNINGS)
    if len(asked) == 1:
        return [Judgment(key, answer, model, warnings, usage=usage)]
    halves = [text.partition(SWAPPED) for text in explanations]
    original = answer | {"lead": LEADS[row["winner_original"]], "explanations": [half[0] for half in halves]}
    swapped = answer | {"lead": LEADS[row["winner_swapped"]], "explanations": [half[2] for half in halves]}
    return [
        Judgment(key, original, model, warnings, usage=usage),
        Judgment(row["content_hash"] + asked[1], swapped, model),
    ]
