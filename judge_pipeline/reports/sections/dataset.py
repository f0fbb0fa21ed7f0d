"""How a dataset file was read."""

from judge_pipeline.datasets.cases import Case
from judge_pipeline.datasets.scan import Dataset
from judge_pipeline.reports.sections.blocks import Block, Facts, Section, Text, Tone
from judge_pipeline.reports.sections.wording import counted

LONGEST_SHOWN = 2000


def dataset_section(dataset: Dataset, in_full: bool = False) -> Section:
    selected = len(dataset.manifest)
    sampled = f" ({selected:,} sampled)" if selected != dataset.rows else ""
    facts = [
        ("kind", f"{dataset.kind}, {counted(dataset.rows, 'row')}{sampled}"),
        ("columns", ", ".join(f"{role}={name}" for role, name in dataset.columns.items())),
        ("ignored columns", ", ".join(dataset.ignored) or "none"),
        ("ignored inside cells", dataset.ignored_fields),
    ]
    problems = [Text(f"warning: {warning}", Tone.WARNING) for warning in dataset.warnings]
    if in_full:
        facts += [
            ("duplicates", f"{dataset.duplicates:,}"),
            ("missing values", ", ".join(f"{role} {count:,}" for role, count in dataset.missing.items()) or "none"),
            ("fingerprint", dataset.fingerprint),
        ]
        problems += [Text(f"error: {error}", Tone.BAD) for error in dataset.errors] or [Text("Valid.", Tone.GOOD)]
    files = " + ".join(path.rpartition("/")[2] for path in dataset.path.split(" + "))
    return Section(f"Dataset {files}", [Facts(facts), *problems])


def first_row_section(case: Case) -> Section:
    """A row as the judge will see it. It holds graded text, so it is for the terminal only."""
    blocks: list[Block] = []
    for name, text in case.shown():
        blocks.append(Text(name, Tone.QUIET))
        blocks += [Text(f"  {line}" if line else "") for line in _shortened(text).splitlines()]
    if case.images:
        blocks.append(Text(f"with {counted(len(case.images), 'image')}", Tone.QUIET))
    return Section("The first row, as the judge will see it", blocks)


def _shortened(text: str) -> str:
    if len(text) <= LONGEST_SHOWN:
        return text
    half = LONGEST_SHOWN // 2
    gap = f"... {len(text) - LONGEST_SHOWN:,} more characters, which the judge gets too ..."
    return "\n".join([text[:half], gap, text[-half:]])
