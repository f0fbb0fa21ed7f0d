"""The batch API of a judge, with the address and the key that its direct calls would use."""

import re

from judge_pipeline.environment import variables
from judge_pipeline.errors import UserError
from judge_pipeline.judges.batches.anthropic import AnthropicBatches
from judge_pipeline.judges.batches.client import Client
from judge_pipeline.judges.batches.gemini import GeminiBatches
from judge_pipeline.judges.batches.openai import OpenAIBatches
from judge_pipeline.judges.batches.protocol import BatchApi
from judge_pipeline.judges.model import JudgeModel
from judge_pipeline.judges.selection import checked_address, key_variable

KEYS = {
    "openai": {"OPENAI_API_KEY": "authorization"},
    "azure": {"AZURE_OPENAI_API_KEY": "api-key", "AZURE_API_KEY": "api-key", "AZURE_AD_TOKEN": "authorization"},
    "anthropic": {"ANTHROPIC_API_KEY": "x-api-key", "ANTHROPIC_AUTH_TOKEN": "authorization"},
    "gemini": {"GOOGLE_API_KEY": "x-goog-api-key", "GEMINI_API_KEY": "x-goog-api-key"},
}
"""For each variable that may hold a provider's key, its header. The first that is set counts."""
OPENAI_ACCOUNT = {
    "OPENAI_ORG_ID": "openai-organization",
    "OPENAI_ORGANIZATION": "openai-organization",
    "OPENAI_PROJECT_ID": "openai-project",
}


def open_batch_api(judge: JudgeModel) -> BatchApi:
    address, headers = checked_address(judge), _key_header(judge.provider)
    if judge.provider == "openai":
        headers |= {header: value for name, header in OPENAI_ACCOUNT.items() if (value := variables().get(name))}
        return OpenAIBatches(Client(_without(address, "/chat/completions") or "https://api.openai.com/v1", headers))
    if judge.provider == "azure":
        if not address:
            raise UserError("Set AZURE_API_BASE to your resource's address, such as https://NAME.openai.azure.com.")
        return OpenAIBatches(Client(_without(address.partition("?")[0], "/openai(/.*)?") + "/openai/v1", headers))
    if judge.provider == "anthropic":
        headers["anthropic-version"] = "2023-06-01"
        return AnthropicBatches(Client(_without(address, "/v1(/messages)?") or "https://api.anthropic.com", headers))
    root = _without(address, "/v1(alpha|beta)?") or "https://generativelanguage.googleapis.com"
    return GeminiBatches(Client(root, headers), judge.model)


def _key_header(provider: str) -> dict[str, str]:
    values = variables()
    for name, header in KEYS[provider].items():
        if name in values:
            return {header: f"Bearer {values[name]}" if header == "authorization" else values[name]}
    raise UserError(f"No API key is set for the batch API. Set {key_variable(provider)}.")


def _without(address: str, ending: str) -> str:
    return re.sub(rf"({ending})?/?(?=\?|$)", "", address)
