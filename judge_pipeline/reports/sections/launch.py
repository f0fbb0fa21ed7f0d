"""What a launch is about to do."""

from datetime import date

from judge_pipeline.analysis.comparison.pairing import how_judging_differs
from judge_pipeline.engine.launch import Launch
from judge_pipeline.reports.sections.blocks import Facts, Section, Text, Tone
from judge_pipeline.reports.sections.dataset import dataset_section
from judge_pipeline.scorers.criteria import names_a_harm

DAYS_OF_NOTICE = 60


def launch_section(launch: Launch) -> Section:
    """Shown before the first call, while the user can still stop. How the file was read takes one line."""
    section = dataset_section(launch.dataset)
    facts, *warnings = section.given
    assert isinstance(facts, Facts)
    if launch.baseline and (differences := "; ".join(how_judging_differs(launch.baseline, launch.run))):
        warnings.append(Text(f"warning: not directly comparable with the baseline: {differences}", Tone.WARNING))
    if ending := _end_of_service(launch):
        warnings.append(ending)
    read = "; ".join(f"{name}: {value.text}" for name, value in facts.given)
    return Section(
        "", [Text(f"{section.title}; {read}"), *warnings, _reasoning(launch), *_directions(launch), _hint(launch)]
    )


def _end_of_service(launch: Launch) -> Text | None:
    facts, today = launch.model_facts, date.today()
    if not facts.ends or (facts.ends - today).days > DAYS_OF_NOTICE:
        return None
    ends = f"{launch.run.judge.label} {'ended' if facts.ends < today else 'ends'} on {facts.ends}"
    move = f"Move to {facts.successor or 'another model'}, and record your baselines again with it."
    return Text(f"warning: by litellm's table, {ends}. {move}", Tone.WARNING)


def _reasoning(launch: Launch) -> Text | None:
    """What the judge does that the user has not asked for."""
    facts, said = launch.model_facts, []
    if facts.reasons and not launch.run.judge.reasoning_effort:
        said.append("The judge reasons at its provider's default effort, which is billed. Set --reasoning-effort.")
    if facts.samples:
        said.append("While it reasons, the judge takes no temperature: it samples, so its scores vary.")
    return Text(" ".join(said), Tone.WARNING) if said else None


def _directions(launch: Launch) -> list[Text]:
    """Which end is best, for each criterion where that could be mistaken."""
    ends = [
        f"{each.name} is best at {each.value_of(1):g} and worst at {each.value_of(0):g}"
        for each in launch.run.criteria
        if each.lower_is_better or names_a_harm(each.name)
    ]
    return [Text("; ".join(ends) + ".")] if ends else []


def _hint(launch: Launch) -> Text | None:
    columns, names = launch.dataset.columns, [each.name for each in launch.run.criteria]
    if not launch.dataset.has_context or "reference" in columns or "Faithfulness" in names:
        return None
    return Text("The rows have a context. The criterion Faithfulness checks each claim against it.", Tone.QUIET)
