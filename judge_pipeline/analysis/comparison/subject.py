"""Which side of a pairwise run is under test."""

from dataclasses import dataclass

import numpy as np
import pandas as pd

from judge_pipeline.analysis.stats.paired import Ints, Mask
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
    """`old` and `new` are the matched rows. Arrays here have two lines, for the candidate's A and B."""
    codes, index = pd.factorize(pd.concat([rows[f"model_{side}"] for rows in (old, new) for side in "ab"]))
    names: list[str] = index.tolist()
    old_models, new_models = codes.reshape(2, 2, len(new))
    old_outputs, new_outputs = (rows[["output_hash_a", "output_hash_b"]].to_numpy().T for rows in (old, new))

    by_name, by_output = _crossed(old_models, new_models), _crossed(old_outputs, new_outputs)
    lean = np.where(by_name != 0, by_name, by_output)
    # A row that shows nothing either way follows the rest of the file.
    swapped = np.where(lean != 0, lean > 0, (lean > 0).sum() > (lean < 0).sum())
    old_models, old_outputs = (np.where(swapped, each[::-1], each) for each in (old_models, old_outputs))

    # A new task changes both outputs, so such rows are heeded only when the others show nothing.
    same_task = old["task_hash"].to_numpy() == new["task_hash"].to_numpy()
    signs = ((old_outputs != new_outputs) & same_task, old_outputs != new_outputs, old_models != new_models)
    changed = next((sign for sign in signs if sign.any()), signs[0])
    by_model = asked in names if asked else changed[0].any() and changed[1].any()
    asked = asked or _changed_side(changed, new_models, names)
    if by_model:
        plays = new_models == names.index(asked)
        plays = np.where(plays.any(axis=0), plays, old_models == names.index(asked))
        if plays.all(axis=0).any():
            raise UserError(f"'{asked}' is on both sides of a row. Pass --subject A or --subject B.")
    elif asked.upper() in ("A", "B") or new.empty:
        plays = np.array([[asked.upper() == side] for side in "AB"]).repeat(len(new), axis=1)
    else:
        models = "".join(f", {name}" for name in names[:_NAMES_SHOWN] if name)
        raise UserError(f"The subject '{asked}' is in no row of both runs. Pass --subject with one of: A, B{models}.")

    present = plays[0] | plays[1]
    notes = {
        f"A and B are swapped in {swapped.sum():,} rows. Each side is compared with itself.": swapped.any(),
        f"{(~present).sum():,} rows in which the subject does not play are left out.": not present.all(),
        "Neither side's outputs changed, so any difference comes from the judge.": len(new) and not signs[1].any(),
        "The opponent's outputs changed, and its gains count as the subject's losses.": (signs[0] & plays[::-1]).any(),
    }
    side = "side A" if not plays[1].any() else "sides A and B" if plays[0].any() else "side B"
    playing = [names[code] for code in pd.unique(new_models[plays])]
    label = f"{side} ({playing[0]})" if len(playing) == 1 and playing[0] else side
    return Subject(label, present, plays[0] ^ swapped, plays[0], tuple(note for note, due in notes.items() if due))


def _crossed(old: Ints, new: Ints) -> Ints:
    """For each row, how many more values agree across the columns than within them."""
    return np.asarray((old[::-1] == new).sum(axis=0) - (old == new).sum(axis=0))


def _changed_side(changed: Mask, models: Ints, names: list[str]) -> str:
    """When both columns changed, the subject is clear only if one model takes turns in them."""
    if not (changed[0].any() and changed[1].any()):
        return "B" if changed[1].any() else "A"
    model, *others = np.unique(models[changed]).tolist()
    if others or not names[model] or changed.all(axis=0).any():
        raise UserError(
            "The outputs of both sides changed between the runs, so it is unclear which is under test. "
            "Pass --subject A, --subject B or --subject MODEL."
        )
    return names[int(model)]
