"""What a model charges for tokens, in each way of asking it."""

from collections.abc import Mapping
from dataclasses import dataclass, field

FLEX, BATCH = "flex", "batch"
AT_HALF = {FLEX: ("openai", "azure", "gemini"), BATCH: ("openai", "azure", "anthropic", "gemini")}
"""The providers that offer each way of asking, at half their direct price."""
USUAL_CACHE_WRITE = 1.25
"""Times the price of a prompt token."""


@dataclass(frozen=True)
class Price:
    """US dollars per million tokens."""

    input: float
    output: float
    cache_read: float | None = None
    cache_write: float | None = None
    long_prompts: tuple[int, "Price"] | None = None
    """Above so many prompt tokens, the whole request has another price."""
    tiers: Mapping[str, "Price"] = field(default_factory=dict)
    """The prices of `FLEX` and `BATCH`, where they are offered."""
    regions: Mapping[str, float] = field(default_factory=dict)
    """By how much the bill is multiplied, for each region that costs more."""

    def of(self, input_tokens: float, output_tokens: float) -> float:
        """The cost of so many tokens, over any number of ordinary requests."""
        return (input_tokens * self.input + output_tokens * self.output) / 1e6

    def bill(self, input_tokens: int, output_tokens: int, read: int = 0, written: int = 0) -> float:
        """The cost of one request, of whose prompt tokens some were read from the provider's cache or written to it."""
        if self.long_prompts and input_tokens > self.long_prompts[0]:
            return self.long_prompts[1].bill(input_tokens, output_tokens, read, written)
        cached = read * (self.cache_read or self.input) + written * (self.cache_write or USUAL_CACHE_WRITE * self.input)
        return self.of(max(input_tokens - read - written, 0), output_tokens) + cached / 1e6

    def at_most(self, input_tokens: int, output_tokens: int) -> float:
        """The most that one request can cost, whatever the cache does."""
        written = input_tokens if (self.cache_write or 0) > self.input else 0
        return self.bill(input_tokens, output_tokens, written=written)

    def at(self, tier: str | None) -> "Price":
        return self.tiers.get(tier or "", self)

    def halved(self) -> "Price":
        read, write = (rate and rate / 2 for rate in (self.cache_read, self.cache_write))
        long_prompts = self.long_prompts and (self.long_prompts[0], self.long_prompts[1].halved())
        return Price(self.input / 2, self.output / 2, read, write, long_prompts, regions=self.regions)


def stated_price(provider: str, input_price: float, output_price: float) -> Price:
    """The direct price that a user has given, with the discounts that its provider offers."""
    half = Price(input_price, output_price).halved()
    return Price(input_price, output_price, tiers={tier: half for tier in AT_HALF if provider in AT_HALF[tier]})
