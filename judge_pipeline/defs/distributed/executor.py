"""Running steps on Celery workers, with Redis at `JUDGE_BROKER_URL`."""

# mypy: allow-untyped-calls

import warnings
from collections.abc import Iterator
from typing import Any

import dagster as dg

from judge_pipeline.defs.console import errors_said
from judge_pipeline.defs.distributed.broker import Broker
from judge_pipeline.defs.evaluate import PRINTED
from judge_pipeline.errors import UserError
from judge_pipeline.reports.terminal import emit, say

try:
    from dagster_celery.executor import CeleryExecutor
except ImportError:
    raise UserError('JUDGE_BROKER_URL needs Celery: run pip install ".[celery]" in the project. Or unset it.') from None


class AttendedExecutor(CeleryExecutor):
    """Celery lets a started step run to its end. Ours spend money, so they go on only while their run waits."""

    def __init__(self, broker: Broker) -> None:
        super().__init__(CeleryExecutor.for_cli().retries, broker=broker.url, backend=broker.url)
        self._redis = broker

    def execute(self, plan_context: Any, execution_plan: Any) -> Iterator[dg.DagsterEvent]:
        # dagster-celery declares its one task anew for each step.
        warnings.filterwarnings("ignore", "Task name 'execute_plan' is already registered")
        with errors_said(), self._redis.attending(plan_context.run_id) as leave:
            for event in super().execute(plan_context, execution_plan):
                if event.is_engine_event and "steps_interrupted" in event.engine_event_data.metadata:
                    leave()
                _print_as_the_step_did(event)
                yield event


def _print_as_the_step_did(event: Any) -> None:
    """What a step prints stays on its worker, and CI reads this process's log."""
    if event.is_successful_output and PRINTED in event.step_output_data.metadata:
        emit(event.step_output_data.metadata[PRINTED].value)
    elif event.is_step_failure and (error := event.step_failure_data.error):
        own = event.step_failure_data.user_failure_data
        say(f"Error: {own.description}" if own else error.to_string())


@dg.executor(name="celery", requirements=dg.multiple_process_executor_requirements())
def celery_executor(_: dg.InitExecutorContext) -> dg.Executor:
    """It takes no config, which Dagster would store, password and all."""
    return AttendedExecutor(Broker())
