"""Which row of the candidate is which row of the baseline."""

from collections.abc import Iterator

import numpy as np
import pandas as pd

from judge_pipeline.analysis.stats.paired import Ints
from judge_pipeline.store.records import JudgedRun


def by_id(baseline: JudgedRun, candidate: JudgedRun) -> bool:
    return "id" in baseline.run.columns and "id" in candidate.run.columns


def text_columns(baseline: JudgedRun, candidate: JudgedRun) -> list[str]:
    """The hashes that tell whether a row's text changed. Only `content_hash` covers its context and references."""
    columns = ["task_hash", *(f"output_hash{side}" for side in candidate.run.kind.sides), "content_hash"]
    return [column for column in columns if column in baseline.rows and column in candidate.rows]


def match(baseline: JudgedRun, candidate: JudgedRun) -> tuple[Ints, Ints]:
    """The indexes of the matching rows in each run, in the baseline's order.

    Keys are tried from the strictest to the loosest, each on the rows that are still free. A key holds one
    integer for each of the baseline's rows and then each of the candidate's.
    """
    split = len(baseline.rows)
    partner = np.full(split + len(candidate.rows), -1)
    for key in _keys(baseline, candidate):
        free = np.flatnonzero((partner < 0) & (key >= 0))
        old, new = free[free < split], free[free >= split]
        found = pd.Index(_numbered(key[new], len(key))).get_indexer(pd.Index(_numbered(key[old], len(key))))
        old, new = old[found >= 0], new[found[found >= 0]]
        partner[old], partner[new] = new, old
        if (partner[:split] >= 0).all() or (partner[split:] >= 0).all():
            break
    matched = np.flatnonzero(partner[:split] >= 0)
    return matched, partner[matched] - split


def _keys(baseline: JudgedRun, candidate: JudgedRun) -> Iterator[Ints]:
    """A row is known by its id and task together, then by its task (renumbered), then by its id (edited)."""

    def codes(*columns: str) -> Ints:
        """One line of codes for each column, in which equal values have equal codes."""
        values = pd.concat([run.rows[column] for column in columns for run in (baseline, candidate)])
        return np.reshape(pd.factorize(values)[0].astype(np.int64), (len(columns), len(values) // len(columns)))

    split, sides = len(baseline.rows), candidate.run.kind.sides
    task = codes("task_hash")[0]
    identities = [task]
    if by_id(baseline, candidate):
        ids = codes("id")[0]
        identities = [_combined(ids, task), task, ids]
    # Sorting the sides makes a key blind to swapped columns.
    models = np.sort(codes(*(f"model{side}" for side in sides)), axis=0)

    def repeats(key: Ints) -> bool:
        return any(np.bincount(half).max(initial=0) > 1 for half in np.split(key, [split]))

    if len(identities) > 1 and repeats(_combined(task, *models)):
        # Renumbered samples of one task would otherwise pair with their neighbours.
        text = [codes(column)[0] for column in text_columns(baseline, candidate)]
        unchanged = _combined(task, *models, *codes("category"), *text)
        has_columns = "columns_hash" in baseline.rows and "columns_hash" in candidate.rows
        for key in [_combined(unchanged, *codes("columns_hash")), unchanged] if has_columns else [unchanged]:
            yield from (_combined(key, ids), key)
    for identity in identities:
        exact = _combined(identity, *models)
        if repeats(exact):
            outputs = codes(*(f"output_hash{side}" for side in sides))
            in_category = _combined(exact, *codes("category"))
            yield _combined(in_category, *np.sort(outputs, axis=0))
            if len(sides) > 1:
                yield from (_combined(in_category, output) for output in outputs)
            yield in_category
        yield exact
    for identity in identities:
        yield _renamed(identity, _combined(identity, *models), split)


def _renamed(identity: Ints, exact: Ints, split: int) -> Ints:
    """The identity where it lost one model and gained one, and -1 elsewhere."""
    old, new = np.split(exact, [split])
    alone = np.concatenate([~np.isin(old, new), ~np.isin(new, old)])
    identity_of = np.zeros(len(exact), dtype=np.int64)
    identity_of[exact] = identity
    lost, gained = (
        np.bincount(identity_of[pd.unique(models[mask])], minlength=len(exact))
        for models, mask in ((old, alone[:split]), (new, alone[split:]))
    )
    return np.where(alone & (lost[identity] == 1) & (gained[identity] == 1), identity, -1)


def _combined(key: Ints, *others: Ints) -> Ints:
    for other in others:
        if other.any():
            key = pd.factorize(key * (other.max() + 1) + other)[0]
    return key


def _numbered(key: Ints, limit: int) -> Ints:
    """Repeats of a key made distinct, so that they match in the order of the file."""
    if np.bincount(key).max(initial=0) <= 1:
        return key
    return key + limit * pd.Series(key).groupby(key).cumcount().to_numpy(np.int64)
