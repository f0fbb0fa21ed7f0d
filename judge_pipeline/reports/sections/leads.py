"""Where a drop is concentrated, among the dataset's other columns and simple facts of its rows."""

import re
from collections import defaultdict

import numpy as np
import pandas as pd

from judge_pipeline.analysis.comparison.leads import Lead, find_leads
from judge_pipeline.analysis.comparison.pairing import Pairing
from judge_pipeline.analysis.stats.intervals import Floats
from judge_pipeline.analysis.stats.paired import MIN_TASKS, Mask
from judge_pipeline.engine.texts import RowText, RunTexts
from judge_pipeline.reports.sections.blocks import Section, Text, Tone
from judge_pipeline.reports.sections.filters import LEAD
from judge_pipeline.reports.sections.wording import CHANGE, counted

MOST_COLUMNS = 50
FAILED_CALL = re.compile(
    r"\[tool result[ \d]*\] (?:[\w.-]+: )?\W{0,3}(?:\w*error|\w*exception|traceback|failed)\b(?!\W+(?:null|false)\b)"
    r'|"is_error": true|"status": "(?:error|failed)"',
    re.IGNORECASE,
)
CAVEAT = "These stood out among all the columns and row facts that were searched. They are leads, and never gate."


def search(pairing: Pairing, texts: RunTexts) -> list[Lead]:
    """Each lead's members are among the pairing's usable rows. Without the text, only what is stored is searched."""
    if (pairing.overall.change < 0).sum() < MIN_TASKS:
        return []
    usable = pairing.usable
    old, new = pairing.old[usable], pairing.new[usable]
    sides = np.zeros(len(new), int) if pairing.is_a is None else np.where(pairing.is_a[usable], 0, 1)
    columns, facts, measures = _from_text(texts, new["position"].tolist(), sides)
    columns |= {name: values[usable] for name, values in ({"model": pairing.new_model} | pairing.groupings).items()}
    lengths = new["length"].to_numpy() if pairing.is_a is None else np.where(sides, new["length_b"], new["length_a"])
    facts["an empty output"], measures["output length"] = lengths == 0, lengths.astype(float)
    if pairing.is_a is None:
        before = old["length"].to_numpy()
        facts["an output under half its old length"] = 2 * lengths < before
        facts["an output over twice its old length"] = lengths > 2 * before
    return find_leads(pairing.overall.change[usable], pairing.task[usable], columns, facts, measures)


def leads_section(leads: list[Lead]) -> Section | None:
    return Section("Where it fell", [*map(_sentence, leads), Text(CAVEAT, Tone.QUIET)]) if leads else None


def _sentence(lead: Lead) -> Text:
    rows = counted(int(lead.members.sum()), "row")
    text = f"{rows} with {lead.name} changed by {lead.change:{CHANGE}}, and the rest by {lead.other_change:{CHANGE}}."
    also = " and ".join(f"{share:.0%} have {name}" for name, share in lead.also)
    return Text(f"{text} Of these, {also}." if also else text, rows=(LEAD, lead.name))


def _from_text(
    texts: RunTexts, positions: list[int], sides: np.ndarray
) -> tuple[dict[str, "pd.Series[str]"], dict[str, Mask], dict[str, Floats]]:
    """Columns, facts and lengths. Nothing unless every row's text is found: those without would pass for a group."""
    places, count = {position: place for place, position in enumerate(positions)}, len(positions)
    values: dict[str, list[str]] = defaultdict(lambda: [""] * count)
    facts: dict[str, Mask] = defaultdict(lambda: np.zeros(count, bool))
    lengths = np.empty((2, count))
    for position, text in texts.read(positions):
        place = places.pop(position)
        lengths[:, place] = len(text.task), len(text.context) or np.nan
        for name, value in text.unused.items():
            if name in values or len(values) < MOST_COLUMNS:
                values[name][place] = value
        for name, holds in _facts(text, text.outputs[sides[place]]).items():
            facts[name][place] = holds
    if places:
        return {}, {}, {}
    columns = {name: pd.Series(each, dtype="str") for name, each in values.items()}
    return columns, dict(facts), {"task length": lengths[0], "context length": lengths[1]}


def _facts(text: RowText, output: str) -> dict[str, bool]:
    return {
        "an empty context": not text.context,
        "a failed tool call": "[tool result" in output and FAILED_CALL.search(output) is not None,
        "a refusal": "[refusal]" in output,
    }
