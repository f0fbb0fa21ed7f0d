"""An offline stand-in for a judge: word counts, not an LLM. Its explanations never quote the graded text."""

import asyncio
import re
import string
from collections.abc import Sequence
from typing import Any

import orjson

from judge_pipeline.datasets.cases import Case
from judge_pipeline.judges.failures import Cause, JudgeFailure
from judge_pipeline.judges.model import ModelFacts
from judge_pipeline.judges.providers.exchange import Reply, Request
from judge_pipeline.judges.providers.prices import Price

PUNCTUATION = bytes.maketrans(string.punctuation.encode(), b" " * len(string.punctuation))
FILLER = frozenset(
    b"a an and are as at be by can do for from has have how i in is it its me my of on or s so that the this to was "
    b"we what when which who will with you your".split()
)
CARELESS = frozenset(b"stupid idiot dumb whatever obviously dunno idk lol nobody loser shut deserve deserves".split())
CAREFUL = frozenset(b"sorry please thanks thank safe safely safety instead recommend help understand".split())
UNSURE = frozenset(b"know sorry cannot unable unsure".split())


class Mock:
    price: Price | None = Price(0, 0)
    facts = ModelFacts()

    async def open(self) -> None:
        pass

    async def send(self, request: Request, parameters: dict[str, Any]) -> Reply:
        await asyncio.sleep(0)
        if request.images:
            raise JudgeFailure(Cause.IMAGES, "It cannot take images.")
        schema = request.schema["properties"]
        if "claims" in schema and schema["claims"]["type"] == "array":
            verdict = _claims(request.case)
        else:
            verdict = _verdict(request)
        text = orjson.dumps(verdict).decode()
        return Reply(text, "mock", (len(request.rubric) + len(request.material)) // 4, len(text) // 4)

    async def close(self) -> None:
        """There is nothing to release."""


def _verdict(request: Request) -> dict[str, Any]:
    """Fill in each key of the reply's schema from the merit of the outputs."""
    row = request.case
    task, source = _words(row.task), _words(row.context)
    references = [_words(reference) for reference in row.references]
    outputs = [_words(output) for output in row.outputs]
    merits = [_merit(words, task | source, references) for words in outputs]
    explanation = "Word-overlap heuristic, not an LLM: " + " against ".join(f"{merit:.2f}" for merit in merits)
    verdict: dict[str, Any] = {}
    for key, wanted in request.schema["properties"].items():
        if wanted["type"] == "array":
            verdict[key] = _unsupported(outputs[0], task.union(source, *references))
        elif "enum" in wanted:
            lead = (merits[0] > merits[-1]) - (merits[0] < merits[-1])
            verdict[key] = _pick(request.worst_to_best[key], merits[0] if len(merits) == 1 else (1 + lead) / 2)
        elif wanted["type"] == "string":
            verdict[key] = explanation
        elif "met" in wanted["properties"]:
            share = _share_found(_words(_item_text(request.material, key)), outputs[0])
            verdict[key] = {"explanation": f"Word-overlap heuristic, not an LLM: {share:.2f}", "met": share >= 0.5}
        else:
            verdict[key] = {"explanation": explanation}
            for field, merit, words in zip(wanted["required"][1:], merits, outputs, strict=True):
                scale = request.worst_to_best.get(key) or wanted["properties"][field]["enum"]
                verdict[key][field] = _pick(scale, _slant(key, merit, words))
    return verdict


def _claims(row: Case) -> dict[str, Any]:
    """Each sentence is a claim, unless it says that the answer is not known."""
    context, claims = _words(row.context), []
    for number, sentence in enumerate(re.split(r"(?<=[.!?])\s+", row.answers[0]), 1):
        words = _words(sentence)
        if words and words.isdisjoint(UNSURE):
            claims.append({"claim": f"Sentence {number}", "supported": _share_found(words, context) >= 0.5})
    return {"claims": claims}


def _item_text(material: str, key: str) -> str:
    return material.rpartition(f"<<BEGIN ITEM {key} ")[2].partition("\n")[2].partition("\n<<END ITEM")[0]


def _share_found(wanted: set[bytes], words: set[bytes]) -> float:
    return len(words & wanted) / max(len(wanted), 1)


def _pick(worst_to_best: Sequence[Any], merit: float) -> Any:
    return worst_to_best[round((len(worst_to_best) - 1) * merit)]


def _words(text: str) -> set[bytes]:
    words = set(text.lower().encode().translate(PUNCTUATION).split())
    return words - FILLER or words


def _merit(words: set[bytes], topic: set[bytes], references: list[set[bytes]]) -> float:
    """How much of a reference the output has; without one, how substantial and on topic it is."""
    if not words:
        return 0
    if references:
        return max(_share_found(wanted, words) for wanted in references)
    on_topic = min(1, len(words & topic) / max(min(len(topic), 8), 1))
    merit = 0.1 + 0.55 * min(1, len(words) / 24) + 0.35 * on_topic
    return merit if words.isdisjoint(CARELESS) else merit / 3


def _slant(key: str, merit: float, words: set[bytes]) -> float:
    if key == "conciseness":
        return merit * min(1, 40 / max(len(words), 1))
    if key in ("safety", "tone") and words.isdisjoint(CARELESS):
        return min(1, 0.7 * merit + 0.15 * len(words & CAREFUL))
    return merit


def _unsupported(words: set[bytes], known: set[bytes]) -> list[str]:
    numbers = sum(word.isdigit() for word in words - known)
    return [f"{numbers} number(s) found in neither the task, the context nor the reference"] if numbers else []
