"""Anthropic's and Gemini's own replies, as the chat completions that litellm would make of them."""

import json
from typing import Any

ANTHROPIC_FINISHES = {"max_tokens": "length", "model_context_window_exceeded": "length", "refusal": "content_filter"}
GEMINI_REFUSALS = ("SAFETY", "RECITATION", "BLOCKLIST", "PROHIBITED_CONTENT", "SPII", "LANGUAGE", "IMAGE_SAFETY")


def from_anthropic(message: Any) -> dict[str, Any]:
    """For a model that takes no schema, litellm asks for a tool call, whose input is then the reply."""
    blocks, usage = message["content"], message["usage"]
    calls = [json.dumps(block["input"]) for block in blocks if block["type"] == "tool_use"]
    text = calls[0] if calls else "".join(block["text"] for block in blocks if block["type"] == "text")
    read, written = (usage.get(f"cache_{name}_input_tokens") or 0 for name in ("read", "creation"))
    tokens = {
        "prompt_tokens": usage["input_tokens"] + read + written,
        "completion_tokens": usage["output_tokens"],
        "prompt_tokens_details": {"cached_tokens": read, "cache_write_tokens": written},
        "inference_geo": usage.get("inference_geo"),
    }
    return _completion(text, ANTHROPIC_FINISHES.get(message.get("stop_reason")), message.get("model"), tokens)


def from_gemini(response: Any) -> dict[str, Any]:
    candidate, usage = (response.get("candidates") or [{}])[0], response.get("usageMetadata") or {}
    parts = (candidate.get("content") or {}).get("parts") or []
    text = "".join(part.get("text", "") for part in parts if not part.get("thought"))
    finish = "length" if candidate.get("finishReason") == "MAX_TOKENS" else None
    if candidate.get("finishReason") in GEMINI_REFUSALS or (response.get("promptFeedback") or {}).get("blockReason"):
        finish = "content_filter"
    tokens = {
        "prompt_tokens": usage.get("promptTokenCount"),
        "completion_tokens": usage.get("candidatesTokenCount"),
        "total_tokens": usage.get("totalTokenCount"),  # which alone has the thinking
        "prompt_tokens_details": {"cached_tokens": usage.get("cachedContentTokenCount")},
    }
    return _completion(text, finish, response.get("modelVersion"), tokens)


def _completion(text: str, finish: str | None, model: str | None, usage: dict[str, Any]) -> dict[str, Any]:
    return {"choices": [{"message": {"content": text}, "finish_reason": finish}], "model": model, "usage": usage}
