"""Putting into the store what only a checkpoint has, such as the last moments of a killed process."""

import secrets
from functools import reduce

from judge_pipeline.engine.checkpoint import Checkpoint
from judge_pipeline.judges.questions import Usage
from judge_pipeline.store.ledger import Line
from judge_pipeline.store.records import PENDING, Outcome, Run, Spending
from judge_pipeline.store.store import Store

CHUNK = 10_000


def recover(run: Run, checkpoint: Checkpoint, store: Store) -> None:
    """The judgments become reusable, and what they took is put down to their rows and to the run."""
    if not checkpoint.path.exists():
        return
    rows = store.frames.progress(run.id)
    position_of = rows[~rows["ok"]].drop_duplicates("content_hash").set_index("content_hash")["position"].to_dict()
    entries = [each for each in checkpoint.entries(rows["content_hash"]) if each.content_hash in position_of]
    spent = store.outcomes.unfinished(run.id)
    for start in range(0, len(entries), CHUNK):
        chunk = entries[start : start + CHUNK]
        stored = store.judgments.find([each.judgment.key for each in chunk], run.only_reuses)
        lost, outcomes = [], {}
        for _, content_hash, each in chunk:
            position = position_of[content_hash]
            if each.key not in stored and not (each.cause and position in spent):
                lost.append(each)
                spent[position] = spent.get(position, Usage()).plus(each.usage)
                outcomes[position] = Outcome(position, PENDING, "Not judged yet.", usage=spent[position])
        usage = reduce(Usage.plus, (each.usage for each in lost), Usage())
        line = Line(secrets.token_hex(16), run.id, spent=Spending(usage, usage.cost or 0), alive=False)
        store.ledger.save(line, lost, list(outcomes.values()))
