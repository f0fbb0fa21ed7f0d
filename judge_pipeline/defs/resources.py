"""The store and the judge, as resources."""

import contextlib
from collections.abc import Iterator
from pathlib import Path
from typing import Any

import dagster as dg
from pydantic import Field

from judge_pipeline.engine.stores import Stores
from judge_pipeline.errors import UserError
from judge_pipeline.flag_names import in_config_keys


class JudgeStore(dg.ConfigurableResource[Any]):
    """Where runs, scores and judgments are kept: SQLite or Postgres."""

    address: str | None = Field(
        default=None, description="A SQLite file, or a Postgres URL given as an EnvVar. Default: JUDGE_DB_PATH."
    )

    @contextlib.contextmanager
    def open(self, instance: dg.DagsterInstance) -> Iterator[Stores]:
        """A user's error inside the block fails the step with its text alone."""
        # Version 0.1 kept runs without an experiment beside Dagster's own state.
        old_cache = Path(instance.storage_directory()) / "judge_pipeline_unnamed.db"
        try:
            with contextlib.closing(Stores(address=self.address, other_cache=old_cache)) as stores:
                yield stores
        except UserError as error:
            raise dg.Failure(in_config_keys(str(error)), allow_retries=False) from None


class JudgeModel(dg.ConfigurableResource[Any]):
    """The judge of every run whose own settings name none. Its key and address come from the environment."""

    provider: str | None = Field(
        default=None, description="mock, openai_compatible, or litellm's. Default: JUDGE_PROVIDER."
    )
    model: str | None = Field(default=None, description="The judge model. Default: JUDGE_MODEL.")
    workers: int | None = Field(default=None, description="Requests in flight. Default: adapts, up to 2,048.")
    timeout: float | None = Field(
        default=None, description="Seconds to wait for one reply. Default: 120; with flex, 900."
    )

    def under(self, settings: dict[str, Any]) -> dict[str, Any]:
        """The settings, with this judge's where they leave one out."""
        own = {name: getattr(self, name) for name in type(self).model_fields}
        return own | {name: value for name, value in settings.items() if value is not None}
