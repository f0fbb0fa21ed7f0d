import re
from pathlib import Path

import dagster as dg
import pandas as pd
import pytest

from judge_pipeline.definitions import defs
from judge_pipeline.defs.schemas import TYPES
from judge_pipeline.engine.judging.progress import occasional_lines
from judge_pipeline_tests.support.commands import llm_judge, write_jsonl, write_rows
from judge_pipeline_tests.support.factories import make_judged
from judge_pipeline_tests.support.judge_server import error


def evaluate(instance, job="evaluate_file", **config):
    return defs.resolve_job_def(job).execute_in_process(config, instance, raise_on_error=False)


def metadata(instance, asset):
    event = instance.get_latest_materialization_event(dg.AssetKey(asset))
    return {name: entry.value for name, entry in event.asset_materialization.metadata.items()}


def check(instance, name, asset="comparison"):
    record = instance.get_latest_asset_check_evaluation_record(dg.AssetCheckKey(dg.AssetKey(asset), name))
    return record.evaluation


def failure(result):
    return result.get_step_failure_events()[0].step_failure_data.error.message


def version(instance, name, worths, **config):
    return evaluate(instance, input=write_rows(f"{name}.jsonl", worths), experiment="qa", **config)


def test_the_code_location_loads():
    dg.Definitions.validate_loadable(defs)
    fields = defs.resolve_job_def("evaluate_file").config_mapping.config_schema.config_type.fields
    assert all(field.description for field in fields.values())
    assert [name for name, field in fields.items() if field.default_provided] == [
        "input",
        "experiment",
        "provider",
        "model",
        "fail_on_regression",
    ]
    assert not fields["provider"].default_value


def test_the_sample_job_runs_as_it_is_and_fills_in_the_metadata(instance):
    assert evaluate(instance, "evaluate_sample").success
    assert metadata(instance, "dataset").items() >= {"dagster/row_count": 18, "kind": "reference"}.items()
    assert metadata(instance, "judged_rows")["judged"] == 18
    summary = metadata(instance, "run_summary")
    assert "not an LLM" in summary["summary"]
    assert "qa-12" in summary["worst rows"]
    assert 0.8 < summary["score"] < 0.9
    assert check(instance, "no_regression").description == "Nothing to compare with: this is a first run."


def test_every_asset_loads_as_a_dataframe(instance, server):
    write_jsonl("labels.jsonl", [{"id": f"r{index}", "label": index} for index in range(10)])
    version(instance, "v1", [10] * 10)
    version(instance, "v2", range(1, 11), labels="labels.jsonl")
    key = instance.get_dynamic_partitions("judge_runs")[-1]

    def load(asset):
        return defs.load_asset_value(asset, instance=instance, partition_key=key)

    assert load("dataset")["id"].tolist() == [f"r{index}" for index in range(10)]
    assert load("judged_rows")["helpfulness_score"].tolist() == list(range(1, 11))
    assert load("run_summary").set_index("metric")["value"]["mean_score"] == pytest.approx(0.5)
    assert load("comparison").loc[0, ["verdict", "change"]].tolist() == ["regression", pytest.approx(-0.5)]
    assert load("audit").set_index("metric")["value"]["spearman"] == pytest.approx(1)


def test_the_default_baseline_passes_over_a_regressed_run_and_yields_to_a_pin(instance, server):
    version(instance, "v1", [8] * 10)
    assert version(instance, "v2", [3] * 10).success
    regressed = check(instance, "no_regression")
    assert (regressed.passed, regressed.severity) == (False, dg.AssetCheckSeverity.WARN)
    assert not version(instance, "v3", [4] * 10, fail_on_regression=True).success
    assert metadata(instance, "comparison")["baseline"].startswith("qa-v1-")
    llm_judge("experiments", "pin", "qa/v2")
    assert version(instance, "v4", [5] * 10, fail_on_regression=True).success
    assert metadata(instance, "comparison")["verdict"] == "improvement"


def test_the_gate_does_not_pass_when_the_only_earlier_run_is_unfinished(instance, server):
    server.script = lambda call: error(400) if call.number == 0 else None
    assert not version(instance, "v1", [8] * 10).success
    assert not check(instance, "all_rows_judged", "judged_rows").passed
    assert "fell significantly" in failure(version(instance, "v2", [2] * 10, fail_on_regression=True))
    assert "min_coverage asks" in failure(version(instance, "v3", [8] * 10, fail_on_regression=True))


def test_going_back_to_a_worse_version_is_a_regression(instance, server):
    gated = {"fail_on_regression": True}
    assert [version(instance, "data", [worth] * 10, **gated).success for worth in (3, 9, 3, 9)] == [1, 1, 0, 1]


def test_neither_a_sample_nor_a_run_that_failed_the_gate_becomes_the_baseline(instance, server):
    version(instance, "v1", [9] * 20)
    version(instance, "v1", [9] * 20, sample=5)
    for name in ("half gone", "still half gone"):
        assert not version(instance, name, [9] * 10, fail_on_regression=True).success
        assert re.fullmatch(r"qa-v1-\w+", metadata(instance, "comparison")["baseline"])


def test_a_launch_that_fails_validation_leaves_the_run_that_skipped_those_rows_complete(instance, server):
    path = write_jsonl("bad.jsonl", [{"prompt": "Fine", "response": "Yes"}, {"prompt": "", "response": "No"}])
    for skip in (True, False):
        assert evaluate(instance, input=path, experiment="qa", skip_invalid=skip).success is skip
    assert [run["status"] for run in llm_judge("experiments", "runs", "--json").json] == ["complete", "invalid"]


def test_an_invalid_dataset_fails_its_check_before_any_call(instance, server):
    path = write_jsonl("bad.jsonl", [{"prompt": "Fine", "response": "Yes"}, {"prompt": "", "response": "No"}])
    message = failure(evaluate(instance, input=path, experiment="qa"))
    assert "On line 2" in message and "skip_invalid: true" in message and "--" not in message
    assert not check(instance, "valid_rows", "dataset").passed
    assert not server.calls


@pytest.mark.parametrize(
    ("config", "message"),
    [
        ({"input": "general_qa"}, "No judge is configured"),
        ({"input": "missing.csv", "provider": "mock"}, "missing.csv"),
        ({"input": "rag", "provider": "mock", "workers": 0}, "Setting 'workers'"),
        ({"input": "rag", "provider": "mock", "fail_on_regression": True}, "needs a run to compare with"),
    ],
)
def test_bad_config_fails_with_its_reason(instance, config, message):
    assert message in failure(evaluate(instance, **config))


def test_run_config_takes_several_inputs_and_their_questions(instance, server):
    inputs = [write_jsonl(f"{name}.jsonl", [{"id": 1, "output": f"From {name}"}]) for name in ("one", "two")]
    questions = write_jsonl("asked.jsonl", [{"id": 1, "question": "Who?", "tier": "gold"}])
    assert evaluate(instance, input=inputs, questions=questions, against="two", slice_by=["tier"]).success
    [call] = server.calls
    assert all(text in call.prompt for text in ("Who?", "From one", "From two"))


def test_a_run_without_an_experiment_resumes_and_leaves_the_users_store_alone(instance, server):
    for _ in range(2):
        assert evaluate(instance, input=write_rows("rows.jsonl", [5] * 3)).success
    assert len(server.calls) == 3
    assert not Path(".llm_judge/experiments.db").exists()


def test_a_partition_that_is_no_run_says_how_to_start_one(instance):
    instance.add_dynamic_partitions("judge_runs", ["typed-by-hand"])
    job = defs.resolve_job_def("judge_run")
    result = job.execute_in_process(instance=instance, partition_key="typed-by-hand", raise_on_error=False)
    assert "start a new one with the evaluate_file job" in failure(result)


def test_one_launch_is_one_run_whose_tags_and_log_give_the_verdict(instance, server):
    version(instance, "v1", [8] * 70)
    result = version(instance, "v2", [3] * 60 + [8] * 10)
    tags = instance.get_run_by_id(result.run_id).tags
    shown = [tags[f"judge_pipeline/{name}"] for name in ("experiment", "run_name", "verdict")]
    assert (shown, len(instance.get_runs())) == (["qa", "v2", "regression"], 2)
    assert any(
        "qa/v2: gate: failed, but not enforced" in each.user_message for each in instance.all_logs(result.run_id)
    )
    listed = metadata(instance, "comparison")["comparison"]
    assert (listed.count("* worse"), listed.count("Fine.")) == (50, 100)
    assert "and 10 more" in listed and f"experiments report {tags['judge_pipeline/run']}" in listed
    assert sum(event.event_type_value == "LOADED_INPUT" for event in result.all_events) >= 3


def test_each_experiment_has_its_own_history_and_no_finished_run_is_missing(instance, server):
    for experiment, worth in (("one", 10), ("two", 1), ("one", 1), ("one", 1)):
        evaluate(instance, input=write_rows("rows.jsonl", [worth] * 5), experiment=experiment)
    records = instance.fetch_materializations(dg.AssetKey(["one", "comparison"]), 9, ascending=True).records
    assert [each.asset_materialization.metadata["score"].value for each in records] == [1, 0]
    partitions = set(instance.get_dynamic_partitions("judge_runs"))
    for asset in ("dataset", "judged_rows", "run_summary", "audit", "comparison"):
        assert instance.get_materialized_partitions(dg.AssetKey(asset)) == partitions


def test_a_dry_run_logs_its_estimate_and_makes_nothing(instance, server):
    result = version(instance, "v1", [8] * 10, dry_run=True)
    assert result.success and not (server.calls or result.get_asset_materialization_events())
    assert any("rows to judge: 10 of 10" in each.user_message for each in instance.all_logs(result.run_id))
    assert "rows to judge: 10 of 10" in instance.get_run_by_id(result.run_id).tags["judge_pipeline/estimate"]


def test_a_resumed_run_counts_all_its_rows(instance, server, monkeypatch):
    server.script = lambda call: error(400) if call.number < 4 else None
    version(instance, "v1", [8] * 10)
    monkeypatch.setattr(occasional_lines, "__defaults__", (0,))
    logs = instance.all_logs(version(instance, "v1", [8] * 10).run_id)
    assert any(each.user_message.startswith("10/10 rows") for each in logs)


def test_a_drop_is_accepted_by_a_job(instance, server):
    gated = {"fail_on_regression": True}
    assert [version(instance, name, [worth] * 10, **gated).success for name, worth in (("v1", 9), ("v2", 3))] == [1, 0]
    assert evaluate(instance, "accept_run", run="qa/v2").success
    assert [version(instance, name, [3] * 10, **gated).success for name in ("v2", "v3")] == [1, 1]


def test_a_users_asset_loads_many_partitions_as_one_frame(instance, server):
    @dg.asset
    def every_run(run_summary: pd.DataFrame):
        return run_summary[run_summary["metric"] == "mean_score"]["value"].tolist()

    version(instance, "v1", [10] * 5), version(instance, "v2", [1] * 5)
    job = dg.Definitions.merge(defs, dg.Definitions(assets=[every_run])).resolve_implicit_global_asset_job_def()
    assert job.execute_in_process(instance=instance, asset_selection=[every_run.key]).output_for_node("every_run") == [
        1,
        0,
    ]


@pytest.mark.parametrize("fault", [{"overall_score": 1.5}, {"cause": "timeout"}, {"ok": False, "cause": "timeout"}])
def test_the_schema_of_judged_rows_holds_real_constraints(fault):
    rows = make_judged([0.5]).rows.assign(run_id="qa-v1")
    assert dg.check_dagster_type(TYPES["judged_rows"], rows).success
    assert not dg.check_dagster_type(TYPES["judged_rows"], rows.assign(**fault)).success
