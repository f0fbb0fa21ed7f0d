"""The I/O manager: each asset is a typed table in the store, loaded as a DataFrame for one run."""

import dagster as dg
import pandas as pd

from judge_pipeline.defs.session import Session, explained
from judge_pipeline.store import tables

IO_MANAGER = "judge_store"
TABLES = {
    "dataset": tables.cases,
    "run_summary": tables.summaries,
    "comparison": tables.comparisons,
    "audit": tables.audits,
}


class StoreIOManager(dg.IOManager):
    def __init__(self, session: Session) -> None:
        self._session = session

    def handle_output(self, context: dg.OutputContext, obj: pd.DataFrame | None) -> None:
        """Judged rows do not pass through here: shards save them as they finish."""
        if context.has_asset_key and obj is not None:
            with explained():
                run = self._session.stores.run(context.asset_partition_key)
                frames = self._session.stores.of(run).frames
                frames.save(TABLES[context.asset_key.path[-1]], run.id, obj)

    def load_input(self, context: dg.InputContext) -> pd.DataFrame:
        name = context.asset_key.path[-1]
        with explained():
            run = self._session.stores.run(context.asset_partition_key)
            frames = self._session.stores.of(run).frames
            return frames.load(TABLES[name], run.id) if name in TABLES else frames.judged(run, "explanations").rows


@dg.io_manager(required_resource_keys={"judge_session"}, description="Tables in SQLite or Postgres, by JUDGE_DB_PATH.")
def judge_store(context: dg.InitResourceContext) -> StoreIOManager:
    return StoreIOManager(context.resources.judge_session)
