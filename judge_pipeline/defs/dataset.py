"""The `dataset` asset."""

from collections.abc import Iterator

import dagster as dg
import pandas as pd

from judge_pipeline import stages
from judge_pipeline.datasets.source import open_source
from judge_pipeline.defs.io_manager import IO_MANAGER
from judge_pipeline.defs.partitions import RUNS, check_per_run
from judge_pipeline.defs.session import Session
from judge_pipeline.engine.rereading import CheckedSource, SourceChanged
from judge_pipeline.store.records import Status


@dg.asset(
    partitions_def=RUNS,
    io_manager_key=IO_MANAGER,
    group_name="judge",
    kinds={"pandas"},
    check_specs=[check_per_run("valid_rows", "dataset", "Every row passes the pandera schema of its kind.")],
)
def dataset(
    context: dg.AssetExecutionContext, judge_session: dg.ResourceParam[Session]
) -> Iterator[dg.Output[pd.DataFrame] | dg.AssetCheckResult]:
    """One row per row of the dataset file: its id, models, category and hashes. The text stays in the file."""
    with judge_session.step(context) as run:
        try:
            scanned = judge_session.scanned or CheckedSource(run, open_source(run.settings)).scan()
        except SourceChanged:
            stages.mark_overwritten(run, judge_session.stores)
            raise
        if scanned.errors:
            judge_session.stores.of(run).runs.update(run.id, status=Status.INVALID)
            yield dg.AssetCheckResult(passed=False, description="\n".join(scanned.errors))
        scanned.require_valid()
        yield dg.Output(
            scanned.manifest,
            metadata={
                "dagster/row_count": len(scanned.manifest),
                "file": dg.MetadataValue.text(scanned.path),
                "kind": str(scanned.kind),
                "fingerprint": scanned.fingerprint,
                "columns": scanned.columns,
                "ignored columns": ", ".join(scanned.ignored) or "none",
                "duplicates": scanned.duplicates,
            },
        )
        yield dg.AssetCheckResult(passed=True, description="\n".join(scanned.warnings) or "No problems.")
