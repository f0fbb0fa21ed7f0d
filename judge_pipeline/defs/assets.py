"""The five assets: once with a partition for each recorded run, and once for each experiment that a project defines.

dataset ──► judged_rows ──► run_summary ──► comparison
                 └────────► audit
"""

import contextlib
import warnings
from collections.abc import Iterator
from dataclasses import dataclass
from typing import Any

import dagster as dg
import pandas as pd

from judge_pipeline import stages
from judge_pipeline.datasets.memory import MemorySource
from judge_pipeline.defs import outputs, tags
from judge_pipeline.defs.io_manager import WITHOUT_REASONS, JudgeIOManager, materialized_run
from judge_pipeline.defs.partitions import RUNS
from judge_pipeline.defs.resources import JudgeModel, JudgeStore
from judge_pipeline.defs.schemas import TYPES, column_metadata
from judge_pipeline.defs.steps import Context, Steps, parse_launch, resume, start
from judge_pipeline.errors import UserError
from judge_pipeline.settings import Settings

Events = Iterator[dg.Output[pd.DataFrame] | dg.AssetCheckResult]


@dataclass(frozen=True)
class AssetGroup:
    """The defaults are those of the group whose partitions are the recorded runs."""

    name: str | None = None
    """An experiment's key prefix."""
    settings: dict[str, Any] | None = None
    upstream: dg.AssetKey | None = None
    """The asset whose DataFrame is judged, if it is not a file."""
    partitions_def: dg.PartitionsDefinition[Any] | None = RUNS

    def key(self, asset: str) -> dg.AssetKey:
        return dg.AssetKey([self.name, asset] if self.name else asset)

    def own(self, word: str) -> str:
        """A name for one of the group's ops or resources, which nobody else's can have."""
        return f"{self.name}__judge_{word}".replace("-", "_") if self.name else f"judge_{word}"

    def assets(self) -> list[dg.AssetsDefinition]:
        return [_dataset(self), _judged_rows(self), *_results(self)]

    def resources(self, store: JudgeStore, judge: JudgeModel) -> dict[str, Any]:
        return {self.own("store"): store, self.own("model"): judge, self.own("io_manager"): JudgeIOManager(store=store)}

    @property
    def resource_keys(self) -> set[str]:
        return {self.own("store"), self.own("model")}

    def spec(self, asset: str) -> dict[str, Any]:
        """The arguments that each asset's decorator takes."""
        with warnings.catch_warnings():
            warnings.simplefilter("ignore", dg.PreviewWarning)  # a check for each partition
            checks = [
                dg.AssetCheckSpec(
                    name,
                    asset=self.key(asset),
                    description=description,
                    blocking=name != outputs.NOT_BLOCKING,
                    partitions_def=self.partitions_def,
                )
                for name, description in outputs.CHECKS.get(asset, {}).items()
            ]
        return {
            "key": self.key(asset),
            "description": outputs.DESCRIPTIONS[asset],
            "partitions_def": self.partitions_def,
            "group_name": (self.name or "judge").replace("-", "_"),
            "kinds": {"pandas"},
            "metadata": column_metadata(asset),
            "check_specs": checks,
        }

    def launch_settings(self, context: Context) -> Settings:
        """An experiment's run is named after its partition, which `{partition}` in a setting also stands for."""
        partition = self.partition(context)
        given = {"run_name": partition} | (self.settings or {})
        for name in ("experiment", "run_name", "input", "output", "report", "junit"):
            if isinstance(given.get(name), str) and partition:
                given[name] = str(given[name]).replace("{partition}", partition)
        return parse_launch(getattr(context.resources, self.own("model")).under(given))

    def partition(self, context: Context) -> str | None:
        partitioned = context.assets_def.partitions_def is not None
        return context.partition_key if partitioned else None

    def source(self, settings: Settings, inputs: dict[str, Any]) -> MemorySource | None:
        if not self.upstream:
            return None
        name, rows = self.upstream.to_user_string(), inputs["upstream"]
        if not isinstance(rows, pd.DataFrame | list):
            raise UserError(
                f"{name} must be one DataFrame, and is a {type(rows).__name__}. If it has partitions, give "
                "judge_definitions the asset itself as `upstream`, or give it the same `partitions_def`."
            )
        return MemorySource(rows, settings, self.upstream.path[-1])

    @contextlib.contextmanager
    def steps(self, context: Context, frame: pd.DataFrame | None = None) -> Iterator[Steps]:
        """For the run that a frame is of, or else that the `dataset` asset was made from."""
        with getattr(context.resources, self.own("store")).open(context.instance) as stores:
            if not self.name:
                yield resume(context, stores, context.partition_key)
                return
            if frame is None:
                run_id = materialized_run(context, self.key("dataset"), self.partition(context))
            else:
                run_id = frame["run_id"].iloc[0]
            named = {"baseline": stores.run(run_id).settings.baseline}  # as it was settled at the launch
            yield resume(context, stores, run_id, self.launch_settings(context).model_copy(update=named))


RECORDED = AssetGroup()
RESOURCES = RECORDED.resources(JudgeStore(), JudgeModel())


def _plain_asset(group: AssetGroup, name: str, **options: Any) -> Any:
    resources: dict[str, Any] = {
        "io_manager_key": group.own("io_manager"),
        "required_resource_keys": group.resource_keys,
    }
    return dg.asset(**group.spec(name), dagster_type=TYPES[name], **resources, **options)


def _upstream(group: AssetGroup) -> dict[str, dg.AssetIn]:
    return {"upstream": dg.AssetIn(group.upstream)} if group.upstream else {}


def _dataset(group: AssetGroup) -> dg.AssetsDefinition:
    def dataset(context: dg.AssetExecutionContext, **inputs: Any) -> Events:
        step = context.op_execution_context
        with getattr(context.resources, group.own("store")).open(context.instance) as stores:
            if group.name:
                settings = group.launch_settings(step)
                with stages.prepared(settings, stores, True, group.source(settings, inputs)) as launch:
                    made = start(step, launch, stores).dataset(launch)
            else:
                steps = resume(step, stores, context.partition_key)
                steps.tag()
                made = steps.dataset()
        if made.objections:
            yield from made.checks
            raise dg.Failure(made.objections[0], allow_retries=False)
        yield made.output()
        yield from made.checks

    return _plain_asset(group, "dataset", ins=_upstream(group))(dataset)  # type: ignore[no-any-return]


def _judged_rows(group: AssetGroup) -> dg.AssetsDefinition:
    """Three steps. The shards pass nothing on, since they save each row to the store as it finishes."""
    manager, after = group.own("io_manager"), {"after": dg.In(dg.Nothing)}
    nothing: dict[str, Any] = {"dagster_type": dg.Nothing, "io_manager_key": manager}
    spec, needs = group.spec("judged_rows"), group.resource_keys

    @dg.op(name=group.own("plan"), out=dg.DynamicOut(**nothing), required_resource_keys=needs)
    def plan(context: Context, dataset: pd.DataFrame) -> Iterator[dg.DynamicOutput[None]]:
        """Take in what only the checkpoint holds, and split the run into shards."""
        with group.steps(context, dataset) as steps:
            yield from steps.plan(dataset)

    shard_ins = after | {name: dg.In() for name in _upstream(group)}

    @dg.op(name=group.own("shard"), ins=shard_ins, out=dg.Out(**nothing), required_resource_keys=needs)
    def shard(context: Context, **inputs: Any) -> None:
        """Judge this shard's rows."""
        with group.steps(context) as steps:
            steps.shard(group.source(steps.run.settings, inputs))

    outs = {"result": dg.Out(TYPES["judged_rows"], io_manager_key=manager), "check": dg.Out(**nothing)}

    @dg.op(name=group.own("collect"), ins=after, out=outs, required_resource_keys=needs)
    def collect(context: Context) -> Events:
        """Count what the store holds, and write the result file."""
        with group.steps(context) as steps:
            made = steps.collect()
        yield made.output()
        yield from made.checks

    def judged_rows(dataset: pd.DataFrame, **inputs: Any) -> Any:
        rows, check = collect(plan(dataset).map(lambda each: shard(after=each, **inputs)).collect())
        return {"result": rows, spec["check_specs"][0].get_python_identifier(): check}

    ins = {"dataset": dg.AssetIn(group.key("dataset")), **_upstream(group)}
    return dg.graph_asset(**spec, ins=ins)(judged_rows)


def _results(group: AssetGroup) -> list[dg.AssetsDefinition]:
    rows = {"judged_rows": dg.AssetIn(group.key("judged_rows"), metadata=WITHOUT_REASONS)}

    def run_summary(context: dg.AssetExecutionContext, judged_rows: pd.DataFrame) -> Events:
        with group.steps(context.op_execution_context, judged_rows) as steps:
            yield outputs.made_summary(steps.evaluation(judged_rows)).output()

    def audit(context: dg.AssetExecutionContext, judged_rows: pd.DataFrame) -> Events:
        with group.steps(context.op_execution_context, judged_rows) as steps:
            yield outputs.made_audit(steps.evaluation(judged_rows)).output()

    def comparison(context: dg.AssetExecutionContext, judged_rows: pd.DataFrame) -> Events:
        with group.steps(context.op_execution_context, judged_rows) as steps:
            evaluation = steps.evaluation(judged_rows)
            made = outputs.made_comparison(evaluation, stages.conclude(evaluation))
            # One launch of a project may judge several experiments.
            steps.announce(made, f"{tags.VERDICT}/{group.name}" if group.name else tags.VERDICT)
        if made.run.experiment and not group.name and made.run.verdict != made.facts["verdict"]:
            context.log_event(made.experiment_event())
        yield made.output()
        yield from made.checks

    return [
        _plain_asset(group, "run_summary", ins=rows)(run_summary),
        _plain_asset(group, "audit", ins=rows)(audit),
        _plain_asset(group, "comparison", ins=rows, deps=[group.key("run_summary")])(comparison),
    ]
