"""What a launch would cost, found without a call and without storing anything."""

from dataclasses import dataclass
from itertools import islice

from judge_pipeline.engine.budget import price_of, prompt_bytes
from judge_pipeline.engine.checkpoint import Checkpoint
from judge_pipeline.engine.launch import Launch
from judge_pipeline.engine.rereading import CheckedSource
from judge_pipeline.engine.scoring import Scoring
from judge_pipeline.engine.stores import Stores
from judge_pipeline.judges.answering import MORE_ROOM
from judge_pipeline.judges.selection import open_provider

CHUNK = 1000
BYTES_PER_TOKEN = 4
TOKENS_PER_IMAGE = 1500
TOKENS_PER_EXPLANATION = 60


@dataclass(frozen=True)
class DryRun:
    run_id: str
    rows: int
    to_judge: int
    reused: int
    """Rows that need no call: stored, checkpointed, or identical to another."""
    estimated_calls: int
    estimated_input_tokens: int
    estimated_output_tokens: int
    estimated_cost: float | None
    estimated_output_tokens_high: int
    """For a judge that reasons, what its replies have room for. For any other, the estimate itself."""
    estimated_cost_high: float | None

    def __str__(self) -> str:
        cost, replies = "unknown (set input_price and output_price)", f"{self.estimated_output_tokens:,}"
        if self.estimated_cost is not None:
            cost = f"${self.estimated_cost:,.4f}"
        if self.estimated_output_tokens_high > self.estimated_output_tokens:
            replies += f" to {self.estimated_output_tokens_high:,}"
            if self.estimated_cost_high:
                cost += f" to ${self.estimated_cost_high:,.4f}, by how long the judge reasons"
        return (
            f"Dry run: no call was made.\n"
            f"  rows to judge: {self.to_judge:,} of {self.rows:,}, in {self.estimated_calls:,} calls\n"
            f"  rows reused: {self.reused:,}\n"
            f"  estimated tokens: {self.estimated_input_tokens:,} in, {replies} out\n"
            f"  estimated cost: {cost}"
        )


def estimate(launch: Launch, stores: Stores) -> DryRun:
    run, manifest = launch.run, launch.dataset.manifest
    valid = manifest[manifest["skipped"] == ""]
    progress = stores.of(run).frames.progress(run.id)
    todo = valid[~valid["position"].isin(progress["position"][progress["ok"]])]
    output = run.settings.output
    checkpointed = Checkpoint(output, run.judge).judgments(valid["content_hash"]) if output else {}
    covered = {key for key, judgment in checkpointed.items() if not judgment.cause}
    cases = map(Scoring(run).open, CheckedSource(run, launch.source).cases(todo))
    to_judge = calls = size = images = explanations = room = 0
    while chunk := list(islice(cases, CHUNK)):
        own, elsewhere = stores.find(run, {key for opened in chunk for key in opened.questions})
        covered.update(own, elsewhere)
        for opened in chunk:
            requests = [each.prompt.request(each.case) for key, each in opened.questions.items() if key not in covered]
            covered.update(opened.questions)
            to_judge, calls = to_judge + bool(requests), calls + len(requests)
            size += sum(map(prompt_bytes, requests))
            images += sum(len(request.images) for request in requests)
            explanations += sum(request.explanations for request in requests)
            room += sum(request.max_tokens * MORE_ROOM for request in requests)
    tokens = size // BYTES_PER_TOKEN + images * TOKENS_PER_IMAGE, explanations * TOKENS_PER_EXPLANATION
    price = price_of(open_provider(run.judge, run.settings), run.settings)
    cost = price.of(*tokens) if price else None if calls else 0.0
    most = max(room, tokens[1]) if launch.model_facts.reasons else tokens[1]
    highest_cost = price.of(tokens[0], most) if price else cost
    return DryRun(run.id, run.rows, to_judge, len(valid) - to_judge, calls, *tokens, cost, most, highest_cost)
