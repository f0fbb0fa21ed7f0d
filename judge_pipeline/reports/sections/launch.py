"""What a launch is about to do."""

from judge_pipeline.analysis.comparison.pairing import how_judging_differs
from judge_pipeline.engine.launch import Launch
from judge_pipeline.reports.sections.blocks import Section, Text, Tone
from judge_pipeline.reports.sections.dataset import dataset_section


def launch_section(launch: Launch) -> Section:
    """Shown before the first call, while the user can still stop."""
    section = dataset_section(launch.dataset)
    differences = "; ".join(how_judging_differs(launch.baseline, launch.run)) if launch.baseline else ""
    warning = Text(f"warning: not directly comparable with the baseline: {differences}", Tone.WARNING)
    return Section(section.title, [*section.blocks, warning if differences else None])
