"""Two versions of a synthetic help desk, judged by command. In the second, German rows lose their context."""

from judge_pipeline_tests.support.commands import llm_judge, write_jsonl
from judge_pipeline_tests.support.judge_server import error

ROWS = 200
HOSTILE = '=HYPERLINK("//b") </script><img src=x onerror=alert(1)> &#x3c; "q", #a=1&row=2'
HEBREW = "שלום, איך מאפסים Router בבית?"
LONG = " ".join(f"step{number}" for number in range(1500))


def trace(result, reply):
    call = {"id": "c1", "type": "function", "function": {"name": "find_order", "arguments": '{"order": "A17"}'}}
    return [
        {"role": "assistant", "content": None, "tool_calls": [call]},
        {"role": "tool", "tool_call_id": "c1", "content": result},
        {"role": "assistant", "content": reply},
    ]


def version(second):
    rows = []
    for n in range(ROWS):
        language = ("en", "fr", "es", "en", "de")[n % 5]
        lost = second and language == "de"
        worth = 2 + n % 2 if lost else 9 if second and n % 50 == 21 else 7 + n % 2
        answer = "I could not find anything on" if lost else "You have thirty days to ask for"
        rows.append(
            {
                "id": f"r{n}",
                "question": f"How long do I have for a refund of order {n}?",
                "context": "" if lost else "Refunds are open for thirty days.",
                "response": f"{answer} a refund of order {n}. (worth {worth})",
                "reference": "Thirty days.",
                "category": ("billing", "shipping", HOSTILE)[n % 3],
                "metadata": {"language": language, "shop": f"shop-{n % 7}"},
                "must_pass": n in (4, 5),
            }
        )
    rows[0] |= {"response": f"{LONG} {'ends badly' if second else 'ends well'} (worth {4 if second else 8})"}
    rows[1] |= {"question": HEBREW, "response": f"{HEBREW} (worth 8)"}
    rows[2] |= {"id": HOSTILE, "question": HOSTILE, "response": f"{HOSTILE} (worth 8)"}
    rows[3] |= {
        "response": trace("Error: timed out", "Try later. (worth 5)")
        if second
        else trace("shipped", "It has shipped. (worth 8)")
    }
    rows[6]["response"] += " unanswerable" * second
    rows[7]["id"], rows[7]["question"] = ("new", "Is there a shop?") if second else ("old", "Is there a fax?")
    return rows


def script(call):
    if "unanswerable" in call.prompt:
        return error(400, "The prompt was filtered.", "content_filter")
    return call.verdict(HOSTILE if "onerror" in call.prompt else "It follows the policy, as far as it goes.")


def judge_both():
    """Both versions are judged from one path, so only the store still has the first's text. Labels pass every row."""
    write_jsonl("labels.jsonl", ({"id": row["id"], "label": "pass"} for row in version(True)))
    run = ("batch", "--input", "answers.jsonl", "--experiment", "desk", "--run-name")
    write_jsonl("answers.jsonl", version(False))
    llm_judge(*run, "v1", "--keep-text")
    write_jsonl("answers.jsonl", version(True))
    report = ("--report", "report.html", "--include-text", "--labels", "labels.jsonl")
    llm_judge(*run, "v2", "--baseline", "desk/v1", *report, code=1)
