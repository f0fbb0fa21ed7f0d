"""What other Dagster projects import."""

import os
import re
from collections.abc import Sequence
from typing import Annotated, Any, Unpack

import dagster as dg

from judge_pipeline.api.keywords import Keywords, as_settings, errors_in_keywords
from judge_pipeline.datasets.records import SUFFIXES
from judge_pipeline.defs.assets import AssetGroup
from judge_pipeline.defs.automation.ended_batches import ended_batches_of
from judge_pipeline.defs.resources import JudgeModel, JudgeStore
from judge_pipeline.errors import UserError
from judge_pipeline.settings import Settings

__all__ = ["JudgeComponent", "JudgeModel", "JudgeStore", "judge_definitions"]

Upstream = dg.AssetsDefinition | dg.AssetSpec | dg.AssetKey | str | Sequence[str] | os.PathLike[str]


def judge_definitions(
    name: str,
    upstream: Upstream,
    *,
    partitions_def: dg.PartitionsDefinition[Any] | None = None,
    store: JudgeStore | None = None,
    judge: JudgeModel | None = None,
    **settings: Unpack[Keywords],
) -> dg.Definitions:
    """Give one experiment its own assets and gate, to merge into your definitions.

    Args:
        name: The experiment, and the key prefix of its assets, such as `support/comparison`.
        upstream: An asset that is a DataFrame, its key, or the path of a dataset file.
        partitions_def: The upstream's. It is needed only if `upstream` is a key or a file, which cannot tell.
        store: Where runs are kept. Default: `JUDGE_DB_PATH`.
        judge: The judge, if the settings name none. Default: `JUDGE_PROVIDER` and `JUDGE_MODEL`.
        **settings: The keys of `judge.yaml`.

    Example:
        defs = dg.Definitions.merge(own, judge_definitions("support", upstream=answers, fail_on_regression=True))
    """
    values, key = {"experiment": name} | as_settings(settings), None
    if isinstance(upstream, dg.AssetsDefinition | dg.AssetSpec):
        key, partitions_def = upstream.key, partitions_def or upstream.partitions_def
    elif isinstance(upstream, os.PathLike) or (isinstance(upstream, str) and _is_file(upstream)):
        values["input"] = os.fspath(upstream)
    else:
        key = (
            dg.AssetKey.from_user_string(upstream)
            if isinstance(upstream, str)
            else dg.AssetKey.from_coercible(upstream)
        )
    with errors_in_keywords():
        if not re.fullmatch(r"[A-Za-z0-9_-]+", name):
            raise UserError(f"'{name}' cannot be a key prefix. Use letters, digits, _ and -, and set `experiment` too.")
        if (parsed := Settings.parse(values)).dry_run:
            raise UserError("These assets cannot do a dry run. Use `judge_pipeline.evaluate` for an estimate.")
    group, store = AssetGroup(name, values, key, partitions_def), store or JudgeStore()
    sensors = [ended_batches_of(group, store)] if parsed.batch_api else []
    return dg.Definitions(
        assets=group.assets(), sensors=sensors, resources=group.resources(store, judge or JudgeModel())
    )


def _is_file(upstream: str) -> bool:
    return "://" in upstream or upstream.lower().endswith(SUFFIXES)


class JudgeComponent(dg.Component, dg.Model, dg.Resolvable):
    """One experiment's assets and gate, downstream of a DataFrame asset or a dataset file.

    `settings` has the keys of `judge.yaml`. It is no template, so a prompt's `{{column}}` stays as it is.
    """

    name: str
    upstream: str
    settings: Annotated[dict[str, Any] | None, dg.Resolver.passthrough()] = None

    def build_defs(self, context: dg.ComponentLoadContext) -> dg.Definitions:
        return judge_definitions(self.name, self.upstream, **self.settings or {})
