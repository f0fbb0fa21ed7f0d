"""The Celery app: `celery -A judge_pipeline.defs.worker worker`.

Celery gives a lost worker's step to another after a fixed time, which would have to exceed the longest shard, or that
shard would be paid for twice. So a step keeps restarting that clock, and the time can be short.
"""

# mypy: allow-untyped-calls

import contextlib
import os
import signal
from typing import Any

import dagster as dg
from celery import Task  # type: ignore[import-untyped]
from dagster_celery.make_app import make_app
from dagster_celery.tasks import create_task

import judge_pipeline.defs.evaluate  # noqa: F401  # once, before the pool's processes are forked
from judge_pipeline.defs.distributed.broker import Broker
from judge_pipeline.environment import export_variables

MOST_DELIVERIES = 4

export_variables()
broker = Broker()


class HeldStep(Task):  # type: ignore[misc]
    def __call__(self, **arguments: Any) -> Any:
        """Returns the step's events: none, if its run has gone."""
        run_id = arguments["execute_step_args_packed"]["pipeline_run_id"]
        tag = self.request.properties["delivery_tag"]
        if not (folder := broker.attended(run_id)):
            return []
        if broker.count_delivery(self.request.id) > MOST_DELIVERIES:
            raise RuntimeError(f"{MOST_DELIVERIES} workers died in this step. Give them more memory, and resume.")
        interrupted = False

        def beat() -> None:
            nonlocal interrupted
            broker.hold(tag)
            # The pool's processes ignore SIGINT, except while Dagster runs an op.
            if not (interrupted or broker.attended(run_id)) and callable(signal.getsignal(signal.SIGINT)):
                interrupted = True
                signal.raise_signal(signal.SIGINT)

        try:
            # A relative path means what it did at the launch, where this machine has that folder.
            with broker.repeating(beat), contextlib.chdir(folder if os.path.isdir(folder) else "."):
                return self.run(**arguments)
        except dg.DagsterExecutionInterruptedError:
            return []


app = make_app({"broker": broker.url, "backend": broker.url})
app.conf.update(
    task_default_queue="dagster",
    task_acks_late=True,
    worker_redirect_stdouts=False,
    task_reject_on_worker_lost=True,
    worker_prefetch_multiplier=1,
    worker_cancel_long_running_tasks_on_connection_loss=True,
    broker_transport_options={
        "visibility_timeout": broker.timeout,
        "unacked_mutex_expire": broker.timeout,
        "unacked_restore_interval": broker.timeout / 10,
        "unacked_restore_throttle": 1,
    },
)
create_task(app, base=HeldStep)
