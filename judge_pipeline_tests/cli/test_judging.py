import json
from pathlib import Path

import pytest

from judge_pipeline.datasets.samples import SAMPLES
from judge_pipeline_tests.support.commands import llm_judge, read_csv, run, started, write_jsonl, write_rows

PAIRS = [
    {"prompt": f"Task {index}", "output_a": f"A (worth {a})", "output_b": f"B (worth {b})"}
    | {"model_a": "alpha", "model_b": "beta"}
    for index, (a, b) in enumerate([(9, 3), (8, 2), (4, 7), (5, 5)])
]


@pytest.mark.parametrize("name", SAMPLES)
def test_every_sample_runs_offline_with_its_own_criteria(name):
    summary = llm_judge("--provider", "mock", "benchmark", name, "--json").json
    assert summary["ok"] == summary["rows"] == SAMPLES[name].rows
    assert "not an LLM" in summary["judge"]
    best, *_ = summary["models"].values()
    assert set(best["criteria"]) == set(SAMPLES[name].criteria)
    assert list(Path().iterdir()) == []


def test_the_mock_prefers_the_better_answer_and_is_the_same_each_time():
    answers = ["Boil the egg in water for seven minutes, then cool it and peel it.", "Boil it.", "Whatever, idiot.", ""]
    write_jsonl("rows.jsonl", [{"prompt": "How long do I boil an egg?", "response": each} for each in answers])
    for name in ("one.csv", "two.csv"):
        llm_judge("benchmark", "rows.jsonl", "--provider", "mock", "--output", name)
    scores = [float(row["overall_score"]) for row in read_csv("one.csv")]
    assert scores[0] > scores[1] > scores[2] >= scores[3] == 0
    assert read_csv("one.csv") == read_csv("two.csv")


def test_pairs_get_winners_and_win_rates(server):
    summary = llm_judge("batch", "--input", write_jsonl("pairs.jsonl", PAIRS), "--output", "out.csv", "--json").json
    assert [row["overall_winner"] for row in read_csv("out.csv")] == ["A", "A", "B", "tie"]
    assert {name: model["win_rate"] for name, model in summary["models"].items()} == {"alpha": 0.625, "beta": 0.375}


def test_both_orders_cancel_a_bias_for_the_first_position(server):
    def favour_first(call):
        entry = json.loads(call.verdict())["helpfulness"]
        return json.dumps({"helpfulness": entry | {"score_a": entry["score_a"] + 1}})

    server.script = favour_first
    llm_judge("batch", "--input", write_jsonl("pairs.jsonl", PAIRS), "--output", "out.csv", "--mitigate-bias")
    first, *_, even = read_csv("out.csv")
    assert (first["helpfulness_score_a"], first["helpfulness_score_b"], first["warnings"]) == ("9.5", "3.5", "")
    assert [even[name] for name in ("overall_winner", "winner_original", "winner_swapped")] == ["tie", "A", "B"]
    assert even["warnings"] == "the verdict depends on the order"
    assert len(server.calls) == 8


def test_context_references_custom_criteria_and_instructions_reach_the_judge(server):
    row = {"question": "Capital?", "answer": "It is Paris (worth 4)", "ground_truth": ["Paris"], "contexts": ["Atlas"]}
    Path("judge.yaml").write_text(
        "instructions: Be strict.\ncriteria:\n  - Tone\n"
        "  - {name: Cites sources, description: 'Does it name one?', scale: [0, 4], weight: 2}\n"
    )
    server.script = lambda call: call.verdict().replace("[]", '["It is sunny"]')
    llm_judge("benchmark", write_jsonl("rows.jsonl", [row]), "--config", "judge.yaml", "--output", "out.json")
    rubric, material = (message["content"] for message in server.calls[0].body["messages"])
    assert all(words in rubric for words in ("Be strict.", "Cites sources, an integer from 0", "Does it name one?"))
    assert all(words in material for words in ("Capital?", "Atlas", "\nParis\n"))
    [result] = json.loads(Path("out.json").read_text())
    assert result["overall_score"] == pytest.approx((2 * 1 + 3 / 9) / 3)
    assert (result["token_f1"], result["exact_match"]) == (pytest.approx(1 / 3), False)
    assert result["unsupported_claims"] == ["It is sunny"]


def test_skipped_rows_keep_their_place_and_are_no_score(server):
    write_jsonl("rows.jsonl", [{"prompt": prompt, "response": "Yes"} for prompt in ("One", "", "Three")])
    assert "--skip-invalid" in llm_judge("batch", "--input", "rows.jsonl", "--output", "out.csv", code=2).err
    assert not server.calls
    llm_judge("batch", "--input", "rows.jsonl", "--output", "out.csv", "--skip-invalid")
    rows = read_csv("out.csv")
    assert [(row["id"], row["ok"]) for row in rows] == [("0", "True"), ("1", "False"), ("2", "True")]
    assert (rows[1]["overall_score"], rows[1]["error"][:8]) == ("", "Skipped:")


def test_two_versions_sample_the_same_rows(server):
    for name, rows in (("v1", 100), ("v2", 100)):
        path = write_rows(f"{name}.jsonl", [len(name) + int(name[1])] * rows)
        llm_judge("batch", "--input", path, "--output", f"{name}.csv", "--sample", 10, "--seed", 1)
    assert [row["id"] for row in read_csv("v1.csv")] == [row["id"] for row in read_csv("v2.csv")]
    assert len(server.calls) == 20


@pytest.mark.parametrize(
    ("flags", "env", "message"),
    [
        (("--output", "out.txt"), {}, "must end in .csv or .json or .jsonl"),
        (("--output", "rows.jsonl"), {}, "would be overwritten"),
        (("--output", "rows.jsonl/out.csv"), {}, "Cannot write"),
        (("--output", "o.csv", "--report", "r.pdf"), {}, "must end in .md or .html"),
        ((), {}, "Add --output results.csv"),
        (("--experiment", "e"), {"JUDGE_DB_PATH": "rows.jsonl"}, "Cannot use the database"),
        (("--experiment", "e"), {"JUDGE_PROVIDER": ""}, "--provider mock"),
        (("--experiment", "e"), {"JUDGE_OPENAI_BASE_URL": "localhost:8000"}, "Set JUDGE_OPENAI_BASE_URL"),
        (("--experiment", "e"), {"JUDGE_MAX_DATASET_ROWS": "2"}, "JUDGE_MAX_DATASET_ROWS"),
        (("--experiment", "e"), {"JUDGE_MAX_DATASET_BYTES": "lots"}, "JUDGE_MAX_DATASET_BYTES"),
        (("--experiment", "e", "--provider", "opnai", "--model", "m"), {}, "Unknown provider 'opnai'"),
        (("--experiment", "e", "--provider", "openai"), {}, "needs a model"),
        (("--experiment", "e", "--workers", "0"), {}, "Setting 'workers'"),
        (("--experiment", "e", "--baseline", "nope"), {}, "No run 'nope'"),
        (("--experiment", "e", "--baseline", "pinned"), {}, "has no pinned run"),
        (("--experiment", "e", "--fail-on-regression"), {}, "Add --baseline"),
        (("--experiment", "e", "--early-stop"), {}, "Add --baseline"),
        (("--experiment", "e", "--labels", "nope.csv"), {}, "nope.csv"),
        (("--experiment", "e", "--config", "nope.yaml"), {}, "Cannot read nope.yaml"),
    ],
)
def test_mistakes_are_caught_before_the_first_call(server, monkeypatch, flags, env, message):
    for name, value in env.items():
        monkeypatch.setenv(name, value)
    assert message in llm_judge("batch", "--input", write_rows("rows.jsonl", [5] * 3), *flags, code=2).err
    assert not server.calls


def test_the_config_is_read_as_typed():
    Path("judge.yaml").write_text("provider: mock\nexperiment: 010\nrun_name: 1.10\nsample:\nskip_invalid: yes\n")
    llm_judge("benchmark", "rag", "--config", "judge.yaml")
    assert llm_judge("experiments", "show", "010/1.10", "--json").json["settings"]["skip_invalid"]


def test_a_reader_that_leaves_does_not_change_the_exit_code():
    with started("llm-judge", "--provider", "mock", "benchmark", "rag") as process:
        process.stdout.close()
        assert process.wait() == 0


def test_flags_beat_the_config_which_beats_dot_env(server, monkeypatch):
    monkeypatch.delenv("JUDGE_OPENAI_MODEL")
    Path(".env").write_text("JUDGE_MODEL=from-env\n")
    Path("judge.yaml").write_text("model: from-config\n")
    write_rows("rows.jsonl", [5])
    llm_judge("benchmark", "rows.jsonl")
    llm_judge("benchmark", "rows.jsonl", "--config", "judge.yaml")
    llm_judge("--model", "from-flag", "benchmark", "rows.jsonl", "--config", "judge.yaml")
    assert [call.body["model"] for call in server.calls] == ["from-env", "from-config", "from-flag"]


@pytest.mark.parametrize(
    ("command", "unwanted"),
    [
        (("--help",), {"dagster", "litellm", "pandas", "sqlalchemy"}),
        (("experiments", "runs"), {"dagster", "litellm", "pandas"}),
        (("datasets", "validate", SAMPLES["rag"].path), {"dagster", "litellm"}),
        (("--provider", "mock", "benchmark", "rag"), {"dagster", "litellm", "alembic", "scipy", "pandera", "upath"}),
    ],
)
def test_commands_import_only_what_they_need(command, unwanted):
    printed = run("llm-judge", *command, env={"PYTHONPROFILEIMPORTTIME": "1"})
    imported = {line.rpartition("|")[2].strip() for line in printed.splitlines()}
    assert "typer" in imported
    assert not imported & unwanted
