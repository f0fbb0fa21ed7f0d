"""Jobs that start a new run from flat config.

`dagster job execute` takes config but no partition, and a new run's key is not known until its file has been read.
So these jobs work the key out, register it, and run the partitioned job.
"""

import contextlib
import traceback
from typing import Any

import dagster as dg

from judge_pipeline.defs.launcher import QUIET, execute
from judge_pipeline.defs.pipeline import RETRY_CRASHES
from judge_pipeline.defs.session import explained, stores_in
from judge_pipeline.engine.dry_run import estimate
from judge_pipeline.engine.evaluation import Evaluation
from judge_pipeline.reports.markdown import to_markdown
from judge_pipeline.reports.publish import result_sections
from judge_pipeline.reports.sections.launch import launch_section
from judge_pipeline.reports.terminal import emit, say, show
from judge_pipeline.settings import Settings
from judge_pipeline.stages import prepared

SAMPLE_CONFIG = {"input": "general_qa", "provider": "mock", "experiment": "samples"}
LAUNCHER_TAG = "judge_pipeline/launched_by"


@dg.op(config_schema=dict)
def evaluate(context: dg.OpExecutionContext) -> None:
    """Judge a dataset as one run of the judge assets. Launching the same thing again resumes it."""
    try:
        _evaluate(context)
    except dg.Failure as failure:
        say(f"Error: {failure.description}")
        raise
    except Exception:
        traceback.print_exc()
        raise


def _evaluate(context: dg.OpExecutionContext) -> None:
    """Dagster's console log is off, since it puts a stack trace under every message. So this prints for itself."""
    with contextlib.closing(stores_in(context.instance)) as stores, explained():
        settings = Settings.parse({**context.op_config, "resume": True})
        with prepared(settings, stores, default_baseline=True) as launch:
            show(launch_section(launch))
            if settings.dry_run:
                launch.dataset.require_valid()
                emit(str(estimate(launch, stores)))
                return
            launcher = context.run.root_run_id or context.run.run_id
            _close_crashed_runs(context.instance, launcher)
            context.log.info(f"The results will be in the partition {launch.run.id} of the judge assets.")
            concluded, failure = execute(launch, stores, context.instance, {LAUNCHER_TAG: launcher})
        metadata: dict[str, Any] = {"run": launch.run.id}
        metadata |= {name: dg.MetadataValue.asset(dg.AssetKey(name)) for name in ("run_summary", "comparison")}
        if concluded:
            evaluation = Evaluation(stores, stores.reload(launch.run))
            verdict = evaluation.decide()
            show(*(sections := result_sections(evaluation, verdict)), tight=verdict.passed)
            metadata["results"] = dg.MetadataValue.md(to_markdown(*sections))
    if failure:
        raise dg.Failure(failure, metadata, allow_retries=False)
    context.add_output_metadata(metadata)


def _close_crashed_runs(instance: dg.DagsterInstance, launcher: str) -> None:
    """An inner run dies with its launcher, and nothing else would mark it as failed."""
    for run in instance.get_runs(dg.RunsFilter(tags={LAUNCHER_TAG: launcher}, statuses=[dg.DagsterRunStatus.STARTED])):
        instance.report_run_failed(run, "The run that launched this one crashed, and has been retried.")


def _config(defaults: dict[str, Any]) -> dg.ConfigMapping:
    """The fields of `Settings`. Their types are left to it, so that Dagster accepts whatever `judge.yaml` may say."""
    schema = {}
    for name, field in Settings.model_fields.items():
        kind = dg.Noneable(bool) if field.annotation is bool else dg.Any
        given = {"default_value": defaults[name]} if name in defaults else {"is_required": name == "input"}
        schema[name] = dg.Field(kind, description=field.description, **given)

    def for_the_op(config: dict[str, Any]) -> dict[str, Any]:
        return {"ops": {"evaluate": {"config": config}}} | QUIET

    return dg.ConfigMapping(for_the_op, schema)


def _job(name: str, description: str, defaults: dict[str, Any]) -> dg.JobDefinition:
    @dg.job(
        name=name,
        description=description,
        config=_config(defaults),
        executor_def=dg.in_process_executor,
        run_tags=RETRY_CRASHES,
    )
    def job() -> None:
        evaluate()

    return job


evaluate_file = _job("evaluate_file", "Judge a dataset file, and compare the run with its experiment's baseline.", {})
evaluate_sample = _job(
    "evaluate_sample", "evaluate_file, filled in to run as it is: a bundled sample and the mock judge.", SAMPLE_CONFIG
)
