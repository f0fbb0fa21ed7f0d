"""A deployment over several processes: Dagster's storage and the store on Postgres, and Celery workers."""

import contextlib
from pathlib import Path

from judge_pipeline_tests.support.commands import ROOT, started, wait_for

INSTANCE_CONFIG = ROOT / "docs/examples/dagster-postgres.yaml"


def shared_environment(postgres):
    """The variables for the shipped configuration, with a DAGSTER_HOME in the working folder."""
    home = Path("dagster_home").absolute()
    home.mkdir()
    (home / "dagster.yaml").write_text(INSTANCE_CONFIG.read_text())
    return {
        "DAGSTER_HOME": str(home),
        "DAGSTER_POSTGRES_URL": postgres.new_database().replace("postgresql:", "postgresql+psycopg2:"),
        "JUDGE_DB_PATH": postgres.new_database(),
    }


@contextlib.contextmanager
def celery_workers(*names, env=None):
    """One worker of one process for each name, logging to `<name>.log`. Yields them once they take work."""
    command = ("celery", "-A", "judge_pipeline.defs.worker", "worker", "--concurrency=1", "--loglevel=INFO")
    with contextlib.ExitStack() as stack:
        workers = [stack.enter_context(started(*command, "-n", name, env=env, log=f"{name}.log")) for name in names]
        for name, worker in zip(names, workers, strict=True):
            log = Path(f"{name}.log")
            wait_for(lambda log=log, worker=worker: " ready." in log.read_text() or worker.poll() is not None)
            assert worker.poll() is None, log.read_text()
        yield workers
