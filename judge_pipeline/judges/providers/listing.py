"""What litellm's bundled table says of a model."""

import contextlib
from collections.abc import Mapping
from datetime import date
from typing import Any

from judge_pipeline.judges.model import asks_for_reasoning
from judge_pipeline.judges.providers.exchange import Price


class Listing:
    def __init__(self, table: Mapping[str, Any], provider: str, model: str) -> None:
        entry = table.get(f"{provider}/{model}") or table.get(model) or {}
        self._entry = entry if str(entry.get("litellm_provider")).startswith(provider) else {}
        self._model = model

    @property
    def price(self) -> Price | None:
        """litellm prices some unlisted models at zero, which must read as unknown."""
        rates = self._entry.get("input_cost_per_token"), self._entry.get("output_cost_per_token")
        return Price(rates[0] * 1e6, rates[1] * 1e6) if rates[0] and rates[1] else None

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
