"""One process's work on a run: claiming questions, buying their judgments, and saving the scores."""
