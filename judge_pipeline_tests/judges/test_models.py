"""What a run makes of a model's end of service and of its reasoning."""

from datetime import date, timedelta

import pytest

from judge_pipeline.judges.providers.through_litellm import litellm


@pytest.mark.parametrize(("days", "verb"), [(-5, "ended"), (60, "ends"), (62, None)])
def test_a_judge_near_its_end_is_warned_of_with_its_successor(batch, monkeypatch, days, verb):
    ends = date.today() + timedelta(days)
    entry = {"litellm_provider": "openai", "deprecation_date": str(ends), "successor_model": "heir"}
    monkeypatch.setitem(litellm.model_cost, "elder", entry)
    said = " ".join(batch("openai/elder", "--dry-run").text.split())
    assert f"openai/elder {verb} on {ends}. Move to heir" in said if verb else "warning" not in said
