"""Running steps on Celery workers, with Redis at `JUDGE_BROKER_URL`."""

import dagster as dg


def celery_executor() -> dg.ExecutorDefinition:
    import dagster_celery

    address = {"env": "JUDGE_BROKER_URL"}
    return dagster_celery.celery_executor.configured({"broker": address, "backend": address})
