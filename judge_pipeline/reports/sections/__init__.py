"""What is said about a run, in a form that every output format can render."""
