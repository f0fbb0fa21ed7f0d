import pytest

from judge_pipeline.engine.judging import caller
from judge_pipeline_tests.support.commands import llm_judge, write_rows


@pytest.fixture
def batch(server, only_loopback, monkeypatch):
    """Judge rows that are worth 7 with `provider/model`, which the loopback server plays."""
    monkeypatch.setattr(caller, "FIRST_BACKOFF", 0.005)
    for prefix in ("OPENAI", "GROQ", "OPENROUTER"):
        monkeypatch.setenv(f"{prefix}_API_BASE", server.url)
        monkeypatch.setenv(f"{prefix}_API_KEY", "sk-9f8e7d6c")

    def batch(judge, *flags, rows=1, code=0, **columns):
        provider, _, model = judge.partition("/")
        files = "--input", write_rows("rows.jsonl", [7] * rows, **columns), "--output", "out.csv", "--resume"
        return llm_judge("batch", *files, "--provider", provider, "--model", model or "judge", *flags, code=code)

    return batch
