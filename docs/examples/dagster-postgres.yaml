# Dagster's own storage on Postgres. Copy this to $DAGSTER_HOME/dagster.yaml on every machine, and set
#   DAGSTER_POSTGRES_URL=postgresql+psycopg2://user:password@host:5432/dagster
# See docs/DEPLOYMENT.md for which database and port to give it.
storage:
  postgres:
    postgres_url:
      env: DAGSTER_POSTGRES_URL

nux:
  enabled: false
telemetry:
  enabled: false

# A crashed run is launched again and resumes. A regression or a bad file is not.
run_retries:
  enabled: true
  max_retries: 3
  retry_on_asset_or_op_failure: false

# If the whole deployment dies, its runs stay STARTED until this limit ends them.
run_monitoring:
  enabled: true
  max_runtime_seconds: 86400
  free_slots_after_run_end_seconds: 60

# One version of an experiment at a time, so that its baseline has finished.
concurrency:
  runs:
    tag_concurrency_limits:
      - key: judge_pipeline/experiment
        value:
          applyLimitPerUniqueValue: true
        limit: 1

# Start a queued run within a second.
run_queue:
  dequeue_interval_seconds: 1
