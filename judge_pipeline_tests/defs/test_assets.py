import re
from pathlib import Path

import dagster as dg
import pytest

from judge_pipeline.definitions import defs
from judge_pipeline_tests.support.commands import llm_judge, write_jsonl, write_rows
from judge_pipeline_tests.support.judge_server import error


@pytest.fixture
def instance(dagster_home):
    with dg.DagsterInstance.get() as opened:
        yield opened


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
    assert not fields["provider"].default_provided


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
    assert not check(instance, "all_rows_judged").passed
    assert "fell significantly" in failure(version(instance, "v2", [2] * 10, fail_on_regression=True))
    assert "--min-coverage" in failure(version(instance, "v3", [8] * 10, fail_on_regression=True)).replace(
        "min_coverage", "--min-coverage"
    )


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
    assert "On line 2" in failure(evaluate(instance, input=path, experiment="qa"))
    assert not check(instance, "valid_rows", "dataset").passed
    assert not server.calls


@pytest.mark.parametrize(
    ("config", "message"),
    [
        ({"input": "general_qa"}, "No judge is configured"),
        ({"input": "missing.csv", "provider": "mock"}, "missing.csv"),
        ({"input": "rag", "provider": "mock", "workers": "many"}, "Setting 'workers'"),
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
