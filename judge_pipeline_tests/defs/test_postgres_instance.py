import os
from pathlib import Path

import dagster as dg
import pytest
import yaml

from judge_pipeline_tests.support import services
from judge_pipeline_tests.support.commands import EVALUATE_FILE, ROOT, llm_judge, run, write_config, write_rows
from judge_pipeline_tests.support.deployment import INSTANCE_CONFIG, shared_environment
from judge_pipeline_tests.support.services import SECRET, dump


@pytest.fixture
def pooled(server, monkeypatch):
    """Dagster's storage straight on Postgres, and the store through PgBouncer."""
    with services.postgres() as postgres, services.pgbouncer(postgres) as bouncer:
        variables = shared_environment(postgres)
        variables["JUDGE_DB_PATH"] = bouncer.pooled(variables["JUDGE_DB_PATH"])
        for name, value in variables.items():
            monkeypatch.setenv(name, value)
        yield


def test_the_shipped_configuration_adds_only_storage_to_the_default():
    shipped = yaml.safe_load(INSTANCE_CONFIG.read_text())
    del shipped["storage"]
    assert shipped == yaml.safe_load((ROOT / "dagster.yaml").read_text())


def test_the_job_gates_with_everything_on_postgres_and_no_secret_or_text_at_rest(pooled, monkeypatch):
    def evaluate(name, worth, code):
        rows = write_rows(f"data/{name}.jsonl", [worth] * 30)
        settings = write_config(input=rows, experiment="qa", fail_on_regression=True, report="r.html", junit="j.xml")
        return run(*EVALUATE_FILE, settings, code=code)

    printed = evaluate("v1", 9, code=0) + evaluate("v2", 3, code=1)
    assert "verdict: REGRESSION" in printed
    ids = [each["run_id"] for each in llm_judge("experiments", "runs", "--json").json]
    with dg.DagsterInstance.get() as instance:
        assert instance.get_dynamic_partitions("judge_runs") == ids
        assert instance.get_materialized_partitions(dg.AssetKey("comparison")) == set(ids)
    assert not list(Path().rglob("*.db"))

    monkeypatch.setenv("JUDGE_DB_PATH", os.environ["JUDGE_DB_PATH"].replace("%40", "!"))
    printed += evaluate("v3", 9, code=1)
    assert "authentication failed" in printed
    events = dump(os.environ["DAGSTER_POSTGRES_URL"].replace("+psycopg2", ""))
    assert "Cannot use the database" in events
    files = [path.read_text() for path in Path().rglob("*") if path.is_file() and path.suffix != ".jsonl"]
    assert not [text for text in (printed, events, *files) if SECRET in text or "(worth" in text]
