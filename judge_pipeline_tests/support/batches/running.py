"""Running the product against the batch stand-ins."""

import json
import re

import pytest

from judge_pipeline_tests.support.commands import llm_judge, write_rows

SERVERS = {
    "openai": ("openai", "OpenAIServer"),
    "azure": ("openai", "AzureServer"),
    "anthropic": ("anthropic", "AnthropicServer"),
    "gemini": ("gemini", "GeminiServer"),
}
QUICK = (
    ("judge_pipeline.engine.batches.rounds", "FIRST_POLL", 0.01),
    ("judge_pipeline.engine.batches.tracker", "IN_DOUBT_FOR", 0.3),
    ("judge_pipeline.judges.batches.client", "FIRST_PAUSE", 0.001),
)
every_provider = pytest.mark.parametrize("provider", SERVERS, indirect=True)
WORTHS = [1, 4, 7, 10, 2, 9]


def arguments(*flags, worths=WORTHS, name="v1"):
    files = "--input", write_rows(f"{name}.jsonl", worths), "--output", f"{name}.csv"
    return "batch", *files, "--experiment", "e", "--json", *flags


def judged(*flags, code=0, **rows):
    return llm_judge(*arguments(*flags, **rows), code=code)


def tasks_in(bodies):
    """The number of the row that each request is about, in order of the rows."""
    return sorted(int(re.search(r"Task (\d+)", json.dumps(body))[1]) for body in bodies)
