"""What a launch would cost, found without a call and without storing anything."""

from dataclasses import dataclass
from itertools import islice

from judge_pipeline.engine.checkpoint import Checkpoint
from judge_pipeline.engine.judging.budget import price_of, prompt_bytes
from judge_pipeline.engine.judging.scoring import Scoring
from judge_pipeline.engine.launch import Launch
from judge_pipeline.engine.rereading import CheckedSource
from judge_pipeline.engine.stores import Stores
from judge_pipeline.judges.answering import MORE_ROOM
from judge_pipeline.judges.providers.prices import BATCH, FLEX
from judge_pipeline.judges.selection import open_provider

CHUNK = 1000
BYTES_PER_TOKEN = 4
TOKENS_PER_IMAGE = 1500
TOKENS_PER_EXPLANATION = 60
DIRECT = "direct"
FLAGS = {DIRECT: "", FLEX: "  with --service-tier flex", BATCH: "  with --batch-api"}


@dataclass(frozen=True)
class TierCost:
    low: float
    high: float

    def __str__(self) -> str:
        return f"${self.low:,.4f}" + (f" to ${self.high:,.4f}" if self.high > self.low else "")


@dataclass(frozen=True)
class DryRun:
    run_id: str
    rows: int
    to_judge: int
    reused: int
    """Rows that need no call: stored, checkpointed, in a pending batch, or identical to another."""
    estimated_calls: int
    estimated_input_tokens: int
    estimated_output_tokens: int
    estimated_cost: float | None
    """In the way of asking that the settings choose."""
    estimated_output_tokens_high: int
    """For a judge that reasons, what its replies have room for. For any other, the estimate itself."""
    estimated_cost_high: float | None
    estimated_costs: dict[str, TierCost]
    """For `direct`, and for `flex` and `batch` where the judge offers them. Empty if the price is unknown."""

    def __str__(self) -> str:
        cost, replies = "unknown (set input_price and output_price)", f"{self.estimated_output_tokens:,}"
        if self.estimated_cost is not None:
            cost = str(TierCost(self.estimated_cost, self.estimated_cost_high or 0))
        if self.estimated_output_tokens_high > self.estimated_output_tokens:
            replies += f" to {self.estimated_output_tokens_high:,}"
            cost += ", by how long the judge reasons" if self.estimated_cost_high else ""
        lines = [
            "Dry run: no call was made.",
            f"  rows to judge: {self.to_judge:,} of {self.rows:,}, in {self.estimated_calls:,} calls",
            f"  rows reused: {self.reused:,}",
            f"  estimated tokens: {self.estimated_input_tokens:,} in, {replies} out",
            f"  estimated cost: {cost}",
        ]
        if self.estimated_calls and len(self.estimated_costs) > 1:
            lines += [f"    {tier:6}  {each}{FLAGS[tier]}" for tier, each in self.estimated_costs.items()]
        return "\n".join(lines)


def estimate(launch: Launch, stores: Stores) -> DryRun:
    run, manifest = launch.run, launch.dataset.manifest
    valid = manifest[manifest["skipped"] == ""]
    progress = stores.of(run).frames.progress(run.id)
    todo = valid[~valid["position"].isin(progress["position"][progress["ok"]])]
    output = run.settings.output
    checkpointed = Checkpoint(output, run.judge).entries(valid["content_hash"]) if output else []
    covered = {each.judgment.key for each in checkpointed if not each.judgment.cause}
    cases = map(Scoring(run).open, CheckedSource(run, launch.source).cases(todo))
    to_judge = calls = size = images = explanations = room = 0
    while chunk := list(islice(cases, CHUNK)):
        keys = {key for opened in chunk for key in opened.questions}
        own, elsewhere = stores.find(run, keys)
        covered.update(own, elsewhere, stores.in_batches(run, keys))
        for opened in chunk:
            requests = [each.prompt.request(each.case) for key, each in opened.questions.items() if key not in covered]
            covered.update(opened.questions)
            to_judge, calls = to_judge + bool(requests), calls + len(requests)
            size += sum(map(prompt_bytes, requests))
            images += sum(len(request.images) for request in requests)
            explanations += sum(request.explanations for request in requests)
            room += sum(request.max_tokens * MORE_ROOM for request in requests)
    tokens = size // BYTES_PER_TOKEN + images * TOKENS_PER_IMAGE, explanations * TOKENS_PER_EXPLANATION
    most = max(room, tokens[1]) if launch.model_facts.reasons else tokens[1]
    price = price_of(open_provider(run.judge, run.settings).price, run.judge, run.settings)
    prices = {DIRECT: price, **price.tiers} if price else {}
    costs = {tier: TierCost(each.of(*tokens), each.of(tokens[0], most)) for tier, each in prices.items()}
    chosen = costs.get(BATCH if run.settings.batch_api else run.settings.service_tier or DIRECT, costs.get(DIRECT))
    free = None if calls else 0.0
    low, high = (chosen.low, chosen.high) if chosen else (free, free)
    return DryRun(run.id, run.rows, to_judge, len(valid) - to_judge, calls, *tokens, low, most, high, costs)
