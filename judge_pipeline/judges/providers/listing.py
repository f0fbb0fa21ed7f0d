"""What litellm's bundled table says of a model."""

import contextlib
import functools
import importlib.util
import re
from collections.abc import Mapping
from dataclasses import replace
from datetime import date
from pathlib import Path
from typing import Any

import orjson

from judge_pipeline.judges.model import asks_for_reasoning
from judge_pipeline.judges.providers.prices import AT_HALF, BATCH, FLEX, Price

RATES = (
    "input_cost_per_token",
    "output_cost_per_token",
    "cache_read_input_token_cost",
    "cache_creation_input_token_cost",
)
LONG_PROMPTS = re.compile(r"input_cost_per_token(_above_(\d+)k_tokens)")


@functools.cache
def bundled_table() -> dict[str, Any]:
    """Read from its file, since importing litellm takes seconds."""
    spec = importlib.util.find_spec("litellm")
    assert spec and spec.origin
    table = Path(spec.origin).with_name("model_prices_and_context_window_backup.json")
    return dict(orjson.loads(table.read_bytes()))


class Listing:
    def __init__(self, table: Mapping[str, Any], provider: str, model: str) -> None:
        entry = table.get(f"{provider}/{model}") or table.get(model) or {}
        self._entry = entry if str(entry.get("litellm_provider")).startswith(provider) else {}
        self._provider, self._model = provider, model

    @property
    def price(self) -> Price | None:
        if not (direct := self._price("")):
            return None
        tiers = {FLEX: self._price("_flex")}
        if self._provider in AT_HALF[BATCH]:
            tiers[BATCH] = self._price("_batches") or direct.halved()
        return replace(direct, tiers={tier: _with_cache_rates(each, direct) for tier, each in tiers.items() if each})

    def _price(self, tier: str) -> Price | None:
        price = self._rates(tier)
        for found in filter(None, map(LONG_PROMPTS.fullmatch, self._entry)):
            if price and (dearer := self._rates(found[1] + tier)):
                return replace(price, long_prompts=(1000 * int(found[2]), dearer))
        return price

    def _rates(self, suffix: str) -> Price | None:
        """litellm prices some unlisted models at zero, which must read as unknown."""
        prompt, reply, read, write = (1e6 * (self._entry.get(name + suffix) or 0) for name in RATES)
        regions = self._entry.get("provider_specific_entry") or {}
        return Price(prompt, reply, read or None, write or None, regions=regions) if prompt and reply else None

    @property
    def charges_to_cache(self) -> bool:
        price = self._rates("")
        return bool(price and (price.cache_write or 0) > price.input)

    @property
    def fewest_cached_tokens(self) -> int:
        return int(self._entry.get("prompt_cache_min_tokens") or 1024)

    @property
    def ends(self) -> date | None:
        with contextlib.suppress(ValueError):
            return date.fromisoformat(str(self._entry.get("deprecation_date")))
        return None

    @property
    def successor(self) -> str:
        return str(self._entry.get("successor_model") or "")

    def reasons(self, effort: str | None) -> bool:
        entry = self._entry
        if entry.get("thinking_always_on"):
            return True
        if effort := effort or entry.get("default_reasoning_effort"):
            return asks_for_reasoning(effort)
        # Claude thinks only when asked, unless it is marked. Other models that can reason do.
        return bool(entry.get("thinking_on_by_default" if "claude" in self._model else "supports_reasoning"))


def _with_cache_rates(price: Price, direct: Price) -> Price:
    """Where the table has none for a tier, they have the discount of its prompt tokens."""
    read, write = (rate and rate * price.input / direct.input for rate in (direct.cache_read, direct.cache_write))
    return replace(price, cache_read=price.cache_read or read, cache_write=price.cache_write or write)
