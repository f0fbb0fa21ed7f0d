"""What requests cost, and the cap on it."""

import math
from dataclasses import dataclass

from judge_pipeline.errors import RunStopped, UserError
from judge_pipeline.judges.providers.exchange import Price, Provider, Reply, Request
from judge_pipeline.settings import RunOptions

FRAMING_TOKENS = 64
"""What a chat template adds to the messages."""


class OutOfBudget(RunStopped):
    """One shard has spent its share of `max_cost`."""


def price_of(provider: Provider, options: RunOptions) -> Price | None:
    if options.input_price is not None and options.output_price is not None:
        return Price(options.input_price, options.output_price)
    if options.max_cost and provider.price is None:
        raise UserError(
            "--max-cost needs the model's price, which is unknown. Set input_price and output_price "
            "(US dollars per million tokens) in judge.yaml, or pass --input-price and --output-price."
        )
    return provider.price


@dataclass
class Usage:
    calls: int = 0
    input_tokens: int = 0
    output_tokens: int = 0
    cost: float | None = 0
    """None once any reply's cost is unknown."""
    charged: float = 0

    def add(self, reply: Reply, cost: float | None) -> None:
        self.input_tokens += reply.input_tokens or 0
        self.output_tokens += reply.output_tokens or 0
        self.cost = None if cost is None or self.cost is None else self.cost + cost


class Budget:
    """Before a request is sent, the most that it could cost is set aside; what it did not cost comes back."""

    def __init__(self, price: Price | None, listed: bool, left: float | None, schema_bytes: int) -> None:
        self._price = price
        self._listed = listed
        self._left = math.inf if left is None else left
        self._extra_tokens = schema_bytes + FRAMING_TOKENS
        self.capped = left is not None

    def cost(self, reply: Reply) -> float | None:
        if self._listed and reply.cost:
            return reply.cost
        if self._price is None or reply.input_tokens is None:
            return None
        return self._price.of(reply.input_tokens, reply.output_tokens or 0)

    def worst(self, request: Request) -> float:
        """No tokenizer makes more tokens than there are bytes."""
        if not (self.capped and self._price):
            return 0
        return self._price.of(request.size + self._extra_tokens, request.max_tokens)

    def take(self, amount: float) -> bool:
        if amount > self._left:
            return False
        self._left -= amount
        return True

    def give_back(self, amount: float) -> None:
        self._left += amount
