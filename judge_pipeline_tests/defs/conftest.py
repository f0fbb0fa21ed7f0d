import dagster as dg
import pytest


@pytest.fixture
def instance(dagster_home):
    with dg.DagsterInstance.get() as opened:
        yield opened
