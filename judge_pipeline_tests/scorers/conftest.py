import pytest

from judge_pipeline_tests.support.criteria import answer_any


@pytest.fixture
def judge(server):
    """The loopback judge, answering every kind of question."""
    server.script = answer_any
    return server
