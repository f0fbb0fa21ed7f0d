"""One agent's conversation as each tool writes it. `t` gives the text of each part."""

import json

PARTS = ("system", "ask", "earlier", "again", "aside", "tool", "argument", "result", "answer", "extra")
DOT = "iVBORw0KGgoAAAANSUhEUgAAAAEAAAABCAYAAAAfFcSJAAAADUlEQVR42mNk+M9QDwADhgGAWjR9awAAAABJRU5ErkJggg=="
DOT_URL = f"data:image/png;base64,{DOT}"


def user(content):
    return {"role": "user", "content": content}


def assistant(content, **fields):
    return {"role": "assistant", "content": content, **fields}


def called(name, result="ok", call_id="c1", **arguments):
    """A call and its result, in OpenAI's chat format."""
    call = {"id": call_id, "type": "function", "function": {"name": name, "arguments": json.dumps(arguments)}}
    return [assistant(None, tool_calls=[call]), {"role": "tool", "tool_call_id": call_id, "content": result}]


def openai_chat(t):
    call, result = called(t["tool"], t["result"], q=t["argument"])
    return [
        {"role": "system", "content": t["system"]},
        user([{"type": "text", "text": t["ask"]}]),
        assistant(None, refusal=t["earlier"]),
        user(t["again"]),
        call | {"content": t["aside"]},
        result,
        assistant(t["answer"], novel_key=t["extra"]),
    ]


def openai_responses(t):
    def said(text, **fields):
        return {"type": "message", "id": "m", "status": "completed"} | assistant(
            [{"type": "output_text", "text": text, "annotations": [], **fields}]
        )

    return [
        {"role": "developer", "content": t["system"]},
        user([{"type": "input_text", "text": t["ask"]}]),
        said(t["earlier"]),
        user(t["again"]),
        {"type": "web_search_call", "id": "w", "action": {"query": t["aside"]}},
        {"type": "function_call", "call_id": "c", "name": t["tool"], "arguments": json.dumps({"q": t["argument"]})},
        {"type": "function_call_output", "call_id": "c", "output": t["result"]},
        said(t["answer"], annotations=[{"title": t["extra"]}]),
    ]


def anthropic(t):
    use = {"type": "tool_use", "id": "u", "name": t["tool"], "input": {"q": t["argument"]}}
    messages = [
        user(t["ask"]),
        assistant([{"type": "text", "text": t["earlier"]}]),
        user(t["again"]),
        assistant([{"type": "text", "text": t["aside"]}, use]),
        user([{"type": "tool_result", "tool_use_id": "u", "content": [{"type": "text", "text": t["result"]}]}]),
        assistant([{"type": "text", "text": t["answer"]}, {"type": "novel_part", "body": t["extra"]}]),
    ]
    return {"model": "its-name", "system": [{"type": "text", "text": t["system"]}], "messages": messages}


def gemini(t):
    def turn(role, *parts):
        return {"role": role, "parts": [{"text": part} if isinstance(part, str) else part for part in parts]}

    contents = [
        turn("user", t["ask"]),
        turn("model", t["earlier"]),
        turn("user", t["again"]),
        turn("model", t["aside"], {"functionCall": {"name": t["tool"], "args": {"q": t["argument"]}}}),
        turn("user", {"functionResponse": {"name": "f", "response": {"value": t["result"]}}}),
        turn("model", t["answer"], {"executableCode": {"code": t["extra"]}}),
    ]
    return {"systemInstruction": {"parts": [{"text": t["system"]}]}, "contents": contents}


def langchain(t):
    call = {"name": t["tool"], "args": {"q": t["argument"]}, "id": "c", "type": "tool_call"}
    repeated = called(t["tool"], call_id="c", q=t["argument"])[0]["tool_calls"]
    return [
        {"type": "system", "content": t["system"]},
        {"type": "human", "content": t["ask"]},
        {"type": "ai", "content": t["earlier"], "response_metadata": {"model_name": "its-name"}},
        {"type": "human", "content": t["again"]},
        {"type": "ai", "content": t["aside"], "tool_calls": [call], "additional_kwargs": {"tool_calls": repeated}},
        {"type": "tool", "content": t["result"], "tool_call_id": "c", "artifact": t["extra"]},
        {"type": "ai", "content": t["answer"], "invalid_tool_calls": []},
    ]


def langchain_dicts(t):
    return [{"type": message["type"], "data": message} for message in langchain(t)]


def langchain_dumps(t):
    classes = {"system": "SystemMessage", "human": "HumanMessage", "ai": "AIMessage", "tool": "ToolMessage"}
    return [
        {"lc": 1, "type": "constructor", "id": ["langchain", "messages", classes[message["type"]]], "kwargs": message}
        for message in langchain(t)
    ]


def sharegpt(t):
    call = json.dumps({"name": t["tool"], "arguments": {"q": t["argument"]}}, ensure_ascii=False)
    turns = [("system", t["system"]), ("human", t["ask"]), ("gpt", t["earlier"]), ("human", t["again"])]
    turns += [("gpt", t["aside"]), ("function_call", call), ("observation", t["result"])]
    return [
        *({"from": role, "value": text} for role, text in turns),
        {"from": "gpt", "value": t["answer"], "novel_key": t["extra"]},
    ]


def azure(t):
    call = {"type": "tool_call", "tool_call_id": "c", "name": t["tool"], "arguments": {"q": t["argument"]}}
    return [
        {"role": "system", "content": t["system"]},
        user([{"type": "text", "text": t["ask"]}]) | {"createdAt": "2025-03-14T06:14:20Z"},
        assistant(t["earlier"], run_id="r"),
        user(t["again"]),
        assistant([{"type": "text", "text": t["aside"]}, call]),
        {"role": "tool", "tool_call_id": "c", "content": [{"type": "tool_result", "tool_result": {"v": t["result"]}}]},
        assistant(t["answer"], context=t["extra"]),
    ]


def opentelemetry(t):
    def turn(role, *parts):
        parts = [{"type": "text", "content": part} if isinstance(part, str) else part for part in parts]
        return {"role": role, "parts": parts}

    call = {"type": "tool_call", "id": "c", "name": t["tool"], "arguments": {"q": t["argument"]}}
    return [
        turn("system", t["system"]),
        turn("user", t["ask"]),
        turn("assistant", t["earlier"]),
        turn("user", t["again"]),
        turn("assistant", t["aside"], call),
        turn("tool", {"type": "tool_call_response", "id": "c", "response": t["result"]}),
        turn("assistant", t["answer"], {"type": "novel_part", "body": t["extra"]}) | {"finish_reason": "stop"},
    ]


FORMATS = (
    *(openai_chat, openai_responses, anthropic, gemini, langchain, langchain_dicts, langchain_dumps),
    *(sharegpt, azure, opentelemetry),
)
