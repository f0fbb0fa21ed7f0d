import re

import pytest
from typer.main import get_command

from judge_pipeline.cli.app import app
from judge_pipeline.cli.topics import TOPICS
from judge_pipeline.settings import Settings
from judge_pipeline_tests.support.commands import llm_judge


def test_every_setting_has_one_topic():
    placed = [name for names in TOPICS.values() for name in names]
    assert [name for name in Settings.model_fields if placed.count(name) != 1] == []


@pytest.mark.parametrize("line", ["batch", "benchmark", "experiments report"])
def test_help_lists_every_option_with_the_common_ones_first(line):
    command = get_command(app)
    for name in line.split():
        command = command.commands[name]
    flags = [each.opts[0] for each in command.params if each.param_type_name == "option"]
    printed = llm_judge(*line.split(), "--help").out
    assert sorted(re.findall(r"^  (--[\w-]+)", printed, re.MULTILINE)) == sorted([*flags, "--help"])
    assert printed.index("Common options:") < printed.index("  --output") < printed.index("Comparing and gating:")
    assert max(map(len, printed.splitlines())) <= 80
