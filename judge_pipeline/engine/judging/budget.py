"""What one process spends on a run, and how much of the run's cap it holds."""

import orjson

from judge_pipeline.errors import RunStopped, UserError
from judge_pipeline.judges.failures import JudgeFailure
from judge_pipeline.judges.model import JudgeModel
from judge_pipeline.judges.providers.exchange import Provider, Reply, Request
from judge_pipeline.judges.providers.listing import Listing, bundled_table
from judge_pipeline.judges.providers.prices import BATCH, Price, stated_price
from judge_pipeline.judges.questions import Usage
from judge_pipeline.settings import RunOptions
from judge_pipeline.store.records import Run, Spending

FRAMING_TOKENS = 64
"""What a chat template adds to the messages."""
MOST_IMAGE_TOKENS = 50_000
"""The most that a known model bills for one image: gpt-4o-mini's 48,169."""


def price_of(listed: Price | None, judge: JudgeModel, options: RunOptions) -> Price | None:
    """The direct price, which has those of the other tiers."""
    if options.input_price is not None and options.output_price is not None:
        return stated_price(judge.provider, options.input_price, options.output_price)
    if options.max_cost and listed is None:
        raise UserError(
            "--max-cost needs the model's price, which is unknown. Set input_price and output_price "
            "(US dollars per million tokens) in judge.yaml, or pass --input-price and --output-price."
        )
    return listed


def batch_price(run: Run) -> Price | None:
    price = price_of(Listing(bundled_table(), run.judge.provider, run.judge.model).price, run.judge, run.settings)
    return price and price.at(BATCH)


def cost_of(reply: Reply, price: Price | None) -> float | None:
    if price is None or reply.input_tokens is None or reply.output_tokens is None:
        return None
    bill = price.bill(reply.input_tokens, reply.output_tokens, reply.cache_read, reply.cache_written)
    return bill * price.regions.get(reply.region, 1)


def prompt_bytes(request: Request) -> int:
    return request.size + len(orjson.dumps(request.schema))


class Budget:
    """Under a cap, the most that a request could cost is set aside before it is sent, out of money that the ledger has
    granted. So the cap holds even if this process dies, and however many others judge the same run.
    """

    def __init__(self, provider: Provider, run: Run, earlier: Spending) -> None:
        self.price = price_of(provider.price, run.judge, run.settings)
        self.cap = run.settings.max_cost
        self._tier = run.settings.service_tier
        self._in_batches = run.settings.batch_api
        self.spent = Spending(longest_reply=earlier.longest_reply)
        self.set_aside = 0.0
        self.granted = 0.0
        """The most that `spent.at_most` and `set_aside` may add up to."""
        self._listed = self.price is provider.price
        self._billed_before = bool(earlier.longest_reply)

    @property
    def awaits_first_bill(self) -> bool:
        """The first request goes alone, since only a bill shows whether the judge reasons beyond `max_tokens`."""
        return bool(self.set_aside) and not (self._billed_before or self.spent.at_most)

    def worst(self, request: Request) -> float:
        """No tokenizer makes more tokens than there are bytes, and a provider may serve flex at its direct price."""
        longest = self.spent.longest_reply
        reply_tokens = 2 * longest if longest > request.max_tokens else request.max_tokens
        prompt_tokens = prompt_bytes(request) + FRAMING_TOKENS + MOST_IMAGE_TOKENS * len(request.images)
        price = self.price and self.price.at(BATCH if self._in_batches else None)
        return price.at_most(prompt_tokens, reply_tokens) if price else 0

    def expect(self, longest_reply: int) -> None:
        """Learn of a reply that was not charged here."""
        self.spent = self.spent._replace(longest_reply=max(self.spent.longest_reply, longest_reply))

    def take(self, amount: float) -> bool:
        if self.spent.at_most + self.set_aside + amount > self.granted + 1e-12:
            return False
        self.set_aside += amount
        return True

    def give_back(self, amount: float) -> None:
        self.set_aside -= amount
        if self.set_aside < 1e-12:
            self.set_aside = 0

    def charge(self, request: Request, result: Reply | JudgeFailure | None) -> Usage:
        """Count one request. None stands for one that was abandoned. Without a bill, it counts at its worst."""
        if isinstance(result, Reply):
            usage = Usage.of(result, self._cost(result))
            unbilled = usage.cost is None
        else:
            usage, unbilled = Usage(calls=int(result is None or result.sent)), result is None or result.maybe_billed
        at_most = self.spent.at_most + (self.worst(request) if unbilled else usage.cost or 0)
        self.spent = Spending(self.spent.usage.plus(usage), at_most, max(self.spent.longest_reply, usage.output_tokens))
        return usage

    def exhausted(self) -> RunStopped:
        return RunStopped(f"The next request could take the run past ${self.cap:g}. Raise --max-cost to go on.")

    def _cost(self, reply: Reply) -> float | None:
        if self._listed and reply.cost:
            return reply.cost
        return cost_of(reply, self.price and self.price.at(reply.tier or self._tier))
