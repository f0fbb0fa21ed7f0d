import pytest

from judge_pipeline.store.store import Store


@pytest.fixture(params=["sqlite", "postgres"])
def address(request, isolated, tmp_path, monkeypatch):
    """JUDGE_DB_PATH, set to a database that has no tables yet."""
    sqlite = request.param == "sqlite"
    value = str(tmp_path / "store" / "runs.db") if sqlite else request.getfixturevalue("postgres").new_database()
    monkeypatch.setenv("JUDGE_DB_PATH", value)
    return value


@pytest.fixture
def store(address):
    with Store(address) as opened:
        yield opened
