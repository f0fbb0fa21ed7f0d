"""A run from launch to finish: pacing, retries, checkpoint, reuse and budget."""
