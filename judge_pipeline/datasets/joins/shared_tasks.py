"""The tasks that models were set, where neither `--questions` nor `--against` says so."""

import pandas as pd

from judge_pipeline.datasets.cases import Kind
from judge_pipeline.datasets.joins.roll import Roll
from judge_pipeline.datasets.text import id_key


def roll_of(facts: pd.DataFrame, kind: Kind, has_ids: bool) -> Roll:
    """A model was set the same tasks as the one that answered the most, if most of its own are among that one's.

    Models that each have their own tasks, as in a log of traffic, owe each other nothing.
    """
    roll, columns = Roll(), ["model_a", "model_b"][: len(kind.sides)]
    if all(facts[column].nunique() == 1 for column in columns):
        return roll
    facts = facts[(facts["problem"] == "") | (facts["model_a"] != "")]
    by_id = has_ids and facts["id"].duplicated().any()
    rows = facts[["id", "must_pass", "problem"]].assign(task=facts["id"].map(id_key) if by_id else facts["task_hash"])
    outputs = pd.concat(rows.assign(model=facts[column]) for column in columns)
    answers = outputs.drop_duplicates(["model", "task"])
    if answers.empty or len(answers) == answers["model"].nunique() * answers["task"].nunique():
        return roll
    widest = answers["task"][answers["model"] == answers["model"].value_counts().idxmax()]
    share = answers["task"].isin(widest).groupby(answers["model"]).mean()
    alike = outputs[outputs["model"].isin(share.index[share > 0.5])].sort_index(kind="stable")
    values = (alike[name].tolist() for name in ("id", "must_pass", "problem", "task", "model"))
    for position, row_id, must_pass, problem, task, model in zip(alike.index.tolist(), *values, strict=True):
        if not problem:
            roll.ask(task, row_id if has_ids else f"row {position + 1}", must_pass)
        roll.answer(task, [model], must_pass)
    return roll
