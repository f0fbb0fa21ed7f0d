"""One reader per file format. Each yields records, and knows nothing of kinds or validation."""
