"""The column names in common use, and the role that each one fills."""

import re
from collections.abc import Iterable

TASK = "task_description"
ROLES = (
    *("id", TASK, "output", "output_a", "output_b", "reference", "context"),
    *("category", "model", "model_a", "model_b", "must_pass", "rubric"),
    *("system", "history", "tools", "tool_calls", "images"),
)
CHAT = ("messages", "conversation", "conversations")
RETRIEVED = ("retrieved_contexts", "retrieved_context", "retrieval_context")

_NAMES = {
    "id": ("id", "question_id", "pair_id", "idx"),
    TASK: (TASK, "task", "prompt", "question", "instruction", "input", "query", "user_input", "user_query"),
    "output": (
        *("output", "response", "completion", "prediction", "actual_output", "model_answer", "system_output"),
        *("model_output", "model_response", "generated_answer", "answer"),
    ),
    "reference": (
        *("reference", "references", "reference_answer", "ground_truth", "ground_truths", "expected"),
        *("expected_output", "expected_answer", "expected_response", "target", "ideal", "gold", "gold_answer"),
        "answers",
    ),
    "context": ("context", "contexts", "knowledge", *RETRIEVED),
    "category": ("category", "tag", "subset"),
    "model": ("model", "generator", "model_id", "model_name", "system_id"),
}
_SUFFIXES = {"_a": ("_a", "_1", "1"), "_b": ("_b", "_2", "2")}
_ROLE_OF = (
    {name: role for role, names in _NAMES.items() for name in names}
    | {
        name + suffix: role + side
        for role in ("output", "model")
        for name in _NAMES[role]
        for side, suffixes in _SUFFIXES.items()
        for suffix in suffixes
    }
    | {"chosen": "output_a", "rejected": "output_b", "chosen_model": "model_a", "rejected_model": "model_b"}
    | dict.fromkeys(CHAT, "chat")
)
_ROLE_OF |= {name.replace("_", ""): role for name, role in _ROLE_OF.items()}

# Names that also mean other things. Each fills its role only if no column above does, and its values fit.
_SPARE_NAMES = {
    "id": ("task_id", "custom_id", "trace_id", "conversation_id"),
    TASK: ("turns", "gen_ai.input.messages"),
    "output": ("choices", "model_responses", "gen_ai.output.messages"),
    "output_a": ("conversation_a", "messages_a"),
    "output_b": ("conversation_b", "messages_b"),
    "chat": ("traj", "trajectory", "trace", "transcript", "chat", "dialog", "dialogue", "contents"),
    "reference": ("truth", "reference_response", "questions.answer"),
    "context": ("documents", "retrieved_documents"),
    "must_pass": ("must_pass",),
    "rubric": ("rubric", "rubrics", "checklist"),
    "system": ("system", "system_prompt", "system_message", "system_instruction", "gen_ai.system_instructions"),
    "history": ("history", "chat_history", "conversation_history"),
    "tools": ("tools", "tool_definitions", "functions", "gen_ai.tool.definitions"),
    "tool_calls": ("tool_calls",),
    "images": ("image", "images", "image_url", "image_urls"),
}
_SPARE_ROLE_OF = {name.replace("_", ""): role for role, names in _SPARE_NAMES.items() for name in names}


def normalise(header: str) -> str:
    """`Ground Truth`, `ground-truth` and `GROUND_TRUTH` are one name."""
    return re.sub(r"[\s_\-\ufeff\u200b]+", "_", header.casefold()).strip("_")


def role_of(header: str) -> str | None:
    """One of `ROLES`, or `chat` for a column of messages."""
    return _ROLE_OF.get(normalise(header))


def spare_role_of(header: str) -> str | None:
    """The role that a column may fill if no other does."""
    return _SPARE_ROLE_OF.get(normalise(header).replace("_", ""))


def find_column(name: str, columns: Iterable[str]) -> str | None:
    """The column that a user means by this name."""
    columns = list(columns)
    if name in columns:
        return name
    return next((column for column in reversed(columns) if normalise(column) == normalise(name)), None)


def names_a_task(headers: Iterable[str]) -> bool:
    return any(role_of(header) in (TASK, "chat", "output_a") for header in headers)


def listed(headers: Iterable[str], limit: int = 30) -> str:
    """Headers for a message. In a file with no header they are graded text, so only what looks like a name shows."""
    headers = list(headers)
    name = r"[\w./()#%-]{1,40}" + (r"( [\w./()#%-]{1,15}){0,2}" if any(map(role_of, headers)) else "")
    shown = [header if re.fullmatch(name, header) else f"(column {number})" for number, header in enumerate(headers, 1)]
    return ", ".join(shown[:limit]) + (f" and {len(shown) - limit} more" if len(shown) > limit else "")
