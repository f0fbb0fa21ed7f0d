"""Running steps on Celery workers. They start from `defs.worker`."""
