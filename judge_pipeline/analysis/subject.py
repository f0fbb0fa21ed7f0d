"""Which side of a pairwise run is under test."""

from dataclasses import dataclass

import numpy as np
import pandas as pd

from judge_pipeline.analysis.paired_statistics import Mask
from judge_pipeline.errors import UserError

_NAMES_SHOWN = 6


@dataclass(frozen=True)
class Subject:
    """Each mask has one value for each matched row."""

    label: str
    present: Mask
    """A named model need not play in every row."""
    was_a: Mask
    is_a: Mask
    notes: tuple[str, ...]


def find_subject(old: pd.DataFrame, new: pd.DataFrame, asked: str | None) -> Subject:
    """`old` and `new` are the matched rows of the baseline and the candidate, side by side."""
    names = pd.concat([rows[f"model_{side}"] for rows in (old, new) for side in "ab"])
    codes, known = pd.factorize(names)
    old_models, new_models = codes.reshape(2, 2, -1)
    old_outputs, new_outputs = (rows[["output_hash_a", "output_hash_b"]].to_numpy().T for rows in (old, new))

    by_name = (old_models[::-1] == new_models).sum(axis=0) - (old_models == new_models).sum(axis=0)
    by_output = (old_outputs[::-1] == new_outputs).sum(axis=0) - (old_outputs == new_outputs).sum(axis=0)
    lean = np.where(by_name != 0, by_name, by_output)
    # A row that shows nothing either way follows the rest of the file.
    swapped = np.where(lean != 0, lean > 0, (lean > 0).sum() > (lean < 0).sum())
    old_models, old_outputs = (np.where(swapped, each[::-1], each) for each in (old_models, old_outputs))
    notes = [f"A and B are swapped in {swapped.sum():,} rows; each side is compared with itself."] * bool(swapped.any())

    if not asked:
        edited = old["task_hash"].to_numpy() != new["task_hash"].to_numpy()
        changed = old_outputs != new_outputs
        # A new task changes both outputs, so such rows are the last resort.
        signs = (changed & ~edited, changed, old_models != new_models)
        changed = next((sign for sign in signs if sign.any()), changed)
        if changed.any(axis=1).all():
            asked = _only_model(changed, new_models, known)
        elif len(new) and not changed.any():
            notes.append("Neither side's outputs changed, so any difference comes from the judge.")
        plays = np.array([[not changed[1].any()], [changed[1].any()]]).repeat(len(new), axis=1)
    if asked and asked in known:
        plays = new_models == known.get_loc(asked)
        plays = np.where(plays.any(axis=0), plays, old_models == known.get_loc(asked))
        if plays.all(axis=0).any():
            raise UserError(f"'{asked}' is on both sides of a row. Pass --subject A or --subject B.")
    elif asked:
        if asked.upper() not in ("A", "B") and len(new):
            models = "".join(f", {name}" for name in known[:_NAMES_SHOWN] if name)
            raise UserError(f"The subject '{asked}' is in neither run. Pass --subject with one of: A, B{models}.")
        plays = np.array([[asked.upper() != "B"], [asked.upper() == "B"]]).repeat(len(new), axis=1)

    side = "side B" if not plays[0].any() and len(new) else "sides A and B" if plays[1].any() else "side A"
    playing = [name for name in known[pd.unique(new_models[plays])] if name]
    label = f"{side} ({playing[0]})" if len(playing) == 1 else side
    return Subject(label, plays.any(axis=0), plays[0] ^ swapped, plays[0], tuple(notes))


def _only_model(changed: Mask, models: np.ndarray, known: pd.Index) -> str:
    """Both columns changed, which is clear only if one model takes turns in them."""
    names = known[np.unique(models[changed])]
    if len(names) > 1 or not names[0] or changed.all(axis=0).any():
        raise UserError(
            "The outputs of both sides changed between the runs, so it is unclear which is under test. "
            "Pass --subject A, --subject B or --subject MODEL."
        )
    return str(names[0])
