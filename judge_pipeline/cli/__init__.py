"""The llm-judge command: parse, call, print."""
