import pytest

from judge_pipeline.reports.terminal import show
from judge_pipeline.store.store import Store


@pytest.fixture
def store():
    with Store(None) as temporary:
        yield temporary


@pytest.fixture
def printed(capsys):
    """The lines that the terminal shows for some sections."""

    def lines(*sections):
        show(*sections)
        return capsys.readouterr().out.splitlines()

    return lines
