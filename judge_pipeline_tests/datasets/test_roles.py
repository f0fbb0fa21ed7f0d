import pytest

from judge_pipeline.datasets.scan import scan_dataset
from judge_pipeline.settings import DatasetOptions


@pytest.fixture
def scan(save):
    def scan(asker="user", answerer="assistant", keys=("role", "content")):
        turns = [("user", "Hi."), ("assistant", "Hello."), (asker, "Lock it."), (answerer, "Done.")]
        row = {"messages": [dict(zip(keys, turn, strict=True)) for turn in turns]}
        return scan_dataset(save("a.jsonl", [row]), DatasetOptions())

    return scan


@pytest.mark.parametrize("keys", [("role", "content"), ("from", "value")])
@pytest.mark.parametrize("garbled", ["{}.", " {} ", "{}:\n", "<|{}|>", "\u200b{}"])
def test_a_garbled_role_reads_as_the_clean_one(scan, garbled, keys):
    assert scan(garbled.format("user"), garbled.format("Assistant"), keys).fingerprint == scan().fingerprint


@pytest.mark.parametrize(
    ("roles", "cause"),
    [
        ({"answerer": "assistent"}, "nearly 'assistant'"),
        ({"asker": "uesr"}, "nearly 'user'"),
        ({"asker": " "}, "blank role"),
        ({"answerer": None}, "blank role"),
    ],
)
def test_a_misspelt_or_blank_role_is_an_error(scan, roles, cause):
    (error,) = scan(**roles).errors
    assert cause in error


@pytest.mark.parametrize("role", ["critic", "user_2", "user_proxy"])
def test_another_speaker_is_no_error(scan, role):
    assert not scan(asker=role).errors
