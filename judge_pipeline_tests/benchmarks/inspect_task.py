"""Run by `peers.py` in Inspect AI's own environment: grade the outputs in rows.jsonl, one call each."""

import sys

import inspect_ai
from inspect_ai.dataset import Sample, json_dataset
from inspect_ai.model import ModelOutput
from inspect_ai.scorer import model_graded_qa
from inspect_ai.solver import solver


def sample(row):
    return Sample(row["task_description"], target="It helps.", id=row["id"], metadata={"output": row["output"]})


@solver
def replay():
    async def solve(state, generate):
        state.output = ModelOutput.from_content("replay", state.metadata["output"])
        return state

    return solve


task = inspect_ai.Task(dataset=json_dataset("rows.jsonl", sample), solver=replay(), scorer=model_graded_qa())
connections = int(sys.argv[1]) if sys.argv[1:] else None
inspect_ai.eval(task, model="openai-api/local/judge", display="none", max_connections=connections)
