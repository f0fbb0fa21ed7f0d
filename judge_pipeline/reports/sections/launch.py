"""What a launch is about to do."""

from judge_pipeline.analysis.comparison.pairing import how_judging_differs
from judge_pipeline.engine.launch import Launch
from judge_pipeline.reports.sections.blocks import Facts, Section, Text, Tone
from judge_pipeline.reports.sections.dataset import dataset_section


def launch_section(launch: Launch) -> Section:
    """Shown before the first call, while the user can still stop. How the file was read takes one line."""
    section = dataset_section(launch.dataset)
    facts, *warnings = section.given
    assert isinstance(facts, Facts)
    if launch.baseline and (differences := "; ".join(how_judging_differs(launch.baseline, launch.run))):
        warnings.append(Text(f"warning: not directly comparable with the baseline: {differences}", Tone.WARNING))
    read = "; ".join(f"{name}: {value.text}" for name, value in facts.given)
    return Section("", [Text(f"{section.title}; {read}"), *warnings])
