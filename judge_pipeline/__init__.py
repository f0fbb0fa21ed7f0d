"""Grade LLM outputs with an LLM judge, resumably, and gate CI on the result."""
