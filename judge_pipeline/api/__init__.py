"""The Python API. `judge_pipeline` itself exports it."""
