"""The I/O manager: each asset is a table in the store, loaded as a DataFrame."""

import contextlib
from typing import Any, get_origin

import dagster as dg
import pandas as pd

from judge_pipeline.defs import tags
from judge_pipeline.defs.console import errors_said
from judge_pipeline.defs.resources import JudgeStore
from judge_pipeline.defs.schemas import conformed
from judge_pipeline.engine.stores import Stores
from judge_pipeline.errors import UserError
from judge_pipeline.store import tables

TABLES = {
    "dataset": tables.cases,
    "run_summary": tables.summaries,
    "comparison": tables.comparisons,
    "audit": tables.audits,
}
WITHOUT_REASONS = {"detail": "facts"}
"""As an input's metadata, this loads `judged_rows` without the judge's explanations, which are most of its size."""


class JudgeIOManager(dg.ConfigurableIOManager):
    """Keeps the judge's assets in the store. Several partitions load as one DataFrame, or on request as a dict."""

    store: JudgeStore

    def handle_output(self, context: dg.OutputContext, obj: pd.DataFrame | None) -> None:
        """`judged_rows` is already there, since shards save each row as it finishes."""
        table = TABLES.get(context.asset_key.path[-1] if context.has_asset_key else context.name)
        if obj is not None and table is not None:
            with _said(context), self.store.open(context.step_context.instance) as stores:
                run = stores.run(_plain(context.output_metadata["run"]))
                stores.of(run).frames.save(table, run.id, obj.drop(columns="run_id"))

    def load_input(self, context: dg.InputContext) -> pd.DataFrame | dict[str, pd.DataFrame]:
        with _said(context), self.store.open(context.instance) as stores:
            if not context.has_asset_key:  # a step of `evaluate_file`
                return _load(stores, context, context.name, run_tag(context.step_context, tags.RUN))
            key, frames = context.asset_key, {}
            for partition in context.asset_partition_keys if context.has_asset_partitions else [None]:
                run_id = partition if len(key.path) == 1 else materialized_run(context, key, partition)
                frames[partition or ""] = _load(stores, context, key.path[-1], run_id or "")
        wanted = context.dagster_type.typing_type
        if dict in (wanted, get_origin(wanted)):
            return frames
        return pd.concat(frames.values() or [conformed(key.path[-1], pd.DataFrame(), "")], ignore_index=True)


def _said(context: dg.InputContext | dg.OutputContext) -> contextlib.AbstractContextManager[None]:
    return contextlib.nullcontext() if context.has_asset_key else errors_said()


def _load(stores: Stores, context: dg.InputContext, name: str, run_id: str) -> pd.DataFrame:
    run = stores.run(run_id)
    frames = stores.of(run).frames
    if name in TABLES:
        return conformed(name, frames.load(TABLES[name], run.id), run.id)
    detail = (context.definition_metadata or {}).get("detail", "explanations")
    return conformed(name, frames.judged(run, detail).rows, run.id)


def run_tag(context: Any, name: str) -> str:
    """As it is now: the context's own copy of the run has only the tags that it was launched with."""
    return str(context.instance.get_run_by_id(context.dagster_run.run_id).tags.get(name, ""))


def materialized_run(context: Any, key: dg.AssetKey, partition: str | None) -> str:
    """The id of the run in an experiment's asset: as this launch made it, or else as it was last made."""
    wanted = dg.AssetRecordsFilter(key, asset_partitions=[partition] if partition else None)
    records = context.instance.fetch_materializations(wanted, limit=20).records
    if not records:
        raise UserError(f"{key.to_user_string()} has not been materialized {partition or 'yet'}. Do that first.")
    own = [record for record in records if record.run_id == _launch_of(context)]
    return _plain((own or records)[0].asset_materialization.metadata["run"])


def _launch_of(context: Any) -> str | None:
    """None where an asset is loaded outside any run."""
    with_run = getattr(context, "_step_context", context)
    return with_run.dagster_run.run_id if with_run else None


def _plain(value: Any) -> str:
    return str(getattr(value, "value", value))
