import json

from judge_pipeline_tests.reports.html.experiment import HOSTILE
from judge_pipeline_tests.reports.html.reading import downloaded, panes
from judge_pipeline_tests.support.commands import llm_judge, write_jsonl


def test_labels_are_blind_survive_a_reload_and_feed_an_audit(desk):
    def tasks(keys):
        seen = []
        for key in keys:
            seen.append(panes(desk, "#labelling")["Task"])
            desk.keyboard.press(key)
        return seen

    desk.get_by_role("button", name="Label rows").click()
    assert not any(word in desk.inner_text("#labelling") for word in ("/10", "0.7", "follows the policy"))
    desk.keyboard.type(f"n{HOSTILE} pf\n")
    seen = tasks(["p", "f", "ArrowRight", "p"])
    desk.reload()
    desk.get_by_role("button", name="Label rows").click()
    assert desk.inner_text("#label-count") == "Row 5 of 199, 3 labelled"
    assert tasks(["ArrowLeft"] * 5)[:0:-1] == seen != sorted(seen)
    assert desk.input_value("#label-note") == f"{HOSTILE} pf"
    desk.keyboard.type("p" * 199)
    path = downloaded(desk, "Download labels")
    labels = [json.loads(line) for line in path.read_text().splitlines()]
    assert (labels[0]["note"], HOSTILE in [each["id"] for each in labels]) == (f"{HOSTILE} pf", True)
    found = llm_judge("experiments", "audit", "desk/v2", "--labels", path, "--json").json
    assert (found["labelled"], len(found["disagreements"]), found["warnings"]) == (199, 42, [])
    earlier = llm_judge("experiments", "audit", "desk/v1", "--labels", path, "--json").json
    assert (earlier["labelled"], earlier["unmatched"]) == (152, 47)


def test_pairs_without_ids_are_labelled_without_their_models_names(visit, server):
    pair = {"prompt": "Hi", "model_a": "alpha", "model_b": "beta", "output_a": "One (worth 9)", "output_b": "Two"}
    flags = ("--experiment", "e", "--report", "r.html", "--include-text")
    llm_judge("batch", "--input", write_jsonl("pairs.jsonl", [pair] * 3), *flags)
    page = visit("r.html")
    page.get_by_role("button", name="Label rows").click()
    assert list(panes(page, "#labelling")) == ["Task", "Output A", "Output B"]
    page.keyboard.type("abt")
    found = llm_judge("experiments", "audit", "e/pairs", "--labels", downloaded(page, "Download labels"), "--json").json
    assert {label: counts["A"] for label, counts in found["confusion"].items()} == {"A": 1, "B": 1, "tie": 1}
